"""statsforecast's models, called on arrays, which is quicker than through its tables."""

from statsforecast.models import ARIMA, AutoARIMA


def fit(model, table, run):
    def call():
        exogenous = table[list(model.exogenous)].to_numpy() if model.exogenous else None
        seasonal = {"season_length": 12, "seasonal_order": tuple(model.orders[3:])} if model.orders[3:] else {}
        found = ARIMA(tuple(model.orders[:3]), **seasonal).fit(table["y"].to_numpy(), exogenous).model_["coef"]
        values, count = list(found.values()), sum(model.orders[j] for j in (0, 2, 3, 5) if j < len(model.orders))
        return {"params": values[count:] + values[:count]}

    return call


def orders(model, table, run):
    def call():
        AutoARIMA(season_length=12 if "month" in table else 1).fit(table["y"].to_numpy())
        return {}  # the searches differ

    return call
