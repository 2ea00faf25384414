"""What other libraries call the package's functions, a result's parts and a method's arguments."""

import inspect
from collections.abc import Callable, Iterable, Mapping
from functools import wraps
from typing import Any, TypeVar, cast

from betahat.errors import SpecError, suggest
from betahat.habits.methods import method_advice
from betahat.habits.options import option_advice
from betahat.habits.spelling import Interface, by_word, folded, spelled

F = TypeVar("F", bound=Callable[..., Any])
C = TypeVar("C", bound=type)

# Each has our spellings. The first that a result has is the one to give.
_OF_RESULTS = by_word(
    {
        "coef coefs coef_ coefficients beta b effect value": ("params", "estimate"),
        "bse se stderr std_err std_error std_errors sd": ("std_errors", "std_error"),
        "tvalues tstat tvalue t_values zvalues z": ("tstats", "t"),
        "pvalue pvalues pval p p_value p_values": ("pvalues", "pvalue"),
        "statistic stat fvalue f_statistic fstat f": ("F",),
        "f_pvalue": ("F_pvalue",),
        "confint ci": ("conf_int()",),
        "cov cov_params": ("vcov",),
        "coeftable coef_table summary_frame summary2 to_frame to_pandas": ("tidy()", "to_frame()"),
        "resid resids uhat u_hat": ("residuals",),
        "fittedvalues fitted_values yhat": ("fitted",),
        "r2 r_squared score": ("rsquared",),
        "adj_r2 r2_adj adj_r_squared ar2": ("rsquared_adj",),
        "r2_within wr2": ("rsquared_within",),
        "prsquared pr2": ("pseudo_rsquared",),
        "llf ll loglikelihood log_likelihood loglik": ("loglik",),
        "ssr resid_ss sse deviance": ("rss",),
        "centered_tss total_ss": ("tss",),
        "model_ss mss": ("ess",),
        "rmse": ("sigma",),
        "scale mse_resid s2": ("sigma ** 2",),
        "n n_obs": ("nobs",),
        "df_residual df_r": ("df_resid",),
        "intercept intercept_": ('params["Intercept"]',),
        "fixef estimated_effects": ("fixed_effects()",),
        "f_test t_test wald_test wald testparm linearhypothesis hypotheses": ('test("b2 = b3")',),
        "wildboottest boottest": ('test("b2 = 0", method="wild")',),
        "lincom nlcom delta_method": ('estimate("b2 / b3")',),
        "fit_constrained": ('restrict("b2 + b3 = 1")',),
        "get_margeff margins margeff avg_slopes slopes": ("marginal_effects()",),
        "odds_ratios": ("ratios()",),
        "get_robustcov_results robust hc1_se": ('with_vcov("HC1")',),
        "get_prediction": ("predict_interval(new)",),
        "get_forecast": ("forecast(8)",),
        "get_influence hatvalues cooks_distance": ("influence()",),
        "diagnostics estat hettest sargan j_stat wu_hausman durbin durbin_watson hausman": ("diagnose()",),
        "granger test_causality granger_causality": ("diagnose()",),
        "irf": ("impulse_responses()",),
        "fevd": ("variance_decomposition()",),
        "model model_matrix exog endog": ("design()",),
        "coefplot": ('plot("coefficients")',),
        "iplot": ('plot("event")',),
        "as_latex latex to_tex": ("to_latex()",),
        "as_html": ("to_html()",),
        "as_csv": ("to_csv()",),
        "to_excel": ('save("table.xlsx")',),
        "to_docx to_word": ('save("table.docx")',),
        "to_json": ("to_dict()",),
    }
)
_OF_FITS = by_word(
    {
        "fit": 'bh.fit has estimated it already. Options go there, as in bh.fit(formula, data, vcov="HC1").',
        "as_latex to_latex latex to_tex etable": "Write bh.table(fit).to_latex().",
        "as_html to_html": "Write bh.table(fit).to_html().",
        "as_csv to_csv save to_excel": 'Write bh.table(fit).save("table.csv"), or .xlsx, .tex or .docx.',
        "as_text": "Write str(fit).",
        "tables": "Write fit.tidy().",
        "compare_f_test compare_lr_test lrtest": "Write bh.compare(small, large).",
    }
)
_OF_THE_PACKAGE = by_word(
    {
        "etable esttab estout outreg2 stargazer modelsummary summary_col texreg": "bh.table([first, second])",
        "anova anova_lm lrtest waldtest": "bh.compare(small, large)",
        "read_csv read_excel read_stata read_dta read_parquet read_spss read_sas use load": 'bh.read("wages.csv")',
        "data load_dataset get_rdataset sysuse": 'bh.datasets.load("mroz")',
        "summarize summarise tabstat datasummary": "bh.describe(data)",
        "iebaltab balancetable datasummary_balance": 'bh.balance(data, by="treated")',
        "adfuller dfuller adf kpss acf pacf corrgram": 'bh.series("unemp", data)',
        "coint coint_johansen vecrank": 'bh.cointegration(["a", "b"], data)',
        "summary": "print(fit)",
        "add_constant": "the formula alone, which has an intercept",
        "formula api from_formula": 'bh.fit("y ~ x", data)',
    }
)
_OF_ARGUMENTS = by_word(
    {
        "alpha": {"level": "Write level=0.95 for alpha=0.05."},
        "conf_level": {"level": "Write level=."},
        "newdata exog data x": {"new": "Write new=, or give the rows first with no name."},
        "steps n_ahead horizon periods": {"h": "Write h=, or give the number first with no name."},
        "type which linear": {"scale": 'Write scale="link" for the linear index.'},
        "interval se_fit": {"scale": "Write predict_interval(new)."},
        "atmeans": {"at": 'Write at="means".'},
        "reps b": {"draws": "Write draws=."},
    }
)
_LARGEST_ALPHA = 0.1
_MOST_LISTED = 12  # parameters


def no_attribute(result: object, name: str) -> AttributeError:
    """Its `name` is set and its `obj` is not, so that Python adds no guess of its own."""
    word = folded(name)
    known = [own for own in dir(result) if not own.startswith("_")]
    ours = [own for own in _OF_RESULTS.get(word, ()) if own.replace("[", "(").split("(")[0].split()[0] in known]
    if name.startswith("_"):
        advice = ""
    elif isinstance(result, Mapping) and name in result:
        advice = f' Write ["{name}"].'
    elif ours:
        advice = f" Write .{ours[0]}."
    elif "with_vcov" in known and word in _OF_FITS:
        advice = f" {_OF_FITS[word]}"
    else:
        advice = suggest(name, known) or " dir() lists those that it has."
    return AttributeError(f"This result has no attribute {name}.{advice}", name=name)


def no_function(name: str, known: Iterable[str]) -> AttributeError:
    """For an attribute of the package."""
    if ours := _OF_THE_PACKAGE.get(folded(name)):
        advice = f" Write {ours}."
    elif method := method_advice(name):
        advice = f' Every model is fitted by bh.fit("y ~ x", data). {spelled(method, Interface.PYTHON)}'
    elif of_fit := _OF_RESULTS.get(folded(name)):
        advice = f" Ask the fit, as in fit.{of_fit[0]}."
    else:
        advice = suggest(name, known)
    return AttributeError(f"betahat has no attribute {name}.{'' if name.startswith('_') else advice}", name=name)


def refuse_alpha(level: object) -> None:
    """statsmodels' conf_int(0.05) would silently be an interval that holds 5%."""
    if isinstance(level, float) and 0 < level <= _LARGEST_ALPHA:
        raise SpecError(f"level is the share that the interval holds. For alpha={level:g}, write {1 - level:g}.")


def advised(function: F) -> F:
    """A call that does not fit the function's parameters is told how to. A warning has one more frame to pass."""

    @wraps(function)
    def call(*arguments: object, **keywords: object) -> object:
        try:
            return function(*arguments, **keywords)
        except TypeError as error:
            if error.__traceback__ and error.__traceback__.tb_next:  # the call fitted, and this came from inside
                raise
        raise _misfit(function, keywords)

    return cast(F, call)


def advising(kind: C) -> C:
    """Makes each public method `advised`."""
    for name, method in list(vars(kind).items()):
        if inspect.isfunction(method) and not name.startswith("_"):
            setattr(kind, name, advised(method))
    return kind


class CallError(SpecError, TypeError):
    """The arguments do not fit a function's parameters."""


def _misfit(function: Callable[..., object], keywords: dict[str, object]) -> CallError:
    parameters = {name: own for name, own in inspect.signature(function).parameters.items() if name != "self"}
    shown = [name + "=..." * (own.default is not own.empty) for name, own in parameters.items()]
    usage = f"{function.__name__}({', '.join(shown if len(shown) <= _MOST_LISTED else [*shown[:2], 'option=...'])})"
    if (unknown := next((name for name in keywords if name not in parameters), None)) is None:
        is_in_sample = function.__name__ == "predict"
        return CallError(f"This call does not fit {usage}.{' For the rows of the fit, write .fitted.' * is_in_sample}")
    advice = next((text for ours, text in _OF_ARGUMENTS.get(folded(unknown), {}).items() if ours in parameters), "")
    if function.__name__ == "with_vcov":
        advice = option_advice(unknown, ["vcov"], Interface.PYTHON, keywords[unknown]).replace("vcov=", "", 1)
    advice = advice or option_advice(unknown, parameters, Interface.PYTHON, keywords[unknown])
    return CallError(f"{usage} takes no {unknown}.{f' {advice}' if advice else suggest(unknown, parameters)}")
