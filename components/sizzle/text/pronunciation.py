"""Phones for what the pronouncing dictionary lacks: numbers, compounds and names."""

import re
import unicodedata
from collections.abc import Callable

from num2words import num2words

Lookup = Callable[[str], str | None]

# A rough guess is enough to hold a name's place, so that the words around it are found.
_SOUNDS = {
    "tion": "SH AH N",
    "igh": "AY",
    "tch": "CH",
    "sch": "SH",
    "ch": "CH",
    "sh": "SH",
    "th": "TH",
    "ph": "F",
    "zh": "ZH",
    "kh": "K",
    "gh": "G",
    "wh": "W",
    "ng": "NG",
    "ck": "K",
    "qu": "K W",
    "ce": "S EH",
    "ci": "S IH",
    "ee": "IY",
    "ea": "IY",
    "ie": "IY",
    "oo": "UW",
    "ou": "AW",
    "ow": "OW",
    "oa": "OW",
    "oi": "OY",
    "oy": "OY",
    "ai": "EY",
    "ay": "EY",
    "ei": "EY",
    "ey": "IY",
    "au": "AO",
    "aw": "AO",
    "er": "ER",
    "ir": "ER",
    "ur": "ER",
    "ar": "AA R",
    "or": "AO R",
    "a": "AH",
    "e": "EH",
    "i": "IH",
    "o": "OW",
    "u": "AH",
    "y": "IY",
    "c": "K",
    "h": "HH",
    "j": "JH",
    "q": "K",
    "x": "K S",
    **{letter: letter.upper() for letter in "bdfgklmnprstvwz"},
}
_SPELLING = re.compile("|".join(sorted(_SOUNDS, key=len, reverse=True)))
_PART = re.compile(r"(\d[\d,]*(?:\.\d+)?)(st|nd|rd|th)?|[a-z']+")


def dictionary_form(word: str) -> str:
    """Lower case, without accents."""
    letters = unicodedata.normalize("NFKD", word.lower().replace("’", "'"))
    return "".join(letter for letter in letters if not unicodedata.combining(letter))


def pronunciations(word: str, lookup: Lookup) -> list[str]:
    """The ways in which a word in dictionary form may be said, as phones. A year has two."""
    readings = [" ".join(_read(part, as_year) for part in _PART.finditer(word)) for as_year in (False, True)]
    said = [" ".join(lookup(part) or _guess(part) for part in re.findall("[a-z']+", text)) for text in readings]
    return [" ".join(phones.split()) or "AH" for phones in dict.fromkeys(said)]


def _read(part: re.Match[str], as_year: bool) -> str:
    if not part[1]:
        return part[0]
    digits = part[1].replace(",", "")
    if len(digits) > 12:
        return " ".join(num2words(digit) for digit in digits if digit != ".")
    if "." in digits:
        return num2words(digits)
    kind = "ordinal" if part[2] else "year" if as_year and len(part[1]) == 4 else "cardinal"
    return num2words(int(digits), to=kind)


def _guess(spelling: str) -> str:
    spelling = re.sub(r"([^aeiou])\1", r"\1", spelling)
    spelling = re.sub(r"(?<=[aeiou][^aeiou])e$", "", spelling)
    return " ".join(_SOUNDS[letters] for letters in _SPELLING.findall(spelling))
