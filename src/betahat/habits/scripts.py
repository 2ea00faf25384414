"""A line of a Stata, gretl or R script, where a line of a spec should be."""

import re
from dataclasses import dataclass, field
from itertools import accumulate

from betahat.errors import listing
from betahat.habits.covariances import clusters
from betahat.habits.formulas import split_outside_brackets, stata_term
from betahat.habits.functions import our_call
from betahat.habits.methods import method_advice
from betahat.habits.options import option_advice
from betahat.habits.spelling import Interface, by_word, spelled
from betahat.options.fits import SPEC_OPTIONS

_LONGEST_LINE = 500  # characters; a longer one is not translated
_SHORTEST_OPTION = 4  # letters; a shorter word at the start of a line is more likely a column
# Each whole line with its advice, in which \1 is its first group. The first that fits is taken.
_LINES = {
    r"(?:\*|//|/\*).*": "A comment starts with #.",
    r"(?:sysuse|use|open|import \w+|insheet)(?: using)? +\"?([^\",]+)\"?(?:,.*)?": r"Write data: \1",
    r"(?:egen|bys(?:ort)? \w+ ?: ?egen) .*": "Write let, as in let m = mean(x, by=firm).",
    r"(?:g|gen|generate|genr|series)(?: (?:byte|int|long|float|double))? +(\w+) *= *(.+)": r"Write let \1 = \2",
    r"replace .*": "Columns are never changed. Define a new one, as in let top = ifelse(x > 9, 9, x).",
    r"keep if (.+)|smpl (.+) --restrict": r"Write where: \1\2",
    r"drop if (.+)": r"Write where: !(\1)",
    r"(?:xtset|tsset) +(\w+) +(\w+)(?:,.*)?": r"Write unit: \1 and time: \2, each on a line of its own.",
    r"svyset\b.*": "Give each model the design, as in weights: sampling(w) and vcov: cluster(psu), a line for each.",
    r"xtset +(\w+)": r"Write unit: \1",
    r"tsset +(\w+)(?:,.*)?": r"Write time: \1",
    r"test +([^()]*=[^()]*)": r"Write H0: \1",
    r"(?:test|testparm|omit) .*": "A hypothesis goes below the formula, as in H0: x = w = 0.",
    r"(?:lincom|nlcom) +([^,]+)": r"Write estimate: \1",
    r"constraint +(?:define +)?\d+ +(.+)": r"Write restrict: \1",
    r"(?:margins|mfx)\b.*": "Write show: effects",
    r"estat +ic": "Write show: criteria",
    r"estat +first\w*": "Write show: first stage",
    r"estat +vce|vce": "Write show: vcov",
    r"(?:estat|modtest|hettest|ovtest|hausman)\b.*": "Write show: diagnostics",
    r"predict +\w+(?:,.*)?": "For fitted values and residuals, write save: rows.csv. At a point, write predict: x=1.",
    r"(?:esttab|estout|outreg2|etable|stargazer|modelsummary|est(?:imates)? +\w+)\b.*": "Leave it out: a file's "
    "models are put in a table. Name each, as in model OLS: y ~ x.",
    r"(?:summary|print|library|require)\(.*|(?:clear|set|log|ssc|import|from|cd)(?: .*)?": "Leave this line out.",
    r"(?:su|sum|summarize|describe)(?: .*)?": "For summary statistics, run betahat describe on the data.",
    r"by(?:s|sort)? +(\w+) *:.*": r"Write by: \1 under the model.",
    r"(\w+) *<- *([^~]+)": r"For a model write \1 ~ \2, and for a new variable let \1 = \2",
}
_OURS = re.compile(r"(?i)(let|model|equation|identity|table|figure)[ :]")  # a mistake in these is no habit
_COMMAND = re.compile(
    r"(?:qui(?:etly)? +)?(?P<command>\w+)(?: +(?P<estimator>2sls|liml|gmm))? +(?P<variables>[^,[]+?)"
    r"(?: +if +(?P<where>.+?))?(?: *\[(?P<kind>[pfai]w)\w* *= *(?P<weights>[^]]+)\])?"
)
_VARIABLE = re.compile(r"\([^()=]+=[^()=]+\)|[\w.#*-]+")
_STATA_OPTION = re.compile(r"(\w+)(?:\(([^()]*)\))?")
# The commands whose models are translated, with their methods.
_METHODS = by_word({"reg regress ols areg reghdfe xtreg ivreg ivreg2 ivreghdfe ivregress": ""})
_METHODS |= {word: word for word in ("logit", "probit", "poisson", "ologit", "oprobit", "mlogit")}
_METHODS |= {"ppmlhdfe": "poisson", "nbreg": "negbin", "tobit": "tobit"}
_WEIGHTS = {"pw": "sampling({})", "fw": "frequency({})", "aw": "{}", "iw": "{}"}
_BLANKS = {
    "UNIT": "the unit for UNIT",
    "WEIGHT": "svyset's weight for WEIGHT",
    "PSU": "its sampling unit for PSU (if it has none, leave that line out)",
    "LEAST": "the outcome's least value for LEAST",
    "GREATEST": "the outcome's greatest value for GREATEST",
}
_LIMITS = {"ll": ("left", "LEAST"), "ul": ("right", "GREATEST")}  # of tobit, and what each is if it has no value
_PREFIX = re.compile(r"(svy|xi|eststo|qui|quietly)(?: [^:]*)? ?: ?(.+)")
_STATA_CALL = re.compile(r"(?<![\w.])(mi|missing|inrange|inlist|cond|mod)\(")
_MISSING_DOT = re.compile(r"(\w+) ?(<|!=|==|>=) ?\.(?![\w.])")
_CALL = re.compile(r"(?:[\w.]+ *(?:<-|=) *)?(?:\w+(?:::|\.))?([\w.]+)\((?:formula *= *)?(.*~.*)\)")


def line_advice(line: str, *, is_alone: bool) -> str:
    """For a line that could not be read; or nothing. `is_alone` says that the spec has no other."""
    line = " ".join(line.partition(" #")[0].split())
    if len(line) > _LONGEST_LINE or _OURS.match(line):
        return ""
    if (call := _CALL.fullmatch(line)) and (method := method_advice(call[1])):
        formula = split_outside_brackets(call[2].removesuffix(").fit("), ",")[0].strip("\"'")
        return f"Write the formula alone, {formula}, and each option on a line. {spelled(method, Interface.FILE)}"
    if "~" in line.replace("~=", "") and not line.startswith(("*", "/")):
        return ""
    if model := command_as_spec(line):
        return model
    for pattern, advice in _LINES.items():
        if match := re.fullmatch(pattern, line):
            return _in_our_words(match.expand(advice))
    word, _, value = re.sub(r" ?[=:] ?|[ (]", "\n", line, count=1).partition("\n")
    if word in SPEC_OPTIONS and value:
        return f"An option has a colon: {word}: {value}"
    if len(word) >= _SHORTEST_OPTION and (
        advice := option_advice(word, SPEC_OPTIONS, Interface.FILE, value.rstrip(")"))
    ):
        return advice
    if len(word) >= _SHORTEST_OPTION and value and (method := method_advice(word)):
        return f"A model is written outcome ~ regressors. {spelled(method, Interface.FILE)}"
    return _model(f"regress {line}") if is_alone and re.fullmatch(r"[\w.]+( [\w.]+)+", line) else ""


def command_as_spec(line: str) -> str:
    """For a command that fits a model, after any prefix such as svy:; or nothing."""
    line = " ".join(line.split())
    if len(line) > _LONGEST_LINE:
        return ""
    return _model(found[2], is_survey=found[1] == "svy") if (found := _PREFIX.fullmatch(line)) else _model(line)


def _in_our_words(text: str) -> str:
    """With Stata's functions, and its dot for a missing value, as we write them."""
    text = _MISSING_DOT.sub(lambda own: f"{'!' * (own[2] in ('<', '!='))}missing({own[1]})", text.replace("~=", "!="))
    for call in reversed(list(_STATA_CALL.finditer(text))):  # the inner ones first
        rest = text[call.end() :]
        depths = accumulate((mark == "(") - (mark == ")") for mark in rest)
        if (end := next((i for i, depth in enumerate(depths) if depth < 0), None)) is None:
            continue
        arguments = split_outside_brackets(rest[:end], ",")
        if call[1] in ("mi", "missing"):
            ours = " | ".join(f"missing({own})" for own in arguments)
        else:
            ours = our_call(
                call[1], [f"({own})" if call[1] == "mod" and not own.isalnum() else own for own in arguments]
            )
        is_closed = len(arguments) == 1 or call[1] in ("cond", "mod")
        text = text[: call.start()] + (ours if is_closed else f"({ours})") + rest[end + 1 :]
    return text


def _model(line: str, *, is_survey: bool = False) -> str:
    """Stata's `regress y x if c [pw=w], options`, and gretl's `ols y const x --options`."""
    head, *tail = split_outside_brackets(line.replace(" --", ", "), ",")
    if not (match := _COMMAND.fullmatch(head)) or match["command"] not in _METHODS:
        return ""
    outcome, *variables = _VARIABLE.findall(match["variables"]) or [""]
    if " ".join([outcome, *variables]) != match["variables"]:
        return ""
    terms = [_term(own) for own in variables if own not in ("const", "0")] or ["1"]
    is_panel, options = match["command"] == "xtreg", _StataOptions.read(" ".join(tail))
    # gretl has an intercept only where it is listed.
    has_intercept = options.has_intercept and (match["command"] != "ols" or {"const", "0"} & {*variables})
    formula = f"{_term(outcome)} ~ {' + '.join(terms)}{'' if has_intercept else ' - 1'}"
    effects, settings = options.effects, {"method": match["estimator"] or _METHODS[match["command"]]}
    if match["command"] == "tobit":
        limits = ", ".join(f"{side}={value}" for side, value in options.limits.items())
        settings["method"] = f"tobit({limits})" if limits else ""  # Stata censors only where it is told to
    settings["where"] = match["where"] and _in_our_words(match["where"])
    settings["weights"] = match["kind"] and _WEIGHTS[match["kind"]].format(match["weights"].strip())
    settings["vcov"] = "cluster(UNIT)" if is_panel and options.vcov == "robust" else options.vcov  # as xtreg has it
    if is_survey:
        settings |= {"weights": "sampling(WEIGHT)", "vcov": "cluster(PSU)"}
    if is_panel and options.panel == "fe":
        effects = [*effects, "UNIT"]
    elif is_panel:
        settings |= {"method": "between" if options.panel == "be" else "re", "unit": "UNIT"}
    lines = [f"{formula} | {' + '.join(effects)}" if effects else formula]
    lines += [f"{name}: {value}" for name, value in settings.items() if value]
    blanks = [meaning for word, meaning in _BLANKS.items() if any(re.search(rf"\b{word}\b", own) for own in lines)]
    filling = f", with {listing(blanks)}" if blanks else ""
    left_out = f", which leaves out {listing(options.others)}" if options.others else ""
    return "\n    ".join([f"Write this{filling}{left_out}:", *lines])


@dataclass
class _StataOptions:
    vcov: str = ""
    effects: list[str] = field(default_factory=list)
    has_intercept: bool = True
    panel: str = ""  # xtreg's estimator
    limits: dict[str, str] = field(default_factory=dict)
    others: list[str] = field(default_factory=list)  # which are not translated

    @classmethod
    def read(cls, text: str) -> "_StataOptions":
        found = cls()
        for option in _STATA_OPTION.finditer(text):
            name, value = option[1], option[2] or ""
            if name == "vce":
                name, _, value = value.strip().partition(" ")
            if name in ("a", "absorb"):
                found.effects += map(_effect, value.split())
            elif name in ("cl", "cluster"):
                found.vcov = f"cluster({clusters(value)})"
            elif name in ("r", "robust", "hc2", "hc3"):
                found.vcov = found.vcov or ("robust" if name[0] == "r" else name.upper())
            elif name.startswith("nocons"):
                found.has_intercept = False
            elif name in ("fe", "re", "be"):
                found.panel = name
            elif name in _LIMITS:
                found.limits[_LIMITS[name][0]] = value or _LIMITS[name][1]
            elif name != "small":
                found.others.append(option[0])
        return found


def _effect(absorbed: str) -> str:
    """reghdfe's firm#year, and its firm##c.year."""
    groups = re.sub(r"\bi\.", "", absorbed)
    return re.sub(r"#+c\.(\w+)$", r"[\1]", groups).replace("#", ":")


def _term(variable: str) -> str:
    if variable.startswith("("):
        sides = (" + ".join(map(_term, side.split())) for side in variable[1:-1].split("="))
        return "[{} ~ {}]".format(*sides)
    if variable.endswith("*"):
        return f'starts("{variable[:-1]}")'
    if "-" in variable:
        return variable.replace("-", "..")
    return stata_term(re.split("#+", variable), "*" if "##" in variable else ":")
