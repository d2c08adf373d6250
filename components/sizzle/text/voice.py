"""Where there is speech, by the Silero voice detector, and where one window hands over to the next."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from sizzle.media.sound import Sound
from sizzle.text.faster_whisper_internals import voice_probabilities, voiced_stretches_s
from sizzle.timeline import SPEECH_RATE_HZ

STEP = 512  # Samples for each of the detector's probabilities.
HANDOVER_WITHIN_S = 4.0
WARM_UP_S = 1.5
PAUSE_STEPS = 5
SHORTEST_SPEECH_S = 0.35
SHORTEST_PIECE_S, LONGEST_PIECE_S = 1.5, 7.0
_PAUSE = np.full(PAUSE_STEPS, 1 / PAUSE_STEPS)

Stretch = tuple[float, float]  # A start and an end.


def handover_s(sound: Sound, edge_s: float) -> float:
    """The clearest pause in the seconds after a window's edge.

    It depends only on sound that both windows hold, so separate workers choose the same time.
    """
    if edge_s <= 0:
        return 0.0
    samples = sound.between(edge_s - WARM_UP_S, edge_s + HANDOVER_WITHIN_S + 0.5)
    level = _levels(samples)
    voice = np.convolve(voice_probabilities(samples[: len(level) * STEP]), _PAUSE, "same")
    times_s = edge_s - WARM_UP_S + (np.arange(len(level)) + 0.5) * STEP / SPEECH_RATE_HZ
    # The detector misses short pauses, so the level counts too. Rounding keeps tiny differences from deciding.
    cost = np.round(voice + level / (level.max() + 1e-4), 1)
    best = np.where((times_s >= edge_s) & (times_s <= edge_s + HANDOVER_WITHIN_S), cost, np.inf).argmin()
    return float(times_s[best])


def _levels(samples: NDArray[np.float32]) -> NDArray[np.float64]:
    steps = samples[: len(samples) // STEP * STEP].reshape(-1, STEP)
    return np.convolve(np.sqrt((steps**2).mean(axis=1)), _PAUSE, "same")


def voiced_stretches(sound: Sound, start_s: float, end_s: float) -> list[Stretch]:
    """The speech between two times, with a little room around it."""
    origin_s = max(start_s - WARM_UP_S, 0.0)
    found = voiced_stretches_s(sound.between(origin_s, end_s + 0.5))
    spans = [(origin_s + first_s, origin_s + last_s) for first_s, last_s in found]
    return between(spans, start_s, end_s, SHORTEST_SPEECH_S)


def speech_pieces(sound: Sound, start_s: float, end_s: float) -> list[Stretch]:
    """The same in pieces that end where it is quietest."""
    return [piece for each in voiced_stretches(sound, start_s, end_s) for piece in _in_pieces(sound, each)]


def _in_pieces(sound: Sound, stretch: Stretch) -> list[Stretch]:
    if stretch[1] - stretch[0] <= LONGEST_PIECE_S:
        return [stretch]
    return [piece for half in split_at_pause(sound, stretch, SHORTEST_PIECE_S) for piece in _in_pieces(sound, half)]


def split_at_pause(sound: Sound, stretch: Stretch, shortest_s: float) -> list[Stretch]:
    """In two where it is quietest, unless it is too short for that."""
    start_s, end_s = stretch
    if end_s - start_s < 2 * shortest_s + 0.5:
        return [stretch]
    levels = _levels(sound.between(start_s + shortest_s, end_s - shortest_s))[PAUSE_STEPS:-PAUSE_STEPS]
    pause_s = start_s + shortest_s + (int(levels.argmin()) + PAUSE_STEPS + 0.5) * STEP / SPEECH_RATE_HZ
    return [(start_s, pause_s), (pause_s, end_s)]


def between(stretches: Sequence[Stretch], start_s: float, end_s: float, shortest_s: float = 0.0) -> list[Stretch]:
    inside = ((max(first_s, start_s), min(last_s, end_s)) for first_s, last_s in stretches)
    return [(first_s, last_s) for first_s, last_s in inside if last_s - first_s > shortest_s]


def joined(stretches: Sequence[Stretch]) -> list[Stretch]:
    """With those that touch made one."""
    whole: list[Stretch] = []
    for first_s, last_s in stretches:
        whole.append((whole.pop()[0] if whole and whole[-1][1] == first_s else first_s, last_s))
    return whole


def length_s(stretches: Sequence[Stretch]) -> float:
    return sum(last_s - first_s for first_s, last_s in stretches)
