"""Where there is speech, by the Silero voice detector, and where one window hands over to the next."""

from dataclasses import dataclass

import numpy as np

from sizzle.media.sound import Sound
from sizzle.text.faster_whisper_internals import voice_probabilities, voiced_stretches_s
from sizzle.timeline import SPEECH_RATE_HZ

STEP = 512  # Samples for each of the detector's probabilities.
HANDOVER_WITHIN_S = 4.0
WARM_UP_S = 1.5
PAUSE_STEPS = 5
OVERLAP_S = 0.8  # Heard on both sides of a handover that is not in a pause.


@dataclass(frozen=True)
class Handover:
    time_s: float
    overlap_s: float


def handover(sound: Sound, edge_s: float) -> Handover:
    """The clearest pause in the seconds after a window's edge.

    It depends only on sound that both windows hold, so separate workers choose the same time.
    """
    if edge_s <= 0:
        return Handover(0.0, 0.0)
    samples = sound.between(edge_s - WARM_UP_S, edge_s + HANDOVER_WITHIN_S + 0.5)
    steps = samples[: len(samples) // STEP * STEP].reshape(-1, STEP)
    kernel = np.full(PAUSE_STEPS, 1 / PAUSE_STEPS)
    level = np.convolve(np.sqrt((steps**2).mean(axis=1)), kernel, "same")
    voice = np.convolve(voice_probabilities(steps.ravel()), kernel, "same")
    times_s = edge_s - WARM_UP_S + (np.arange(len(steps)) + 0.5) * STEP / SPEECH_RATE_HZ
    # The detector misses short pauses, so the level counts too. Rounding keeps tiny differences from deciding.
    cost = np.round(voice + level / (level.max() + 1e-4), 1)
    best = np.where((times_s >= edge_s) & (times_s <= edge_s + HANDOVER_WITHIN_S), cost, np.inf).argmin()
    return Handover(float(times_s[best]), OVERLAP_S if voice[best] > 0.2 else 0.0)


def speech_stretches(sound: Sound, start_s: float, end_s: float) -> list[tuple[float, float]]:
    """The starts and ends of speech between two times, with a little room around each."""
    origin_s = max(start_s - WARM_UP_S, 0.0)
    found = voiced_stretches_s(sound.between(origin_s, end_s + 0.5))
    inside = [(max(origin_s + first_s, start_s), min(origin_s + last_s, end_s)) for first_s, last_s in found]
    return [(first_s, last_s) for first_s, last_s in inside if last_s - first_s > 0.35]
