"""The study's result as Markdown: a row for each statement, with its worst easy and its worst awkward design."""

from collections.abc import Mapping, Sequence

from size.study import CEILING, Design, Tally

Results = Sequence[tuple[Design, Mapping[str, Tally]]]
_FEWEST_STATED = 100  # a rate from fewer data sets is mostly noise


def _is_judged(tally: Tally) -> bool:
    return tally.stated >= _FEWEST_STATED or tally.is_surely_over


def _percent(tally: Tally) -> str:
    text = f"{100 * tally.rate:.1f}"
    return f"**{text}**" if tally.rate > CEILING else text


def _worst(rates: Sequence[tuple[Design, Tally]]) -> tuple[str, str]:
    if not (judged := [(design, tally) for design, tally in rates if _is_judged(tally)]):
        return "withheld" if rates else "", ""
    design, tally = max(judged, key=lambda pair: pair[1].rate)
    return _percent(tally), design.name


def _of(statement: str, results: Results) -> list[tuple[Design, Tally]]:
    return [(design, tallies[statement]) for design, tallies in results if statement in tallies]


def statements(results: Results) -> list[str]:
    return list(dict.fromkeys(statement for _, tallies in results for statement in tallies))


def summary(results: Results) -> str:
    lines = ["| statement | designs | easy | awkward | the worst awkward design |", "| --- | --- | --- | --- | --- |"]
    for statement in statements(results):
        rates = _of(statement, results)
        easy, _ = _worst([pair for pair in rates if not pair[0].awkward])
        awkward, name = _worst([pair for pair in rates if pair[0].awkward])
        lines.append(f"| {statement} | {len(rates)} | {easy} | {awkward} | {name} |")
    return "\n".join(lines)


def in_full(results: Results) -> str:
    lines = ["| statement | design | wrong, % | stated in |", "| --- | --- | --- | --- |"]
    lines += [
        f"| {statement} | {design.name} | {_percent(tally)} | {tally.stated:,} of {design.replications:,} |"
        for statement in statements(results)
        for design, tally in _of(statement, results)
    ]
    return "\n".join(lines)


def count_over(results: Results) -> int:
    return sum(_is_judged(tally) and tally.rate > CEILING for _, tallies in results for tally in tallies.values())
