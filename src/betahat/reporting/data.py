"""A fit or a plan as plain data, valid as JSON: whatever is undefined is None."""

from betahat.display.numbers import json_number
from betahat.estimation.plan import Plan
from betahat.estimation.presentation import json_rows
from betahat.inference.wald import Wald
from betahat.postestimation.results import Results
from betahat.reporting import effects, safeguards, summary
from betahat.reporting.answers import answers

_COLUMNS = {"params": "estimate", "std_errors": "std_error", "tstats": "t", "pvalues": "pvalue"}
_COLUMNS |= {"probabilities": "probability"}


def as_dict(results: Results) -> dict[str, object]:
    fit, plan, rows = results.fit, results.fit.plan, json_rows(table := results.tidy())
    columns = {key: column for key, column in _COLUMNS.items() if column in table}
    return {
        "name": results.name,
        "formula": fit.formula.text,
        "estimator": plan.estimator,
        "reason": plan.reason,
        **({"outcome": plan.outcome_coding} if plan.outcome_coding else {}),
        "vcov": str(fit.covariance),
        **plan.weights_as_data(),
        "restrictions": fit.restriction and fit.restriction.text,
        "nobs": fit.nobs,
        "dropped": dict(plan.dropped),
        "df_resid": fit.df_resid,
        **{key: {name: row[column] for name, row in rows.items()} for key, column in columns.items()},
        "conf_int": {name: [row["lower"], row["upper"]] for name, row in rows.items()},
        **fit.presentation.to_dict(results.level),
        **effects.as_dict(results),
        "overall": _test(fit.overall) if isinstance(fit.overall, Wald) else None,
        "safeguards": {name: own.to_dict() for name, own in safeguards.by_name(results).items()},
        "tests": [test.to_dict() for test in results.tests],
        "level": results.level,
        "estimates": [],
        **{key: value for answer in answers(results) for key, value in answer.data.items()},
        "notes": summary.notes(results),
    }


def _test(test: Wald) -> dict[str, object]:
    return {
        "F": json_number(test.F),
        "df": [test.df[0], json_number(test.df[1])],
        "pvalue": json_number(test.pvalue),
        "safeguard": test.safeguard and test.safeguard.to_dict(),
    }


def plan_as_dict(plan: Plan) -> dict[str, object]:
    formula = plan.model.formula
    return {
        "formula": formula.text,
        "estimator": plan.estimator,
        "reason": plan.reason,
        "outcome": formula.outcome.label,
        "exogenous": plan.exogenous,
        "endogenous": plan.endogenous,
        "instruments": plan.instruments,
        **plan.particulars(),
        "absorbed": [str(term) for term in formula.effects],
        "vcov": str(plan.model.covariance),
        **plan.weights_as_data(),
        "nobs": plan.nobs,
        "dropped": dict(plan.dropped),
        "notes": plan.notes,
    }
