"""Words as they are compared: whatever their case, accents, ending or side of the Atlantic."""

import re
import unicodedata
import zlib
from functools import lru_cache

import Stemmer

from sizzle.text.word import WORD

# Both the query and the speech go through these, so the outcome need not be a real word.
_SPELLINGS = [
    (re.compile(british), american)
    for british, american in {
        r"(?<=\w{3})our(?=(s|ed|ing|ful|less|abl[ey]|ites?|hoods?|al|ers?|ly)?$)": "or",  # colour
        r"(?<=\w{3})([iy])z(?=(e|es|ed|ers?|ing|ations?|ational|able)$)": r"\1s",  # organize
        r"(?<=\w{2})([tbv])re(?=s?$)": r"\1er",  # centre
        r"(?<=\w{2})([tbv])r(?=(ed|ing)$)": r"\1er",  # centred
        r"^(licen|defen|offen|preten|practi)c(?=e|ing)": r"\1s",
        r"(?<=\w{3})ogue(?=s?$)": "og",  # dialogue
        r"(?<=\w{4})ll(?=(ed|ers?|ors?|ing|ous|ment|ful|s)?$)": "l",  # travelled
        r"(?<=\w)[ao]e(?=[cdmnt]\w{2}|ology|sth|uv)": "e",  # paediatric
        r"(?<=gram)me(?=s?$)": "",  # programme
        r"^grey": "gray",
        r"^tyre": "tire",
        r"^mould": "mold",
        r"^plough": "plow",
        r"^sceptic": "skeptic",
        r"^aeroplane": "airplane",
        r"^aluminium": "aluminum",
        r"^jewellery": "jewelry",
        r"^okay$": "ok",
    }.items()
]
_ACCENTS = re.compile("[\u0300-\u036f]")
_MOST_DIGITS = 9
_FILLERS = """a about an and are as at be been but by can could did do does for from had has have he her him his how i
if in into is it its me my of on or our she should so that the their them then there they this to us was we were what
when where which who why will with would you your"""


def telling_terms(text: str) -> set[int]:
    """Its terms but for words such as "the", unless it has no others."""
    return (terms := set(terms_of(text))) - FILLER_TERMS or terms


def terms_of(text: str) -> list[int]:
    """A 32-bit hash for each word, in order."""
    return [term for word in WORD.findall(text) for term in _terms_of_word(word)]


@lru_cache(1 << 16)
def _terms_of_word(word: str) -> tuple[int, ...]:
    """A compound gives a term for each part, and so does a number once it is written out."""
    plain = _ACCENTS.sub("", unicodedata.normalize("NFKD", word.casefold()))
    plain = re.sub(r"['’]s$|['’]|(?<=\D)\.|(?<=\d),(?=\d{3})", "", plain)
    parts = [each for part in plain.split("-") for each in _written_out(part)]
    return tuple(zlib.crc32(_stem(part).encode()) for part in parts)


def _written_out(part: str) -> list[str]:
    if not part.isdecimal() or len(part) > _MOST_DIGITS:
        return [part]
    from num2words import num2words

    return re.findall(r"\w+", num2words(int(part)))


def _stem(word: str) -> str:
    for pattern, replacement in _SPELLINGS:
        word = pattern.sub(replacement, word)
    return Stemmer.Stemmer("english", 0).stemWord(word)  # A stemmer may not be shared between threads.


FILLER_TERMS = frozenset(terms_of(_FILLERS))  # They count only within a phrase, or where a query has no others.
