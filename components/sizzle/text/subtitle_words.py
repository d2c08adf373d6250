"""The words of the cues that start in one window, each at the time when it is said."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from itertools import islice

from sizzle.media.sound import Sound
from sizzle.text.alignment import Aligner
from sizzle.text.cues import Cue
from sizzle.text.word import Word, split_words, spread

MARGIN_S = 0.4  # Cues are timed by eye, so speech may start or end this far outside one.
LOOK_AHEAD_S = 1.0  # Into a cue that follows at once, so that the last word before it does not stretch.
MAX_RUN_S = 15.0
MAX_STRAY_S = 1.0  # How far a word may lie from its own cue, within a run.
LANGUAGE_CONTEXT_CUES = 10
TRIED_CUES, TRIED_CHARACTERS = 3, 30


def starting_in(cues: Sequence[Cue], start_s: float, end_s: float) -> range:
    """Each cue belongs to the one window in which it starts."""
    return range(*(bisect_left(cues, edge_s - 1e-6, key=lambda cue: cue.start_s) for edge_s in (start_s, end_s)))


def in_english(cues: Sequence[Cue], own: range, aligner: Aligner) -> bool:
    around = cues[max(own.start - LANGUAGE_CONTEXT_CUES, 0) : own.stop + LANGUAGE_CONTEXT_CUES]
    return aligner.is_english([word for cue in around for word in _written(cue)])


def spread_words(cues: Sequence[Cue], own: range) -> list[Word]:
    return [word for index in own for word in spread(_written(cues[index]), cues[index].start_s, cues[index].end_s)]


def aligned_words(cues: Sequence[Cue], own: range, sound: Sound, aligner: Aligner) -> list[Word]:
    """Cues with no pause between them are aligned together; failing that one by one; failing that, spread."""
    words: list[Word] = []

    def align(run: range) -> list[Word]:
        earliest_s = words[-1].end_s if words else cues[run[0] - 1].end_s if run[0] else 0.0
        return _align(cues, run, earliest_s, sound, aligner)

    for run in _runs(cues, own):
        if len(run) > 1 and (together := align(run)):
            words += together
            continue
        for index in run:
            alone = range(index, index + 1)
            words += align(alone) or spread_words(cues, alone)
    return words


def share_in_place(cues: Sequence[Cue], own: range, sound: Sound, aligner: Aligner) -> float:
    """Of a few of the longer cues, the share whose words are said when they are shown."""
    longest = sorted(own, key=lambda index: -min(len(cues[index].text), TRIED_CHARACTERS))[:TRIED_CUES]
    found = [bool(_align(cues, range(index, index + 1), 0.0, sound, aligner)) for index in longest]
    return sum(found) / max(len(found), 1)


def _written(cue: Cue) -> list[str]:
    return split_words(cue.text + " ")


def _runs(cues: Sequence[Cue], own: range) -> Iterator[range]:
    first = own.start
    for index in own[1:]:
        pause_s = cues[index].start_s - cues[index - 1].end_s
        if pause_s > MARGIN_S or cues[index].end_s - cues[first].start_s > MAX_RUN_S:
            yield range(first, index)
            first = index
    yield range(first, own.stop)


def _align(cues: Sequence[Cue], run: range, earliest_s: float, sound: Sound, aligner: Aligner) -> list[Word]:
    first, last = cues[run[0]], cues[run[-1]]
    written = [_written(cues[index]) for index in run]
    flat = [word for cue in written for word in cue]
    following = cues[run.stop : run.stop + 2]
    if following and following[0].start_s < last.end_s + MARGIN_S:
        end_s, next_words = following[0].start_s + LOOK_AHEAD_S, [word for cue in following for word in _written(cue)]
    else:
        end_s, next_words = last.end_s + MARGIN_S, []
    start_s, end_s = max(first.start_s - MARGIN_S, earliest_s), min(end_s, sound.end_s)
    outlasts = last.end_s > sound.end_s
    heard = aligner.align(sound, start_s, end_s, flat + next_words, cut_short=outlasts or bool(next_words))
    if len(heard) < (1 if outlasts else len(flat)):
        return []
    words = heard[: len(flat)] + spread(flat[len(heard) :], heard[-1].end_s, last.end_s)
    rest = iter(words)
    for index, own in zip(run, written, strict=True):
        from_s, to_s = cues[index].start_s - MAX_STRAY_S, cues[index].end_s + MAX_STRAY_S
        if not all(from_s <= word.middle_s <= to_s for word in islice(rest, len(own))):
            return []
    return words
