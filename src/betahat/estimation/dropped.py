"""The notes on columns that a fit dropped: a note for each cause while they are few, and then one for all."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from betahat.errors import listing

_MOST_APART = 4  # columns; any more share a note
_MOST_PARTNERED = 2  # sets of columns that the shared note says others are collinear with
_MOST_NAMED = 12  # for each cause


class Reason(NamedTuple):
    of_one: str
    of_several: str
    has_partners: bool = False
    is_reference: bool = False  # the columns are those of a factor's reference level

    @classmethod
    def being(cls, state: str) -> "Reason":
        return cls(f"it is {state}", f"they are {state}")

    @classmethod
    def collinear(cls, partners: Sequence[object], when: str = "") -> "Reason":
        return cls.being(f"collinear with {listing(partners)}{when}")._replace(has_partners=True)


ZERO, CONSTANT = Reason.being("zero in every row"), Reason.being("constant")
_WITH_OTHERS = Reason.being("collinear with other columns")


def notes_on_dropped(columns: Iterable[tuple[str, Reason]]) -> list[str]:
    columns = list(columns)
    are_many = len(columns) > _MOST_APART
    is_brief = are_many and len({reason.of_one for _, reason in columns if reason.has_partners}) > _MOST_PARTNERED
    names: dict[Reason, list[str]] = {}
    for name, reason in columns:
        brief = _WITH_OTHERS._replace(is_reference=reason.is_reference)
        names.setdefault(brief if is_brief and reason.has_partners else reason, []).append(name)
    clauses = [
        f"{listing(own, _MOST_NAMED)}{' (the reference level)' * reason.is_reference} "
        f"because {reason.of_several if len(own) > 1 else reason.of_one}"
        for reason, own in names.items()
    ]
    if are_many:
        return [f"Dropped {len(columns):,} columns: {'; '.join(clauses)}."]
    return [f"Dropped {clause}." for clause in clauses]
