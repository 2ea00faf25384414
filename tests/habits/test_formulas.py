import pytest

from language.reading import formula, refusal

COLUMNS = ["y", "x", "x2", "w", "z", "z2", "id", "year"]
CURES = {
    "y ~ id:c.year": "Write C(id):year.",
    "y ~ c.year*i.id": "Write year*C(id).",
    "y ~ x | id + id:c.year": "Write id[year], for",
    "y ~ x | id + id#c.year": "Write id[year], for",
    "y ~ x + id#year + w": "Write C(id):C(year).",
    "y ~ ib3.id##c.x": "Write C(id, ref=3)*x.",
    "y ~ c.x#c.x": "Write x^2.",
    "y ~ i.id##c.x##c.x": "Write C(id)*(x + x^2).",
    "y ~ c.x": "Write x.",
    "y ~ L2.x": "Write lag(x, 2). Give time=",
    "y ~ D2.x": "Write diff(diff(x)).",
    "y ~ S12.x": "Write diff(x, 12).",
    "y ~ w | x | z + z2": "write y ~ w + [x ~ z + z2]. For two sets of fixed effects, write y ~ w | x + z + z2.",
    "y ~ w | x ~ z  # fixest": "Write y ~ w + [x ~ z].",
    "model IV: y ~ 1 | id + year | x + x2 ~ z + z2": "Write y ~ 1 + [x + x2 ~ z + z2] | id + year.",
    "y ~ w |  # effects\n id |\n x ~ z": "Write y ~ w + [x ~ z] | id.",
    "y ~ w | 0 | (x ~ z)": "Write y ~ w + [x ~ z].",
    "y ~ w | id | (x|x2 ~ z + z2) | id": "Write y ~ w + [x + x2 ~ z + z2] | id, and set vcov to cluster(id).",
    "y ~ w | id | 0 | id + year": "Write y ~ w | id, and set vcov to cluster(id + year).",
    "y ~ x + w | . - x + z": "write y ~ w + [x ~ z].",
    "y ~ I(x ~= 1)": "write !=",
    "y ~ I(id not in [1, 2])": "!(id %in% c(1, 2))",
    "y ~ x + w\nH0: x = w or w = 0": "test each by itself",
}


@pytest.mark.parametrize(("text", "cure"), CURES.items())
def test_the_cure_is_the_same_model(text, cure):
    assert cure in refusal(formula, text, COLUMNS).message


def test_a_column_may_be_named_as_stata_would_mark_another():
    assert str(formula("y ~ id:c.year", [*COLUMNS, "c.year"]).regressors[1]) == "id:c.year"
