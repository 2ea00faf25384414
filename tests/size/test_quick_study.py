"""The first replications of every design. So few catch only a gross fault; `python tests/size` runs them all."""

import pytest

import betahat as bh
from size import table
from size.study import FAMILIES, Design, designs, simulate


@pytest.mark.parametrize(
    "design", [pytest.param(own, id=f"{family}: {own.name}") for family in FAMILIES for own in designs(family)]
)
def test_no_statement_errs_surely_over_the_ceiling(design):
    tallies = simulate(design, range(design.quick_replications))
    assert tallies, "every data set was refused"
    assert {statement: tally for statement, tally in tallies.items() if tally.is_surely_over} == {}


def test_a_rate_leaves_out_what_was_withheld_or_refused():
    def draw(rng):
        if rng.random() < 0.5:
            raise bh.DataError("refused")
        return {"fair": rng.random() < 0.05, "coy": True if rng.random() < 0.5 else None, "mute": None}

    design = Design("made up", draw)
    tallies = simulate(design, range(design.replications))

    assert 450 < tallies["fair"].stated < 550
    assert [name for name, tally in tallies.items() if tally.is_surely_over] == ["coy"]
    assert tallies["coy"].rate > 0.9 and "| coy | 1 |  | **" in table.summary([(design, tallies)])
    assert "| mute | 1 |  | withheld |  |" in table.summary([(design, tallies)])
    assert table.count_over([(design, tallies)]) == 1
