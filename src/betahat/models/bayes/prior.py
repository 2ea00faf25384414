"""A written prior, resolved against the names of a model's coefficients."""

import inspect
import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy import special

from betahat.display.numbers import exact
from betahat.errors import HypothesisError, SpecError, listing, suggest
from betahat.inference.names import Names
from betahat.language.arithmetic import constant
from betahat.language.functions import bind
from betahat.language.nodes import Call, Dot, Name, Node, Number, Prefix, is_call, is_chain, walk
from betahat.language.parser import Equation
from betahat.language.terms import Term
from betahat.numerics.arrays import Floats, Mask

SIGMA = "sigma"

_ARGUMENTS = {"normal": ("mean", "sd"), "inv_chi": ("s", "df")}
_LARGEST = 1e100  # of a prior's numbers, and of their reciprocals: ratios of their squares must still be floats
_MOST_DF = 1e12  # which fixes σ to six digits
_AS_NORMAL = "Write normal(mean, sd), with the standard deviation and not the variance."
_ELSEWHERE = {
    **dict.fromkeys(("n", "norm", "dnorm", "gaussian"), _AS_NORMAL),
    "gamma": "For a gamma prior of shape a and rate b on h = 1/sigma^2, write sigma ~ inv_chi(sqrt(b/a), 2*a).",
    **dict.fromkeys(
        ("inv_gamma", "invgamma", "igamma", "ig"),
        "For an inverse gamma of shape a and scale b on sigma^2, write sigma ~ inv_chi(sqrt(b/a), 2*a).",
    ),
    "uniform": 'Leave the prior flat, and then bound it, as in fit.restrict("0 < x < 1").',
}
_CHOICES = "A coefficient is normal(mean, sd) or flat, and sigma is inv_chi(s, df)."


class NormalPrior(NamedTuple):
    mean: float
    sd: float  # infinite for a flat one


class InverseChi(NamedTuple):
    """df s²/σ² is χ² on df. With no degrees of freedom, σ has the density 1/σ."""

    s: float = 1.0
    df: float = 0.0

    @property
    def squares(self) -> float:
        return self.df * self.s**2

    def log_kernel(self, log_ratio: Floats) -> Floats:
        """The log-density of ln σ, at these values of ln(σ/s), less that at σ = s."""
        return -self.df * (log_ratio + np.expm1(-2 * log_ratio) / 2) if self.df else np.zeros_like(log_ratio)

    def moment(self, order: int) -> float:
        """E σᵐ = (df s²/2)^(m/2) Γ((df − m)/2) / Γ(df/2), for m of 1 or 2. NaN if it does not exist."""
        if self.df <= order:
            return math.nan
        return float((self.squares / 2) ** (order / 2) / special.poch((self.df - order) / 2, order / 2))


@dataclass(frozen=True, eq=False)
class Prior:
    means: Floats
    sds: Floats  # marginal, and infinite where the prior is flat
    sigma: InverseChi
    is_conjugate: bool
    text: str

    @property
    def is_normal(self) -> Mask:
        return np.isfinite(self.sds)

    @property
    def sds_in_sigmas(self) -> Floats:
        """Under the conjugate prior, the sd given σ, over σ. The marginal variance is its square times E σ²."""
        return self.sds / math.sqrt(self.sigma.moment(2)) if self.is_normal.any() else self.sds


def read_prior(statements: Sequence[Equation], names: Names, absorbed: Sequence[Term], *, is_conjugate: bool) -> Prior:
    """`names` end with sigma. Where one statement names a part of what another does, the narrower holds."""
    count, sigma = len(names.labels) - 1, InverseChi()
    for statement in statements:  # first, since a prior from a textbook may be on h or sigma^2 as well
        _check_distribution(statement.right)
    named = [(_places(statement.left, names, absorbed), statement) for statement in statements]
    _check_overlaps(named, names)
    means, sds = np.zeros(count), np.full(count, np.inf)
    for places, statement in sorted(named, key=lambda pair: (len(pair[0]), _breadth(pair[1].left)), reverse=True):
        if places == {count}:
            sigma = _of_sigma(statement)
        elif count in places:
            raise SpecError("sigma takes a prior of its own, as in sigma ~ inv_chi(2, 5).", statement.left.span)
        else:
            means[list(places)], sds[list(places)] = _of_coefficients(statement)
    if is_conjugate and np.isfinite(sds).any() and sigma.df <= 2:
        raise SpecError(
            "Under the conjugate prior a coefficient's spread follows sigma's, and has a standard deviation only if "
            "sigma has a prior with df above 2. Write one such as sigma ~ inv_chi(2, 5), or use plain bayes.",
            next((statement.span for places, statement in named if places == {count}), statements[0].span),
        )
    text = ", ".join(f"{statement.left} ~ {statement.right}" for statement in statements)
    return Prior(means, sds, sigma, is_conjugate, text)


def _breadth(left: Node) -> int:
    """Which is the wider, of two that cover the same coefficients: in y ~ x, slopes is wider than x."""
    return 2 if isinstance(left, Dot) else int(left.text.lower() == "slopes")


def _places(left: Node, names: Names, absorbed: Sequence[Term]) -> frozenset[int]:
    if isinstance(left, Dot):
        return frozenset(range(len(names.labels) - 1))
    if is_call(left, "c") and left.operands and not left.keywords:
        return frozenset().union(*(_places(own, names, absorbed) for own in left.operands))
    if left != Name(SIGMA) and Name(SIGMA) in walk(left) and not names.vocabulary.knows(SIGMA):
        raise SpecError("The prior goes on sigma itself, as in sigma ~ inv_chi(s, df).", left.span)
    if isinstance(left, Number | Prefix) or ((is_chain(left, "+") or is_chain(left, "*")) and not names.lookup(left)):
        raise SpecError(
            f"A prior is on coefficients, and {left} is not one. For several, write c(x, w) ~ normal(0, 1). For a sum "
            "or a multiple, write the model so that it is one coefficient.",
            left.span,
        )
    try:
        return frozenset(names.find(left))
    except HypothesisError:
        if left.text in map(str, absorbed):
            message = f"{left} is absorbed, so its effects have flat priors. To give them one, enter it as C({left})."
            raise HypothesisError(message, left.span) from None
        raise


def _check_overlaps(named: Sequence[tuple[frozenset[int], Equation]], names: Names) -> None:
    holding: dict[int, list[int]] = {}
    for i, (places, _) in enumerate(named):
        for j in places:
            holding.setdefault(j, []).append(i)
    for sharing, j in {tuple(own): j for j, own in reversed(holding.items())}.items():
        for (first, earlier), (second, later) in combinations([named[i] for i in sharing], 2):
            is_wider = first == second and _breadth(earlier.left) != _breadth(later.left)
            if not (first < second or second < first or is_wider):
                sources = "" if earlier.left == later.left else f", through {earlier.left} and {later.left}"
                raise SpecError(f"{names.labels[j]} has two priors{sources}. Keep one.", later.span)


def _is_flat(right: Node) -> bool:
    return right.text.lower() in ("flat", "flat()")


def _distribution(right: Node) -> str:
    return right.function if isinstance(right, Call) else right.text


def _check_distribution(right: Node) -> None:
    if not isinstance(right, Call | Name):
        raise SpecError(f"{right} is not one distribution. {_CHOICES}", right.span)
    if (word := _distribution(right).lower()) not in _ARGUMENTS and not _is_flat(right):
        advice = _ELSEWHERE.get(word) or f"{suggest(word, [*_ARGUMENTS, 'flat'])} {_CHOICES}".strip()
        raise SpecError(f"There is no prior {_distribution(right)}. {advice}", right.span)


def _arguments(statement: Equation, family: str, cure: str) -> tuple[float, float]:
    right, word = statement.right, _distribution(statement.right).lower()
    if word != family:
        raise SpecError(cure, right.span)
    if not isinstance(right, Call):
        raise SpecError(f"{word} needs its numbers: {word}({', '.join(_ARGUMENTS[word])}).", right.span)
    kind = inspect.Parameter.POSITIONAL_OR_KEYWORD
    nodes = bind(right, inspect.Signature([inspect.Parameter(name, kind) for name in _ARGUMENTS[word]]))
    first, second = (_number(name, nodes[name]) for name in _ARGUMENTS[word])
    return first, second


def _number(name: str, node: Node) -> float:
    value = constant(node)
    if name != "mean" and value <= 0:
        noun, cure = {
            "sd": (
                "standard deviation",
                'To fix a coefficient, use fit.restrict("x = 1"); for no prior, leave it out.',
            ),
            "s": ("s", "It is a guess at sigma itself."),
            "df": ("df", "It is how many rows the guess is worth. For none, leave sigma's prior out."),
        }[name]
        raise SpecError(f"A prior's {noun} must be positive, but this is {exact(value)}. {cure}", node.span)
    most = _MOST_DF if name == "df" else _LARGEST
    if abs(value) > most or (name != "mean" and value < 1 / most):
        sizes = f"up to {most:g}" if name == "mean" else f"from {1 / most:g} to {most:g}"
        raise SpecError(f"A prior's {name} has a size {sizes}. Choose a less extreme one, or change units.", node.span)
    return value


def _of_coefficients(statement: Equation) -> NormalPrior:
    if _is_flat(statement.right):
        return NormalPrior(0.0, math.inf)
    return NormalPrior(*_arguments(statement, "normal", "inv_chi is for sigma. A coefficient is normal(mean, sd)."))


def _of_sigma(statement: Equation) -> InverseChi:
    if _is_flat(statement.right):
        raise SpecError("For no prior on sigma, leave it out. It then has the density 1/sigma.", statement.right.span)
    cure = "sigma, the errors' standard deviation, takes inv_chi(s, df). For a column called sigma, write `sigma`."
    return InverseChi(*_arguments(statement, "inv_chi", cure))


def described(prior: Prior, names: Names) -> str:
    if not prior.text:
        return "flat on the coefficients, and 1/sigma on sigma"
    flat = [names.labels[j] for j in np.flatnonzero(~prior.is_normal).tolist()]
    rest = [f"flat on {listing(flat)}"] if flat else []
    return "; ".join([prior.text, *rest, *([] if prior.sigma.df else ["1/sigma on sigma"])])
