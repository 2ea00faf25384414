"""The answer to `forecast:`."""

from betahat.design.sample import columns_of
from betahat.errors import SpecError, counted, listing
from betahat.estimation.fitted import FittedModel
from betahat.language.nodes import Name, Node
from betahat.postestimation.forecasts import forecaster, future_of, outlook, regressors
from betahat.postestimation.questions import Horizon, Value
from betahat.postestimation.results import Results
from betahat.reporting.answers.answer import Answer
from betahat.reporting.outlook import CheckedOutlook


def forecasts(results: Results, horizon: Horizon) -> Answer:
    fit = forecaster(results.fit)
    future = future_of(fit, horizon.steps, _coming(results, horizon) or None)
    found = CheckedOutlook.of(outlook(fit, future, horizon.back_transform), results.level)
    return Answer(found.document(), {"forecast": found.to_dict()})


def _coming(results: Results, horizon: Horizon) -> dict[str, Value | list[Value]]:
    """As `Fit.forecast` takes them."""
    fit, columns = results.fit, {}
    for written, values in horizon.coming.items():
        column = fit.vocabulary.expression(written).node
        if not isinstance(column, Name) or column.name not in fit.sample_needs.columns:
            raise SpecError(_no_column(written, column, fit), written.span)
        if len(values) != 1 and len(values) < horizon.steps:
            found = f"{written} has {counted(len(values), 'value')} for {horizon.steps} periods"
            raise SpecError(f"{found}. Give one for each, or one for all.", written.span)
        columns[column.name] = list(values)
    longest = max(map(len, columns.values()), default=1)
    if any(len(own) not in (1, longest) for own in columns.values()):
        raise SpecError("The lists of coming values differ in length. Make them the same.", horizon.span)
    return {name: own[0] if longest == 1 else own * (longest // len(own)) for name, own in columns.items()}


def _no_column(written: Node, meaning: Node, fit: FittedModel) -> str:
    if not isinstance(meaning, Name):
        return f"{written} is worked out from {listing(columns_of(meaning))}. Give the coming values of that."
    others = columns_of(*(own.node for own in regressors(fit)))
    return f"The model does not read {written}. Its right side has {listing(others) or 'no column'}."
