"""What a statsmodels user would run in place of the betahat command."""

import json
import subprocess
import sys

SCRIPT = """
import json, sys
import pandas as pd
import statsmodels.formula.api as smf

formula, path, engine, method = sys.argv[1:]
table = pd.read_csv(path, engine=engine)
options = {"ols": {}, "logit": {"disp": False}, "poisson": {"disp": False, "cov_type": "HC0"}}[method]
result = getattr(smf, method)(formula, table).fit(**options)
hc1 = (result.nobs / result.df_resid) ** 0.5 if method == "poisson" else 1
print(json.dumps({"params": list(result.params), "std_errors": list(hc1 * result.bse)}))
"""

ARIMA_SCRIPT = """
import json, sys
import pandas as pd
from statsmodels.tsa.arima.model import ARIMA

path, *orders = sys.argv[1:]
result = ARIMA(pd.read_csv(path)["y"], order=tuple(map(int, orders))).fit()
print(json.dumps({"params": list(result.params[:-1])}))
"""


def json_from(*arguments):
    done = subprocess.run(arguments, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(done.stderr[-200:])
    return json.loads(done.stdout)


def command(model, path, run, engine):
    if model.method == "arima":
        return lambda: json_from(sys.executable, "-c", ARIMA_SCRIPT, path, *map(str, model.orders))
    arguments = model.formula("brackets"), path, engine, model.method or "ols"
    return lambda: json_from(sys.executable, "-c", SCRIPT, *arguments)


command_file = command
