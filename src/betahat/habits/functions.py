"""Other tools' functions and special names, in formulas, conditions and hypotheses."""

import re
from collections.abc import Sequence

from betahat.habits.spelling import by_word

_IN_TIME = ", and give time= and unit="
# {0=x} is the first argument, or failing that x; {1...=a, b} is all from the second on.
# A method, as in x.isin([1, 2]), is listed with its dot and has what stands before that for its first argument.
_CALLS = by_word(
    {
        "inrange between .between": "{1=1} <= {0=x} <= {2=5}",
        "inlist": "{0=x} %in% c({1...=1, 2})",
        "isin .isin is.element": "{0=x} %in% {1=c(1, 2)}",
        "cond if_else fifelse iif": "ifelse({0=x > 0}, {1=1}, {2=0})",
        "mi isna isnull is.null is.nan pd.isna pd.isnull .isna .isnull": "missing({0=x})",
        "notna notnull pd.notna complete.cases ok .notna .notnull": "!missing({0=x})",
        "mod": "I({0=x} %% {1=2})",
        "pow": "{0=x}^{1=2}",
        "sq": "{0=x}^2",
        "int as.integer .astype": "I({0=x > 0}) for a condition, or floor({0=x}) to round down",
        "trunc": "I(sign({0=x}) * floor(abs({0=x})))",
        "cut pd.cut recode": "a condition for each band, as in I(0 < {0=x} <= 10)",
        "rowmean rowMeans": "the arithmetic itself, as in I((a + b)/2)",
        "rowtotal rowSums": "the arithmetic itself, as in I(a + b)",
        "pweight pweights pw": "sampling({0=w})",
        "fweight fweights fw": "frequency({0=n})",
        "aweight aweights aw analytic": "{0=w} alone",
        "invlogit plogis expit": "I(1/(1 + exp(-({0=x}))))",
        "qlogis": "logit({0=p})",
        "ihs": "asinh({0=x})",
        "float real as.double destring": "number({0=x})",
        "as.character str string as_factor ordered dummify pd.Categorical pd.get_dummies": "C({0=g})",
        "std zscore": "scale({0=x})",
        "demean": "center({0=x})",
        "ave": "mean({0=x}, by={1=firm})",
        "rowmax": "pmax({0=a}, {1=b})",
        "rowmin": "pmin({0=a}, {1=b})",
        "logical_and": "I({0=a} and {1=b})",
        "logical_or": "I({0=a} or {1=b})",
        "interaction": "C({0=a}):C({1=b})",
        "relevel ref": 'C({0=g}, ref={1="west"})',
        "Q": "the name in `backticks`",
        "L l shift .shift": "lag({0=x}, {1=1})" + _IN_TIME,
        "F f": "lead({0=x}, {1=1})" + _IN_TIME,
        "D d .diff": "diff({0=x}, {1=1})" + _IN_TIME,
        "ldiff": "diff(log({0=x}))",
        "sunab sunab_att": "event(!missing({0=cohort}) & 0 < {0=cohort} <= {1=year}), and give unit= and time=. "
        "A start that is missing, 0 or after the last period then means never treated",
        "cbind mvsw": "c({0...=y1, y2}), for bh.fit_many",
        "starts_with startswith regex": 'starts({0="trend_"})',
        "cluster": "it as an option: set vcov to cluster({0...=firm})",
        "absorb strata fe": "fixed effects after a bar: y ~ x | {0=firm}",
        "s rcs cr": "a spline, such as ns({0=x}, 4)",
    }
)
_MODULES = re.compile(r"(np|numpy|math|stats|base|dplyr|plm|fixest)\.")
_BLANK = re.compile(r"\{(\d)(\.\.\.)?=([^{}]*)\}")
_NAMES = by_word(
    {
        "EntityEffects TimeEffects FixedEffects": "Fixed effects follow a bar: y ~ x | firm + year.",
        "const _cons cons constant Intercept intercept": "A model has an intercept unless - 1 takes it away.",
        "_n _N": "Rows have no numbers here. Choose them by a column; for a time trend, write trend().",
        "NA NaN nan np.nan None NULL": "To ask whether x has a value, write missing(x) or !missing(x).",
        "T true": "For the truth value, write TRUE.",
        "F false": "For the truth value, write FALSE.",
        "_all": "For all the other columns, write a dot: y ~ .",
        "or not": "As an operator it needs a name, a number or a bracket after it, on the same line.",
    }
)


def function_advice(function: str, arguments: Sequence[str]) -> str:
    """For a function that is none of ours, with a space before it; or nothing."""
    name = _MODULES.sub("", function, count=1) if _MODULES.match(function) else function
    subject, dot, method = name.rpartition(".")
    if name not in _CALLS and dot + method in _CALLS:
        name, arguments = dot + method, [subject, *arguments]
    if name not in _CALLS:
        is_lag = len(arguments) == 1 and re.fullmatch(r"-\d+", arguments[0])  # as in gretl and EViews
        return f" For a lag, write lag({function}, {arguments[0][1:]})." if is_lag else ""

    if name == "relevel":
        arguments = [re.sub(r"^(?:as\.)?factor\((\w+)\)$", r"\1", own) for own in arguments]
    return f" Write {our_call(name, arguments)}."


def our_call(name: str, arguments: Sequence[str]) -> str:
    def filled(blank: re.Match[str]) -> str:
        start = int(blank[1])
        return ", ".join(arguments[start : None if blank[2] else start + 1]) or blank[3]

    return _BLANK.sub(filled, _CALLS[name])


def name_advice(name: str, columns: Sequence[str]) -> str:
    """For a name that is none of the columns, with a space before it; or nothing."""
    if (column := name.partition(".")[2]) in columns:
        return f" Write {column} alone, without the name of its table."
    return f" {_NAMES[name]}" if name in _NAMES else ""
