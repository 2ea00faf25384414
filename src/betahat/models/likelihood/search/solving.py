"""Finds the maximum of a likelihood, once the rows that are predicted exactly are out of the way."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from betahat.data.labels import level_text
from betahat.design.blocks import Block, level_codes
from betahat.design.coding import names_reference
from betahat.design.layout import rebased
from betahat.design.rows import Matrix, Rows
from betahat.errors import DataError
from betahat.estimation.model import Model
from betahat.language.terms import Column
from betahat.language.vocabulary import Variable
from betahat.models.likelihood.absorbed.problem import AbsorbedProblem
from betahat.models.likelihood.absorbed.separation import without_separated_rows
from betahat.models.likelihood.floor import on_floor
from betahat.models.likelihood.indexes import Indexer, Placement
from betahat.models.likelihood.problem import TRIAL_STEPS, Optimum, Problem, evaluator, mean_offset
from betahat.models.likelihood.search.culprits import Hopeless, Remainder, refusal
from betahat.models.likelihood.search.rivals import Terrain
from betahat.models.likelihood.search.separation import least_gain, without_separated
from betahat.numerics.arrays import Floats
from betahat.numerics.newton import Ascent, Evaluator, leap, maximize
from betahat.numerics.threads import add_each
from betahat.numerics.triangular import inverse

Guess = Callable[[Problem], Floats | None]  # at the kept parameters


class Unrestricted(NamedTuple):
    problem: Problem
    optimum: Optimum
    before: Problem  # any rows were dropped for separation
    rivals: tuple[Ascent, ...] = ()  # other peaks; and without a factor, any climb to the edge of a parameter's range


def solve(before: Problem, model: Model, guess: Guess = lambda _: None) -> Unrestricted:
    found = _solve(before, model, guess)
    may_have_lost_levels = found.problem is not before or (before.absorbed and before.regressors.identified.aliases)
    if not may_have_lost_levels or not (bases := _surviving_bases(found.problem, model)):
        return found
    return _solve(before.on(before.rows.with_layout(rebased(model.formula, before.layout, bases))), model, guess)


def _solve(before: Problem, model: Model, guess: Guess) -> Unrestricted:
    outcome = model.formula.outcome.label
    attempt = partial(_attempt, outcome=outcome, guess=guess)
    if isinstance(found := attempt(before), Hopeless):
        raise refusal(before, found, outcome, attempt)
    problem, ascent = found
    cause, rivals = problem.likelihood.failure(ancillary := problem.ancillary_at(ascent.point)), list[Ascent]()
    ascent = ascent._replace(factor=None) if cause else ascent
    if problem.likelihood.ladder(ancillary):
        terrain = Terrain.whole(problem)
        if known := terrain.any_peak(problem.start(guess(problem))) if ascent.factor is None else ascent:
            ascent, *rivals = terrain.peaks(known)
    if ascent.factor is None:
        raise _not_converged(model, cause)
    point, root, to_params = on_floor(problem.likelihood, ascent.point), inverse(ascent.factor), problem.to_params
    optimum = Optimum(point, ascent.value, root, to_params @ point[: len(root)], to_params @ root)
    return Unrestricted(problem, optimum, before, tuple(rivals))


def _attempt(problem: Problem, outcome: str, guess: Guess) -> tuple[Problem, Ascent] | Hopeless:
    """Newton's method, started again each time that it shows rows to be predicted exactly."""
    culprits: list[Column] = []
    while True:
        evaluate = problem.evaluator()
        ascent = _climb(problem, evaluate, problem.start(guess(problem)))
        if ascent.factor is not None:
            return problem, ascent
        found: Remainder | Hopeless | None
        if isinstance(problem, AbsorbedProblem):
            found = without_separated_rows(problem, ascent, outcome)
        else:
            found = without_separated(problem, ascent.step, outcome)
        if found is None:
            return problem, maximize(evaluate, ascent.point, problem.units)  # there is a maximum, but far away
        culprits += found.columns
        if isinstance(found, Hopeless):
            return found._replace(columns=culprits)
        problem = found.problem


def _climb(problem: Problem, evaluate: Evaluator, start: Floats) -> Ascent:
    """In a large table, by way of the maximum for some of its rows. That may save time, and changes nothing else."""
    climb = partial(maximize, units=problem.units, least_gain=least_gain(problem))
    if (trial := problem.trial()) and (rough := climb(trial, start, most_steps=TRIAL_STEPS)).factor is not None:
        found = climb(evaluate, leap(evaluate, trial, rough, problem.units), most_steps=TRIAL_STEPS)
        if found.factor is not None:
            return found
    return climb(evaluate, start)


def _not_converged(model: Model, cause: str) -> DataError:
    usual = (
        "Look for regressors that almost predict the outcome, and for extreme values in them and in any offsets or "
        "weights, such as codes for missing."
    )
    return DataError(f"{model.estimator} did not converge, so there are no estimates. {cause or usual}")


def _surviving_bases(problem: Problem, model: Model) -> dict[Variable, int]:
    """Another reference for each factor that has lost all the rows of its own."""
    contrasts = {variable: own for variable, own in problem.layout.contrasts.items() if own.has_dummies}

    def counts(matrix: Matrix[Block]) -> list[Floats]:
        codes = level_codes(matrix.design, matrix.sample)
        return [
            np.bincount(codes[variable], minlength=own.levels).astype(np.float64) for variable, own in contrasts.items()
        ]

    bases: dict[Variable, int] = {}
    found: list[Floats] = problem.rows.each_table(counts, add_each) if contrasts else []
    for variable, own in zip(contrasts, found, strict=True):
        if not own[base := contrasts[variable].base]:
            if names_reference(variable):
                raise DataError(
                    f"The reference level, {level_text(problem.layout.levels[variable][base])}, predicts "
                    f"{model.formula.outcome.label} exactly (separation), so nothing can be measured from it. "
                    "Choose another.",
                    variable.node.span,
                )
            bases[variable] = int(np.flatnonzero(own)[0])
    return bases


def null_loglik(problem: Problem) -> float:
    """The maximum with constants and any offset, but no slopes or effects. NaN if there is none."""
    likelihood, rows = problem.likelihood, problem.rows
    intercepts, ancillary = likelihood.start()
    constants, shift, units = np.subtract(intercepts, mean_offset(rows)), likelihood.shift, likelihood.units
    start = np.append(constants, ancillary) if shift is None else ancillary + constants[0] * shift
    indexer = Indexer(likelihood, [Placement(slice(1), slice(int(shift is None)), equations=len(constants))])
    rows = rows.map(_with_constant)
    evaluate = evaluator(likelihood, indexer.over(rows), indexer.distinct(rows))
    ascent = maximize(evaluate, start, np.array(units[len(units) - len(start) :]))
    return np.nan if ascent.factor is None else ascent.value


def _with_constant(block: Block) -> Block:
    matrix = np.array([np.ones(block.count), block.outcome])
    return Block(block.sample, block.positions, block.weights, matrix, block.offset)


def constant_of(problem: Problem) -> float:
    """The part of the log-likelihood that the solver leaves out."""
    likelihood = problem.likelihood
    if likelihood.constant(np.zeros(0)) is None:
        return 0.0
    rows: Rows[Block] = problem.rows
    mean = rows.mean(lambda block: np.asarray(likelihood.constant(block.outcome)))
    return float(mean[0]) * problem.mean_weight * problem.nobs
