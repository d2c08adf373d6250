"""A word with its times, and how running text is cut into words."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise

import regex

SLOWEST_S_PER_CHARACTER = 0.25  # A cue that stays up longer than this is not being spoken all that time.

_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_LETTERS = rf"[[\p{{L}}\p{{N}}\p{{M}}\u200c\u200d]--[{_UNSPACED}]]+"
WORD = regex.compile(rf"(?V1)[{_UNSPACED}][\p{{M}}ー]*|{_LETTERS}(?:(?:[-'’.&·*]|\*+|(?<=\d)[,:](?=\d)){_LETTERS})*")


@dataclass(frozen=True, slots=True)
class Word:
    written: str  # With its punctuation and the space after it.
    start_s: float
    end_s: float

    @property
    def middle_s(self) -> float:
        return (self.start_s + self.end_s) / 2

    @property
    def heard_at_s(self) -> float:
        """A time that is surely within it. Whisper's ends are truer than its starts."""
        return max(self.middle_s, self.end_s - 0.2)


def bare(written: str) -> str:
    """The word without the punctuation around it."""
    word = WORD.search(written)
    return word[0] if word else ""


def split_words(text: str) -> list[str]:
    """The written words, which join into `text` again. In scripts without spaces each character is a word."""
    cuts = []
    for before, word in pairwise(WORD.finditer(text)):
        space = text.rfind(" ", before.end(), word.start())
        cuts.append(space + 1 if space >= 0 else word.start())
    return [text[start:end] for start, end in pairwise([0, *cuts, len(text)])] if bare(text) else []


def spread(written: Sequence[str], start_s: float, end_s: float) -> list[Word]:
    """Estimated times: one word after another from `start_s`, each lasting in proportion to its letters."""
    edges = list(accumulate((len(bare(word)) + 1 for word in written), initial=0))
    step_s = min((end_s - start_s) / max(edges[-1], 1), SLOWEST_S_PER_CHARACTER)
    return [
        Word(word, start_s + first * step_s, min(start_s + last * step_s, end_s))
        for word, (first, last) in zip(written, pairwise(edges), strict=True)
    ]
