"""Other tools' options, as keywords in Python, lines of a .bh file and flags."""

import re
from collections.abc import Callable, Collection, Mapping

from betahat.errors import Span, SpecError, listing, suggest
from betahat.habits.covariances import SYNONYMS, clusters, covariance_spelling
from betahat.habits.methods import method_advice
from betahat.habits.spelling import Interface, by_word, folded, options_in, spelled

_LONGEST_VALUE = 200  # characters; a longer one is not repeated


def _covariance(typed: str) -> tuple[str, str]:
    ours = covariance_spelling(typed) or SYNONYMS.get(folded(typed), typed)
    is_whole = re.fullmatch(r"(?i)classical|iid|robust|hc[0-3]|hac|nw|dk|(cluster|hac|nw|dk|cr[23])\(.+\)", ours)
    if is_whole:
        return "Write <vcov: {}>.", ours
    return f"Write <vcov: cluster(firm)>{'' if ours == 'cluster' else ', <vcov: HC1> or the like'}.", ""


def _method(typed: str) -> tuple[str, str]:
    return method_advice(typed) or "Name the estimator, as in <method: logit>.", ""


def _panel(typed: str) -> tuple[str, str]:
    if re.fullmatch(r"[\w.]+, [\w.]+", names := clusters(typed)):
        return "Write <unit: {}> and <time: {}>.".format(*names.split(", ")), ""
    return "Write <unit: firm> and <time: year>.", ""


def _effects(typed: str) -> tuple[str, str]:
    return "Fixed effects follow a bar in the formula: y ~ x | {firm}.", clusters(typed).replace(", ", " + ")


# An entry is advice for `spelled`; or a function of what was typed, which gives that and what to fill it with.
_OF_MODELS: dict[str, str | Callable[[str], tuple[str, str]]] = by_word(
    {
        "cluster clusters cl clustervar cluster_by cluster_var groups": lambda typed: (
            "Write <vcov: cluster({firm})>.",
            clusters(typed),
        ),
        "cov_type vce se se_type cov covariance errors stderr": _covariance,
        "robust r hetero heteroskedastic hc1": "Write <vcov: robust>.",
        "cluster_entity cluster_time cov_kwds cov_config": "Write it all in one, as in <vcov: cluster(firm)> or "
        "<vcov: HAC(4)>.",
        "maxlags bandwidth": "Write <vcov: HAC({4})>.",
        "small debiased use_t ssc dof": "Leave it out: linear models always have the small-sample correction.",
        "svy": "Write <weights: sampling(w)> and <vcov: cluster(firm)>, with the survey's weights and clusters.",
        "pweights pweight pw sampling_weights survey_weights": "Write <weights: sampling({w})>.",
        "fweights fweight fw freq_weights frequency_weights": "Write <weights: frequency({n})>.",
        "aweights aweight aw iweights iweight wt w var_weights sample_weight": "Write <weights: {w}>.",
        "subset if filter query sample condition": "Choose the rows with <where: {year == 2000}>.",
        "absorb a fe fixef fixed_effects effects": _effects,
        "entity_effects time_effects effect": lambda _: _effects("firm year"),
        "family link model estimator distr": _method,
        "index panel panel_id xtset": _panel,
        "entity id i panelvar": "Write <unit: {firm}>.",
        "t tsset timevar date": "Write <time: {year}>.",
        "offset": "An offset is a term of the formula: y ~ x + offset({w}).",
        "exposure": "An exposure is a term of the formula: y ~ x + offset(log({w})).",
        "noconstant nocons noconst intercept constant fit_intercept hasconst add_constant": "A model has an intercept "
        "unless the formula takes it away: y ~ x - 1.",
        "iv instrument instr endog exog": "The variables go in the formula, and instruments in its brackets: "
        "y ~ w + [x ~ z].",
        "formula fml": "The formula comes first, with no name before it.",
        "eststo estimates": "Name a model with a heading, as in model OLS: y ~ x.",
        "lag lags nlags": "Lags are terms, as in y ~ lag(y, 1:2). A VAR's go with its method, as in <method: var(2)>. "
        "For Newey and West's errors, write <vcov: HAC(4)>.",
        "horizon periods n_ahead": "Write <steps: {8}>.",
        "maxiter tol disp verbose quietly start_params": "Leave it out: a fit is silent, and converges or says why.",
        "df dataset file use": "Write <data: {wages.csv}>.",
        "na_action na_rm dropna": "Leave it out: rows that lack a value are always dropped, with a note.",
        "order seasonal_order": "The orders go with the method, as in <method: arima(1, 1, 1)>.",
        "ll ul left right": "The limits go with the method, as in <method: tobit(left=0, right=100)>.",
        "delimiter delim separator": "Write <sep: {semicolon}>.",
        "sheet_name sheetname": "Write <sheet: {2}>.",
        "na_values na_strings na": "Write <missing: {-99}>.",
        "dec": "Write <decimal: {comma}>.",
        "skiprows skip": "Give the number of the line that holds the names, as in <header: 3>.",
        "dayfirst parse_dates": "Dates are recognised. Where the order is in doubt, write <dates: dmy>.",
    }
)
_OF_TABLES = by_word(
    {
        "dict coef_map coef_rename covariate_labels varlabels coeflabels rename": "Rows are renamed with labels.",
        "coef_omit": "Write <drop: {age}>.",
        "regressor_order": "Write <order: {educ}>.",
        "caption": "Write <title: {Wages}>.",
        "fitstat stats gof_map keep_stat omit_stat info_dict scalars": "The rows below are chosen with statistics, "
        "as in <statistics: nobs>.",
        "fmt float_format precision": "Write <decimals: 3>.",
        "signif_code star star_cutoffs starlevels": "The levels are set with stars.",
        "coefstat statistic": "Write <parentheses: t>, or se, p or ci.",
        "extralines add_lines add_rows addtext": "Rows of your own are given with rows.",
        "indicate": 'Rows such as "Controls: Yes" are given with indicators.',
        "mtitles column_labels model_names headers": "Columns are named with headings, and spanned with groups.",
        "addnotes custom_notes": "Text below the table is given with notes.",
    }
)
_GROUPS = ("group", "groups", "groupby", "over", "split", "treatment", "grpvar")
# What the interfaces do each in its own way: in Python, in a file and on the command line.
_BY_INTERFACE = by_word(
    {
        "split fsplit by groupby over bysort": (
            'To fit each group, write bh.fit_many(formula, data, by="{region}").',
            *["To fit each group, write <by: {region}>."] * 2,
        ),
        "test hypothesis h0 testparm wald": (
            'Test on the fit, as in fit.test("{x = 0}").',
            "A hypothesis goes below the formula, as in H0: {x = 0}.",
            "Write <test: {x = 0}>.",
        ),
        "constraints constraint restrictions restrict": (
            'Restrict the fit, as in fit.restrict("{b2 + b3 = 1}").',
            *["Write <restrict: {b2 + b3 = 1}>."] * 2,
        ),
        "lincom nlcom": ('Write fit.estimate("{b2 / b3}").', *["Write <estimate: {b2 / b3}>."] * 2),
        "margins dydx mfx": ("Write fit.marginal_effects().", *["Write <show: effects>."] * 2),
        "or irr eform exponentiate": ("Write fit.ratios().", *["Write <show: ratios>."] * 2),
        "first": ("Write fit.first_stage.", *["Write <show: first stage>."] * 2),
        "estat hettest ovtest bptest hausman diagnose diagnostics": (
            "Write fit.diagnose().",
            *["Write <show: diagnostics>."] * 2,
        ),
        "alpha level conf_level ci": (
            "Intervals take their level when asked for, as in fit.conf_int(0.99).",
            *["Write <level: 0.99>."] * 2,
        ),
        "latex tex html markdown json": (
            "Ask a table for it, as in bh.table(fit).to_latex().",
            "Run the file with --format latex, or with --table table.tex.",
            "Write <format: latex>, or json, markdown or html.",
        ),
        "gen generate egen mutate": (
            "Write <let: {gap = x - w}>.",
            "Write let {gap = x - w}, with no colon.",
            "Write <let: {gap = x - w}>.",
        ),
        "data": ("", "", "Name the data after the model, with no option."),
    }
)


def option_advice(name: str, known: Collection[str], interface: Interface, value: object = None) -> str:
    """How to say `name`, which is not among the `known` options, with the `value` that was given to it; or nothing."""
    word = folded(name)
    # Arithmetic keeps a column's name, so that is trusted only where the column serves as an id.
    typed = _as_text(value, by_name=callable(_OF_MODELS.get(word)))
    if "stars" in known and word in _OF_TABLES:
        return spelled(_OF_TABLES[word], interface, typed)
    if word in _GROUPS and "by" in known and "method" not in known:  # of a table of summary statistics
        return spelled("Write <by: {region}>.", interface, typed)
    if word in _BY_INTERFACE:
        advice = _BY_INTERFACE[word][list(Interface).index(interface)]
        return spelled(advice, interface, typed) if "vcov" in known or "latex" in advice else ""
    entry = _OF_MODELS.get(word, "")
    advice, typed = entry(typed) if callable(entry) else (entry, typed)
    if "<data:" in advice and interface is Interface.SHELL:
        return option_advice("data", known, interface)
    if (options_in(advice) or {"vcov"}) <= set(known):
        return spelled(advice, interface, typed)
    is_of_a_fit = "stars" in known and options_in(advice) == {"vcov"} and interface is Interface.PYTHON
    return 'Each fit has its own covariance. Change it first, as in fit.with_vcov("HC1").' if is_of_a_fit else ""


def unknown_option(name: str, known: Collection[str], span: Span | None = None, value: object = None) -> SpecError:
    """With a span, it is a line of a spec; without, a keyword."""
    advice = option_advice(name, known, Interface.FILE if span else Interface.PYTHON, value)
    advice = f" {advice}" if advice else suggest(name, known) or f" The options are {listing([*known], len(known))}."
    return SpecError(f"There is no option {name}.{advice}", span)


def check_options(given: Mapping[str, object], known: Collection[str]) -> None:
    """Of a call in Python."""
    for name, value in given.items():
        if name not in known:
            raise unknown_option(name, known, value=value)


def not_text(name: str, value: object, example: str) -> SpecError:
    """For an option that is written in the language, but was given as a Python object."""
    # pyfixest's {"CRV1": "firm"}, or the column to cluster by
    if typed := _as_text(value, by_name=True) if name == "vcov" else "":
        typed = f"{'CR3' if isinstance(value, Mapping) and 'CRV3' in value else 'cluster'}({clusters(typed)})"
    setting = Interface.PYTHON.setting(name, typed or example)
    return SpecError(f"{name} is text, as in {setting}, so that rows cannot be misaligned.")


def _as_text(value: object, *, by_name: bool) -> str:
    """What a value names: itself, a list's members, a column's name, or the class of one of statsmodels' families."""
    if isinstance(value, Mapping):
        value = list(value.values())
    if isinstance(value, list | tuple):
        return (
            ", ".join(names) if all(names := [_as_text(own, by_name=by_name) for own in value[:_LONGEST_VALUE]]) else ""
        )
    if link := getattr(value, "link", None):
        return f"{type(value).__name__}({type(link).__name__})"
    text = str(value) if type(value) in (int, str) else getattr(value, "name", "") if by_name else ""
    is_usable = isinstance(text, str) and len(text) <= _LONGEST_VALUE and text.lower() not in ("true", "false", "yes")
    return text.strip().removeprefix("~").strip() if is_usable else ""
