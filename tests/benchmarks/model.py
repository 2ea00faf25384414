"""One description of a model, from which each library's formula is written."""

from dataclasses import dataclass

HAC_LAGS = 4
MOST_VAR_LAGS = 12
POSTERIOR_DRAWS = 10_000
PRIOR = ". ~ normal(0, 10), sigma ~ inv_chi(1, 5)"  # as peers.R has it
EVENT = "event(treated)"  # fixest is given the year of each unit's first treatment, as cohort
STEPS, DRAWS = 12, 999  # of forecasts and impulse responses, and for their bands


def regressors(count: int) -> tuple[str, ...]:
    return tuple(f"x{j}" for j in range(1, count + 1))


@dataclass(frozen=True)
class Model:
    exogenous: tuple[str, ...] = regressors(10)
    endogenous: str | None = None
    instruments: tuple[str, ...] = ()
    effects: tuple[str, ...] = ()
    vcov: str = "classical"  # or HC1, HC3, HAC, or cluster
    clusters: tuple[str, ...] = ("cluster",)
    weights: str | None = None
    method: str | None = None  # as betahat names it
    # Of a system, in place of y and `exogenous`. A left side that stands on the right is endogenous.
    equations: tuple[str, ...] = ()
    lags: str | None = None  # of y, that instrument its first lag in a dynamic panel
    outcomes: tuple[str, ...] = ("y",)  # several, in a VAR or for a model each
    time: str | None = None  # the column that dates a series
    season: int = 1  # its periods to a year
    call: str | None = None  # what is asked of the finished fit, as each contender's CALLS names it
    by: str | None = None  # the column that splits the sample
    # Of a time series: p, d, q and then P, D, Q, for a season of 12; or a VAR's or a test's lags. Empty to be chosen.
    orders: tuple[int, ...] = ()

    @property
    def written_method(self) -> str | None:
        if not self.orders:
            return self.method
        seasonal = ", seasonal=c({}, {}, {}), period=12".format(*self.orders[3:]) if self.orders[3:] else ""
        return f"{self.method}({', '.join(map(str, self.orders[:3]))}{seasonal})"

    @property
    def is_panel(self) -> bool:
        """By worker and year."""
        return self.method in ("re", "between") or self.lags is not None or EVENT in self.exogenous

    @property
    def options(self) -> dict[str, str]:
        """As betahat takes them."""
        vcov = {"cluster": f"cluster({', '.join(self.clusters)})", "HAC": f"HAC({HAC_LAGS})"}.get(self.vcov, self.vcov)
        options = {
            "method": self.written_method,
            "vcov": None if self.lags else vcov,  # a dynamic panel's own is robust
            "weights": self.weights,
            "unit": "worker" if self.is_panel else None,
            "time": "year" if self.is_panel else self.time,
            "prior": PRIOR if self.method == "bayes" else None,
        }
        return {name: value for name, value in options.items() if value}

    def formula(self, dialect: str) -> str:
        """Dialects differ only in where instruments go. fixest's serves pyfixest, and ivreg's serves lm."""
        exogenous, instruments = " + ".join(self.exogenous), " + ".join(self.instruments)
        exogenous = exogenous.replace(EVENT, "sunab(cohort, year)") if dialect == "fixest" else exogenous
        effects = f" | {' + '.join(self.effects)}" if self.effects else ""
        left = f"c({', '.join(self.outcomes)})" if len(self.outcomes) > 1 else "y"
        if self.method in ("arima", "var"):
            is_differenced = self.method == "arima" and any(self.orders[1::3])
            return f"{left} ~ {exogenous or int(not is_differenced)}"
        if self.equations:
            return "\n".join(f"equation e{j}: {own}" for j, own in enumerate(self.equations, 1))
        if self.lags:
            in_plm = f"y ~ lag(y, 1) + {exogenous} | lag(y, {self.lags})"
            return f"y ~ [lag(y) ~ lag(y, {self.lags})] + {exogenous}{effects}" if dialect == "brackets" else in_plm
        if not self.endogenous:
            return f"{left} ~ {exogenous}{effects}"
        return {
            "brackets": f"y ~ {exogenous} + [{self.endogenous} ~ {instruments}]{effects}",
            "fixest": f"y ~ {exogenous}{effects} | {self.endogenous} ~ {instruments}",
            "ivreg": f"y ~ {exogenous} | {self.endogenous} | {instruments}",
        }[dialect]


def hypothesis(model: Model, run: int) -> str:
    """Text that differs on every run, so that no cache has seen it."""
    a, b, c, d = model.exogenous[:4]
    return f"{a} + {b} = {1 + run / 1000}, {c} = {d}"
