"""Numbers with labels, as Stata, SPSS and gretl store them: which are levels, and which stand for no answer."""

import re
from collections.abc import Mapping

import pandas as pd

from betahat.language.numerals import is_number

_FAR = 2  # times the largest unlabelled value; a code beyond that is off the scale
_NO_ANSWER = re.compile(
    r"(?i)[\W\d]*(missing|refus(ed|al)|declined to \w+|unknown|skipped|inapplicable|n/a|niu|no (answer|response|data)"
    r"|do(n.?| no)t know|not (applicable|available|answered|asked|ascertained|reported|stated|in universe)"
    r"|keine angabe|weiß nicht|trifft nicht zu|nicht valide|ne sait pas|no (sabe|contesta|responde)|ns/nc)"
    r"( (value|data|to answer))?\s*([-/:;,(].*|or .*)?"
)
_SPARE_CODE = re.compile(r"-?(([6-9])\2+|9{2,}\d|9[78]|3276\d|2147483\d{3})")  # 88, 997, or the end of a type's range
# A label with a figure or a bound, such as a top code's, states an amount. A leading "[99]" or "99." only numbers it.
_AMOUNT = re.compile(
    r"(?i)(\W*\d+ ?[]=:).-])?+.*([\d+<>]|\b(top|max|censor|more|less|over|under|above|below|older|higher|plus))"
)


class ValueLabel(str):
    """A label that carries the number it stands for, so that foreign == 1 and number(foreign) mean what Stata does."""

    code: float
    is_answer: bool  # or else the code, such as 9 for "refused", is neither more nor less than another


def labelled(column: pd.Series, labels: Mapping[float, str], missing: tuple[str, ...]) -> pd.Series:
    """Labels on only some values (99 = "refused") annotate a quantity; on all, and all different, they are levels."""
    if not any(map(str.strip, labels.values())):
        return column
    codes = sorted(column.dropna().unique().tolist())
    texts = {code: labels[code] if labels[code].strip() else f"{code:.15g}" for code in codes if code in labels}
    answers = {code: _is_answer(code, labels, codes) for code, text in texts.items() if text not in missing}
    if len(set(texts.values())) < len(codes):
        return column.mask(column.isin([code for code in texts if not answers.get(code)]))
    levels = pd.Index([ValueLabel(texts[code]) for code in answers], dtype=object)
    for level, (code, is_answer) in zip(levels, answers.items(), strict=True):
        level.code, level.is_answer = float(code), is_answer
    if all(map(is_number, levels)):  # they are the values themselves, which Stata's encode has replaced by ranks
        levels = levels.map(str)
    return pd.Series(pd.Categorical.from_codes(pd.Index(list(answers)).get_indexer(pd.Index(column)), levels))


def _is_answer(code: float, labels: Mapping[float, str], codes: list[float]) -> bool:
    """Not if its label says so or, in any language, if it stands apart from the column's unlabelled `codes`."""
    plain = [each for each in codes if each not in labels]
    is_far = abs(code) > _FAR * max(map(abs, plain)) if plain else code < 0
    is_spare_code = is_far and _SPARE_CODE.fullmatch(f"{code:.0f}")
    # A scale may run on below zero without a break, or have a labelled pole on each side of it.
    is_scale = -codes[0] in labels or all(each in codes for each in range(int(code), 1))
    is_stray_negative = plain and code < 0 <= plain[0] and not is_scale
    if is_spare_code or is_stray_negative:
        return bool(_AMOUNT.match(labels[code]))
    is_binary = codes[-1] - codes[0] == 1  # as in 0 Granted, 1 Refused
    return is_binary or not _NO_ANSWER.fullmatch(labels[code])
