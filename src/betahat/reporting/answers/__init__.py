"""The answers to what a spec asks of its fit: estimates, breaks, predictions, forecasts and what is to be shown."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from weakref import WeakKeyDictionary

from betahat.display.document import Element, Grid, Heading
from betahat.errors import pointing_at
from betahat.estimation.capabilities import LeastSquares, require
from betahat.language.spec import plain_value
from betahat.postestimation.questions import Questions
from betahat.postestimation.results import Results
from betahat.reporting.answers.answer import Answer

_KNOWN: WeakKeyDictionary[Results, tuple[Answer, ...]] = WeakKeyDictionary()


def answers(results: Results) -> Sequence[Answer]:
    """They are worked out once: when the model is fitted, so that a question with no answer is an error then."""
    if results.questions == Questions(results.level):
        return ()
    if results not in _KNOWN:
        _KNOWN[results] = tuple(_answers(results))
    return _KNOWN[results]


def _answers(results: Results) -> Iterator[Answer]:
    from betahat.reporting.answers.forecasts import forecasts
    from betahat.reporting.answers.predictions import predictions
    from betahat.reporting.answers.shown import shown

    asked = results.questions
    if asked.estimates:
        yield _estimates(results)
    if asked.breaks:
        yield _breaks(results)
    if asked.predictions:
        found = []
        for own in asked.predictions:
            with pointing_at(own.line.value):
                found.append(predictions(results, own))
        document = [element for part, _ in found for element in part]
        yield Answer(document, {"predictions": [row for _, rows in found for row in rows]})
    if asked.horizon:
        with pointing_at(asked.horizon.span):
            yield forecasts(results, asked.horizon)
    for word, line in asked.shown:
        with pointing_at(line.value):
            yield shown(results, word, is_optional=line.is_shared)


def _estimates(results: Results) -> Answer:
    found = [results.estimate(node) for node in results.questions.estimates]
    document: list[Element] = [Heading("Estimates")]
    for element in (element for own in found for element in own.document()):
        last = document[-1]
        if isinstance(element, Grid) and isinstance(last, Grid) and element.header == last.header:
            document[-1] = last._replace(rows=[*last.rows, *element.rows])
        else:
            document.append(element)
    return Answer(document, {"estimates": [own.to_dict() for own in found]})


def _breaks(results: Results) -> Answer:
    tests = []
    for condition in results.questions.breaks:
        with pointing_at(condition):
            tests.append(require(results.fit, LeastSquares, "Chow test").chow(plain_value(condition)))
    shown = [replace(test, notes=test.notes[1:]) for test in tests]  # the first note is on R
    document = [element for test in shown for element in test.document(with_matrix=False)]
    return Answer(document, {"chow": [test.to_dict() for test in tests]})
