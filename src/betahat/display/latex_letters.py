"""Characters that pdfLaTeX's default fonts lack, spelt so that they compile with no package."""

import re
import unicodedata

# Western and Central European letters and common punctuation, but for those that need the T1 encoding or a package.
_AT_HAND = re.compile("(?![«»ÐÞðþĄąĐđĘęĦħĮįĸĿŀŉŊŋŦŧŲųſ])[\0-ſȘ-ț–—‘’“”†‡•…‰€]")
_IN_T1 = {"ð": "dh", "Ð": "DH", "þ": "th", "Þ": "TH", "đ": "dj", "Đ": "DJ", "ŋ": "ng", "Ŋ": "NG", "ẞ": "SS"}
_IN_T1 |= {"«": "guillemotleft", "»": "guillemotright", "‹": "guilsinglleft", "›": "guilsinglright"}
_IN_T1 |= {"„": "quotedblbase", "‚": "quotesinglbase"}
_LOOKALIKES = {"ə": "e", "Ə": "E", "ʻ": "`", "ʼ": "'", "ʿ": "`", "ʾ": "'", "ħ": r"$\hbar$", "ĸ": "k"}

# By combining mark.
_ABOVE = {"\u0300": "`", "\u0301": "'", "\u0302": "^", "\u0303": "~", "\u0304": "=", "\u0306": "u", "\u0307": "."}
_ABOVE |= {"\u0308": '"', "\u030a": "r", "\u030b": "H", "\u030c": "v"}
_BELOW = {"\u0323": "d", "\u0326": "textcommabelow", "\u0327": "c", "\u0331": "b"}
_OGONEK, _HOOK, _HORN = "\u0328", "\u0309", "\u031b"

_WITH_MARKS = re.compile("[A-Za-z][\u0300-\u036f]+|[^\0-\x7f][\u0300-\u036f]*")


def portable(text: str) -> str:
    """XeLaTeX and LuaLaTeX, which alone define \\Umathchar, still get each character itself. So do other scripts."""

    def either(found: re.Match[str]) -> str:
        spelt = None if _AT_HAND.fullmatch(found[0]) else _spelt(found[0])
        return found[0] if spelt is None else rf"\ifdefined\Umathchar {found[0]}\else {spelt}\fi{{}}"

    return _WITH_MARKS.sub(either, text)


def _spelt(character: str) -> str | None:
    base, *marks = list(unicodedata.normalize("NFD", character))
    name = unicodedata.name(base, "")
    if base in _IN_T1:
        return rf"\UseTextSymbol{{T1}}{{\{_IN_T1[base]}}}"
    if base in _LOOKALIKES:
        return _LOOKALIKES[base]
    if base.isalpha() and _AT_HAND.fullmatch(base):
        return _accented(base, marks)
    if nearest := re.match(r"LATIN (SMALL|CAPITAL) .*?\b([A-Z]{1,2})\b", name):  # as in LETTER K WITH HOOK
        return _accented(nearest[2].lower() if nearest[1] == "SMALL" else nearest[2], marks)
    is_symbol = unicodedata.category(base)[0] in "SPN" and not "\u2e80" <= base <= "\uffff"  # those are East Asian
    if is_symbol or name.startswith(("LATIN", "COMBINING", "MODIFIER")):
        # LaTeX knows some symbols, and packages add more. Any other is shown by its number.
        return rf"\ifcsname u8:\detokenize{{{base}}}\endcsname {base}\else\texttt{{U+{ord(base):04X}}}\fi"
    return None


def _accented(letter: str, marks: list[str]) -> str:
    """TeX puts one accent on a letter. A second, as Vietnamese has, is laid over the first."""
    above = [mark for mark in marks if mark in _ABOVE or mark == _HOOK]
    spelt, overlaid = (rf"\{letter}{{}}" if letter in ("i", "j") and above else letter), ""
    for level, mark in enumerate(above):
        height = 0.5 * (level + letter.isupper())
        if mark == _HOOK:
            overlaid += rf"\makebox[0pt][l]{{\raisebox{{{height + 1.1:g}ex}}{{\tiny\,?}}}}"
        elif level or _OGONEK in marks:
            overlaid += rf"\makebox[0pt][l]{{\raisebox{{{height:g}ex}}{{\{_ABOVE[mark]}{{}}}}}}"
        else:
            spelt = rf"\{_ABOVE[mark]}{{{spelt}}}"
    for mark in marks:
        if mark == _OGONEK:
            spelt = rf"{{\fontencoding{{T1}}\selectfont\k{{{spelt}}}}}"
        elif mark in _BELOW:
            spelt = rf"\{_BELOW[mark]}{{{spelt}}}"
    return overlaid + spelt + (r"\kern-.15em\raisebox{-.3ex}{'}\kern-.1em" if _HORN in marks else "")
