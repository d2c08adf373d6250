"""From what subtitles show to what is said: each spoken word once, in cues that do not overlap."""

import html
import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import pairwise

from sizzle.errors import UsageError
from sizzle.text.readings import are_readings, speech_beside_readings
from sizzle.text.speakers import without_speakers

ADJOINING_S = 0.1  # Cues this close follow each other without a break.
FASTEST_S_PER_CHARACTER = 0.025  # Nobody speaks faster.

_INVISIBLE = r"\x1b\[[\d;]*m|[\x00-\x08\x0e-\x1f\x7f\xad\u200b\u200e\u200f\u202a-\u202e\u2066-\u2069]"
_NOT_SHOWN = re.compile(rf"<rt>[^<]*|</?[a-zA-Z][^<>]*>|{_INVISIBLE}")
_DESCRIPTION = re.compile(r"\[[^\[\]]*\]|\([^()]*\)|（[^（）]*）|【[^【】]*】|(?<![\w*])\*[^*\n]+\*(?![\w*])|[♩♪♫♬]")
_TURN = re.compile(r"^(?:[-–—#]|>>+|\s)+(?!\d)|>>+|\s#$")


@dataclass(frozen=True, slots=True)
class Cue:
    start_s: float
    end_s: float
    text: str


def spoken_cues(shown: Iterable[Cue], name: str = "The file") -> list[Cue]:
    """`shown` has the lines of each cue as they stand in the file. Raises UsageError if they are a device's."""
    cues = sorted(shown, key=lambda cue: cue.start_s)
    texts = [_NOT_SHOWN.sub("", html.unescape(_NOT_SHOWN.sub("", cue.text))) for cue in cues]
    if are_readings(texts) and not any(texts := speech_beside_readings(texts)):
        raise UsageError(f"{name} holds readings, such as a camera's or a clock's, and no speech.")
    texts = without_speakers([_without_descriptions(text) for text in texts])
    cues = [replace(cue, text=text) for cue, text in zip(cues, texts, strict=True) if any(map(str.isalnum, text))]
    return _without_overlaps(_without_repeats(cues))


def _without_descriptions(text: str) -> str:
    """Twice, for a name such as `(Pat Lee (Guest))`."""
    text = _DESCRIPTION.sub(" ", _DESCRIPTION.sub(" ", unicodedata.normalize("NFC", text)))
    return "\n".join(_TURN.sub("", " ".join(line.split())).lstrip(": ") for line in text.split("\n"))


def _repeated_length(before: Cue, cue: Cue) -> int:
    """How many characters at the start of `cue` are the last lines of the one before, still on the screen."""
    if cue.start_s > before.end_s + ADJOINING_S:
        return 0
    lines, text = before.text.split("\n")[-4:], cue.text.replace("\n", " ") + " "
    tails = (" ".join(lines[first:]) + " " for first in range(len(lines)))
    return next((len(tail) for tail in tails if text.startswith(tail)), 0)


def _without_repeats(cues: list[Cue]) -> list[Cue]:
    """Rolling captions show each line again above the next, and ASS draws a line once for each layer.

    People also repeat themselves, so a repeat is dropped only if it overlaps, or if the file as a whole rolls.
    """
    carried = [0, *(_repeated_length(before, cue) for before, cue in pairwise(cues))][: len(cues)]
    growing = sum(0 < count < len(cue.text) for count, cue in zip(carried, cues, strict=True))
    rolling = growing > 0 and sum(map(bool, carried)) >= max(2, len(cues) / 4)
    kept: list[Cue] = []
    for count, cue in zip(carried, cues, strict=True):
        repeated = count > len(cue.text)
        if repeated and (rolling or cue.start_s < kept[-1].end_s - ADJOINING_S):
            kept[-1] = replace(kept[-1], end_s=max(kept[-1].end_s, cue.end_s))
        else:
            kept.append(replace(cue, text=cue.text[count if rolling else 0 :].replace("\n", " ")))
    return kept


def _without_overlaps(cues: list[Cue]) -> list[Cue]:
    """A cue ends when the next starts. If that leaves no time to say it, the two are one cue."""
    kept: list[Cue] = []
    for cue in cues:
        if kept and cue.start_s < kept[-1].end_s:
            before = kept.pop()
            room_s = cue.start_s - before.start_s
            if room_s < FASTEST_S_PER_CHARACTER * len(before.text) and len(before.text) < 1000:
                cue = Cue(before.start_s, max(before.end_s, cue.end_s), f"{before.text} {cue.text}")
            else:
                kept.append(replace(before, end_s=cue.start_s))
        kept.append(cue)
    return kept
