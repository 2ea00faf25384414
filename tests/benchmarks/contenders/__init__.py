"""Who takes part.

A Python contender is a module with a function for each task. That takes (model, table, run), does whatever is not to
be timed, and returns the call to time. The call returns its answer as a dict of numbers or arrays, on betahat's
scales. A peer works out, but leaves out of its answer, whatever it defines differently.
"""

from typing import NamedTuple


class Contender(NamedTuple):
    package: str  # whose version is reported
    module: str | None  # None for those in peers.R
    container: str = "pandas"
    options: tuple[tuple[str, str], ...] = ()


R_PACKAGES = (
    *("alpaca", "fastglm", "fixest", "ivreg", "marginaleffects", "MASS"),
    *("nnet", "ordinal", "plm", "survival", "systemfit", "VGAM"),
    *("forecast", "tseries", "urca", "vars", "MCMCpack"),
)

CONTENDERS = {
    "betahat": Contender("betahat", "own"),
    "own-ols": Contender("betahat", "own", options=(("instead", "ols"),)),
    "statsmodels": Contender("statsmodels", "with_statsmodels"),
    "linearmodels": Contender("linearmodels", "with_linearmodels"),
    "pyfixest": Contender("pyfixest", "with_pyfixest", options=(("demeaner", "MapDemeaner"),)),
    "pyfixest-lsmr": Contender("pyfixest", "with_pyfixest", options=(("demeaner", "LsmrDemeaner"),)),
    "polars-ols": Contender("polars-ols", "with_polars_ols", "polars"),
    "statsforecast": Contender("statsforecast", "with_statsforecast"),
    "lm": Contender("sandwich", None, "csv"),
    "arima": Contender("stats", None, "csv"),
    "glm": Contender("stats", None, "csv"),
    **{package: Contender(package, None, "csv") for package in R_PACKAGES},
}
