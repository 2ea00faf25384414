"""What the notes say of roots that cancel, lie on the unit circle or come near it, and which model to try instead."""

from betahat.models.timeseries.arima.orders import Orders
from betahat.models.timeseries.arima.roots import Root, without


def _named(root: Root) -> str:
    return f"{root.text} of {root.factor.name}"


def _differenced(root: Root, orders: Orders, change: int) -> str:
    """The method without the root, and with so many more differences of its kind."""
    lower = without(orders, root)
    changed = lower._replace(d=orders.d + change) if root.factor.step == 1 else lower._replace(D=orders.D + change)
    return changed.method


def on_cancelling(ar: Root, ma: Root, orders: Orders) -> str:
    return (
        f"The inverse roots {_named(ar)} and {_named(ma)} nearly cancel, so a smaller model fits about as well. "
        f"Try {without(orders, ar, ma).method}."
    )


def on_near_unit(root: Root, orders: Orders) -> str:
    return (
        f"The inverse root {_named(root)} is too near 1 to tell from a unit root. If it is one, the standard errors "
        f"mislead, above all that of a mean or trend: try {_differenced(root, orders, 1 if root.is_real else 2)}."
    )


def on_circle(root: Root, orders: Orders) -> str:
    fact, is_seasonal = f"The inverse root {_named(root)} is on the unit circle", root.factor.step > 1
    if root.factor.is_autoregressive:
        if root.is_positive:
            return f"{fact}, so the series is not stationary. Try {_differenced(root, orders, 1)}."
        return f"{fact}, so the series has a cycle that does not die away. If that is a season, model it as one."
    if root.undoes_difference(orders):
        fixed = "season()" if is_seasonal else "trend()"
        return (
            f"{fact}, where it undoes a difference: the series may be differenced once too often. "
            f"Try {_differenced(root, orders, -1)}, with {fixed} in the formula if need be."
        )
    cause = "The orders are likely too high." if orders.ar_degree else "The model may lack an autoregressive term."
    return f"{fact}: the likelihood is highest at the edge of invertibility. {cause}"
