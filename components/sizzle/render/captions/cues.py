"""Grouping a moment's words into captions of one or two lines, and writing these as SRT."""

import itertools
import math
import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import pyarrow as pa
import regex

from sizzle.stretches import Stretches
from sizzle.text.sentences import ends_sentence

LONGEST_S = 4.0
BREAKS_AT = 0.8  # A sentence's end or a pause of this many seconds always ends a caption.
LEAD_S, LINGER_S = 0.08, 0.5  # A caption comes a little before its first word, and stays a while after its last.
WORD_JOINER = "\u2060"


@dataclass(frozen=True)
class Caption:
    start_s: float
    end_s: float
    lines: tuple[str, ...]

    def moved(self, by_s: float) -> "Caption":
        return replace(self, start_s=self.start_s + by_s, end_s=self.end_s + by_s)


def find_captions(words: pa.Table, start_s: float, end_s: float, line_length: int) -> list[Caption]:
    """Of those of a video's words whose middles lie in the moment. A wide character counts twice in `line_length`."""
    spoken = Stretches.of_words(words)
    middles_s = (spoken.starts_s + spoken.ends_s) / 2
    words = words.filter(pa.array((middles_s >= start_s) & (middles_s < end_s), pa.bool_()))
    if not len(words):
        return []
    spoken, written = Stretches.of_words(words), [_plain(each) for each in words["written"].to_pylist()]
    pauses_s = spoken.starts_s[1:] - spoken.ends_s[:-1]
    breaks = (pauses_s.clip(0) + [_break_after(each) for each in written[:-1]]).tolist()

    def split(first: int, stop: int) -> Iterator[tuple[int, int]]:
        """At the clearest break near the middle, until every part fits."""
        lines = _lines(written[first:stop], line_length)
        is_short = spoken.ends_s[stop - 1] - spoken.starts_s[first] <= LONGEST_S
        fits = is_short and max(map(_length, lines)) <= line_length
        if stop - first == 1 or (fits and max(breaks[first : stop - 1]) < BREAKS_AT):
            yield first, stop
            return
        before = list(itertools.accumulate(map(_length, written[first:stop])))
        balance = [math.sin(math.pi * each / max(before[-1], 1)) for each in before]
        at = max(range(first, stop - 1), key=lambda index: breaks[index] + 0.5 * balance[index - first]) + 1
        yield from split(first, at)
        yield from split(at, stop)

    ends = [index + 1 for index, strength in enumerate(breaks) if strength >= BREAKS_AT]
    groups = [group for first, stop in itertools.pairwise([0, *ends, len(words)]) for group in split(first, stop)]
    starts_s = [max(float(spoken.starts_s[first]) - LEAD_S, start_s) for first, _ in groups]
    if starts_s[0] - start_s <= LINGER_S:  # The first frame is often a clip's thumbnail.
        starts_s[0] = start_s
    captions = (
        Caption(
            from_s, min(float(spoken.ends_s[stop - 1]) + LINGER_S, next_s), _lines(written[first:stop], line_length)
        )
        for (first, stop), from_s, next_s in zip(groups, starts_s, [*starts_s[1:], end_s], strict=True)
    )
    return [each for each in captions if each.end_s > each.start_s and any(each.lines)]


def _break_after(written: str) -> float:
    """What a word's punctuation adds to the pause after it."""
    return BREAKS_AT if ends_sentence(written) else BREAKS_AT / 2 if regex.search(r"\p{P}\s*$", written) else 0.0


def _plain(text: str) -> str:
    return unicodedata.normalize("NFC", regex.sub(r"[\s\p{Cc}]+", " ", text))


def _length(text: str) -> int:
    spacing = (each for each in text if unicodedata.category(each) not in ("Mn", "Cf"))
    return sum(1 + (unicodedata.east_asian_width(each) in "WF") for each in spacing)


def _lines(written: Sequence[str], line_length: int) -> tuple[str, ...]:
    """One line if that fits, and otherwise the two of the most even length."""
    if _length(whole := "".join(written).strip()) <= line_length or len(written) == 1:
        return (whole,)
    pairs = (("".join(written[:at]).strip(), "".join(written[at:]).strip()) for at in range(1, len(written)))
    return tuple(filter(None, min(pairs, key=lambda pair: max(map(_length, pair)))))


def srt_text(captions: Iterable[Caption]) -> str:
    cues = (
        f"{number}\n{_timestamp(each.start_s)} --> {_timestamp(each.end_s)}\n{_inert(chr(10).join(each.lines))}\n"
        for number, each in enumerate(captions, 1)
    )
    return "\n".join(cues)


def _timestamp(time_s: float) -> str:
    seconds, milliseconds = divmod(round(time_s * 1000), 1000)
    return f"{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02},{milliseconds:03}"


def _inert(text: str) -> str:
    """SRT has no escapes, yet players obey tags and times. An unseen character or a look-alike keeps them text."""
    text = re.sub(r"<|\\|--(?=>)|\d(?=:\d+:\d+[.,]\d)", rf"\g<0>{WORD_JOINER}", text)
    return text.replace("{", "｛").replace("}", "｝")
