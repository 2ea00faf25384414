"""A model as it would stand on a blackboard, in plain HTML that wraps like text."""

import math
import re
from collections.abc import Callable, Mapping, Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np

from betahat.display import numbers
from betahat.display.html import plain
from betahat.estimation.error_process import ErrorProcess, HasErrorProcess, LagFactor
from betahat.estimation.fitted import FittedModel
from betahat.language.nodes import Name
from betahat.language.terms import Column, Term
from betahat.language.trends import levels_of, slopes_of
from betahat.language.vocabulary import Variable

_MOST_SPELT = 4  # the columns of one term; more become a sum
_MOST_TERMS = 30
_MOST_ESTIMATES = 12
_MOST_STAGES = _MOST_EQUATIONS = 5
_POWER = re.compile(r"(?:I\()?(\w+(?:\(\w+\))?)(?:\^|\*\*)(\d+)\)?")


class _Term(NamedTuple):
    markup: str
    is_negative: bool = False

    @property
    def signed(self) -> str:
        return f"{'−' if self.is_negative else '+'} {self.markup}"


def model_equations(fit: FittedModel) -> list[str]:
    """The model, with the numbers that hypotheses use for its coefficients, and then its first stages."""
    layout, equations = fit.layout, _equations(fit)
    own_terms = {
        name: _symbolic(list(own.values()), "β", start=min(own, default=0) + 1) for name, own in equations.items()
    }
    if isinstance(fit, HasErrorProcess):
        if (process := fit.error_process).drift is not None:
            own_terms[None].insert(0, _timed(_Term(f"<i>β</i><sub>{process.drift + 1}</sub>")))
        return [_structural(fit, own_terms, "u") + _process(process, _lettered, "u", "ε")]
    lines = [_structural(fit, own_terms, "u")]
    if fit.formula.equations:  # its identities follow, and the plan has its instruments
        identities = [_line(_variable(own.left), [_Term(plain(own.right))]) for own in fit.formula.identities]
        return ["\n".join([*lines, *identities])]
    instruments = layout.columns[: layout.exogenous + layout.instruments]
    endogenous = layout.columns[len(instruments) :]
    for i, column in enumerate(endogenous[:_MOST_STAGES], 1):
        own, error = (f"{i},", f"<i>v</i><sub>{i}</sub>") if len(endogenous) > 1 else ("", "<i>v</i>")
        effects = _effects(fit.formula.effects, "γ", own)
        lines.append(_line(_column(column), [*_symbolic(instruments, "π", own), *map(_Term, [*effects, error])]))
    return lines


def fitted_equation(fit: FittedModel) -> str | None:
    """The estimates, each above its standard error. None where they are too many for a line, or do not exist."""
    params, errors, equations = fit.coefficients.params, fit.coefficients.std_errors, _equations(fit)
    if (
        max(map(len, equations.values())) > _MOST_ESTIMATES
        or (np.isnan(fit.coefficients.estimates) != np.isnan(params)).any()
    ):
        return None

    def term(j: int, column: Column | None) -> _Term:
        below = f"<small>({_number(errors[j])})</small>" if errors[j] > 0 else ""
        markup = f'<span class="estimate">{_number(abs(params[j]))}{below}</span>'
        return _Term(f"{markup} {_column(column) if column else ''}".strip(), is_negative=bool(params[j] < 0))

    terms = {name: [term(j, own[j]) for j in own if not math.isnan(params[j])] for name, own in equations.items()}
    if not isinstance(fit, HasErrorProcess):
        return _structural(fit, terms, "û")

    def estimated(factor: LagFactor, j: int) -> _Term:
        return term(j, None)._replace(is_negative=bool(factor.sign * params[j] < 0))

    if (process := fit.error_process).drift is not None and not math.isnan(params[process.drift]):
        terms[None].insert(0, _timed(term(process.drift, None)))
    return _structural(fit, terms, "û") + _process(process, estimated, "û", "e")


def _timed(term: _Term) -> _Term:
    return term._replace(markup=f"{term.markup} <i>t</i>")


def _lettered(factor: LagFactor, j: int) -> _Term:
    return _Term(f"<i>{factor.letter}</i><sub>{j - factor.places[0] + 1}</sub>", is_negative=factor.sign < 0)


def _process(process: ErrorProcess, coefficient: Callable[[LagFactor, int], _Term], error: str, shock: str) -> str:
    """A line of lag polynomials, to follow the regression's."""

    def power(base: str, exponent: int) -> str:
        return base + (f"<sup>{exponent}</sup>" if exponent > 1 else "")

    def polynomial(factor: LagFactor) -> str:
        terms = [coefficient(factor, j) for j in factor.places]
        lagged = [f"{own.signed} {power('<i>L</i>', lag * factor.step)}" for lag, own in enumerate(terms, 1)]
        spans = " ".join(f'<span class="term">{own}</span>' for own in lagged)
        return f"(1 {spans})"

    differences = [power(f"(1 − {power('<i>L</i>', lag)})", count) for lag, count in process.differences.items()]
    left = "".join([*map(polynomial, process.autoregressive), *differences])
    right = "".join(map(polynomial, process.moving_average))
    return f'\n<div class="equation"><span>{left} <i>{error}</i> = {right} <i>{shock}</i></span></div>'


def _equations(fit: FittedModel) -> dict[str | None, dict[int, Column]]:
    """The columns of each equation, by the places of their coefficients."""
    equations: dict[str | None, dict[int, Column]] = {}
    for j, own in enumerate(fit.names.parameters):
        if own.column:
            equations.setdefault(own.equation, {})[j] = own.column
    return equations or {None: {}}


def _structural(fit: FittedModel, equations: Mapping[str | None, Sequence[_Term]], error: str) -> str:
    """The terms of each linear index, within whatever the family puts about it.

    The first has any offset or effect, unless each has a formula of its own.
    """
    lines = list[str]()
    for name, terms in equations.items():
        form, formula = fit.presentation.form_of(name), fit.formula.equations.get(name or "", fit.formula)
        mark = "" if formula is fit.formula else f"<sub>{plain(name or '')}</sub>"
        rest = [plain(offset.label) for offset in formula.offsets]
        rest += _effects(formula.effects, "α")
        ending = [*(rest if mark or not lines else []), *([f"<i>{error}</i>{mark}"] if form.has_error else [])]
        left = _variable(formula.outcome) if form.left is None else plain(form.left)
        right = [*terms, *map(_Term, ending)] or [_Term("0")]
        lines.append(_line(left, right, plain(form.opening), plain(form.closing)))
    if len(lines) > _MOST_EQUATIONS:
        lines[_MOST_EQUATIONS - 1 : -1] = ['<div class="equation">⋮</div>']
    return "\n".join(lines)


def _number(value: float) -> str:
    digits, _, power = numbers.number(value, 4).partition("e")
    return digits + (f"×10<sup>{int(power)}</sup>".replace("-", "−") if power else "")


def _symbolic(columns: Sequence[Column], letter: str, prefix: str = "", start: int = 1) -> list[_Term]:
    terms = []
    for term, group in groupby(enumerate(columns, start), lambda pair: pair[1].term):
        own = list(group)
        if len(own) <= _MOST_SPELT:
            terms += [f"<i>{letter}</i><sub>{prefix}{j}</sub> {_column(column)}".strip() for j, column in own]
        else:
            name, span = " × ".join(map(_variable, term.variables)), f"<i>j</i>={own[0][0]}…{own[-1][0]}"
            name = f"({name})" if len(term.variables) > 1 else name
            terms.append(f"Σ<sub>{span}</sub> <i>{letter}</i><sub>{prefix}<i>j</i></sub> {name}<sub><i>j</i></sub>")
    return list(map(_Term, terms if len(terms) <= _MOST_TERMS else [*terms[: _MOST_TERMS - 2], "⋯", terms[-1]]))


def _variable(variable: Variable) -> str:
    if not isinstance(variable.node, Name) and (power := _POWER.fullmatch(variable.label)):
        return f"{plain(power[1])}<sup>{power[2]}</sup>"
    return plain(variable.label)


def _column(column: Column) -> str:
    return " × ".join(
        _variable(variable) + (f"<sub>{plain(level.removeprefix('T.'))}</sub>" if level else "")
        for variable, level in column.parts
    )


def _line(left: str, terms: Sequence[_Term], opening: str = "", closing: str = "") -> str:
    """A line breaks only before a sign."""
    first, *others = terms
    signed = [f"−{first.markup}" if first.is_negative else first.markup]
    signed += [term.signed for term in others]
    right = " ".join(f'<span class="term">{term}</span>' for term in signed)
    return f'<div class="equation"><span class="left">{left} =</span> <span>{opening}{right}{closing}</span></div>'


def _effects(effects: Sequence[Term], letter: str, prefix: str = "") -> list[str]:
    """The level of each, and any slopes, which are numbered."""
    found = []
    for effect in effects:
        groups, slopes = prefix + plain(str(levels_of(effect))), slopes_of(effect)
        found.append(f"<i>{letter}</i><sub>{groups}</sub>")
        found += [f"<i>{letter}</i><sub>{groups},{j}</sub> {_variable(own)}" for j, own in enumerate(slopes, 1)]
    return found
