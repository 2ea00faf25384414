"""polars-ols, which has classical standard errors only. Expressions are quicker than its formulas."""

import polars as pl
from polars_ols import OLSKwargs, compute_least_squares


def _columns(term, table):
    name, _, slope = term.partition(":")
    if table[name].dtype.is_numeric():
        return [pl.col(term)]
    dummies = {level: pl.col(name) == level for level in sorted(table[name].unique())[1:]}
    return [(dummy * pl.col(slope) if slope else dummy).alias(f"{term} {level}") for level, dummy in dummies.items()]


def fit(model, table, run):
    # Looking for nulls costs it time, so it is asked to only when there are some.
    policy = "drop" if any(table.null_count().row(0)) else "ignore"

    def call():
        regression = compute_least_squares(
            pl.col("y"),
            *(column for term in model.exogenous for column in _columns(term, table)),
            sample_weights=model.weights,
            add_intercept=True,
            mode="statistics",
            ols_kwargs=OLSKwargs(null_policy=policy, solve_method="chol"),
        )
        found = table.select(regression).item()
        return {"params": found["coefficients"], "std_errors": found["standard_errors"]}

    return call
