"""Fitting speech to Whisper's encoder, which takes 30 s at most, so that one pass hears a window at the least cost."""

import numpy as np
from numpy.typing import NDArray

FRAME_S = 0.01
FRAMES_PER_STATE = 2
MOST_FRAMES = 3000
FULL_FRAMES = 2950  # Whisper needs some silence to know that the speech is over.
SILENT_FRAMES, FEWEST_FRAMES = 300, 1500  # Padding a shorter hearing any further gains no accuracy.
QUIET = 0.5  # Under the level of speech, in the spectrogram's units of 40 dB.
PAUSE_FRAMES = 9  # A shorter dip is part of a word.
SHORTEST_PAUSE_SHARE = 0.4


def fitted(spectrogram: NDArray[np.float32]) -> tuple[NDArray[np.float32], NDArray[np.float64]]:
    """(bands, frames) that end in silence, and the time in the sound of each frame before that.

    The last frame of `spectrogram` is silent. Too long a one loses some of its pauses, and then is sped up.
    """
    places = np.arange(spectrogram.shape[1], dtype=np.float64)
    if (excess := len(places) - FULL_FRAMES) > 0:
        levels = np.lib.stride_tricks.sliding_window_view(
            np.pad(spectrogram.max(axis=0), PAUSE_FRAMES // 2, "edge"), PAUSE_FRAMES
        ).max(axis=1)
        in_pause = levels < np.quantile(levels, 0.75) - QUIET
        lengths = np.where(in_pause, max(1 - excess / max(in_pause.sum(), 1), SHORTEST_PAUSE_SHARE), 1.0).cumsum()
        places = np.interp(np.linspace(lengths[0], lengths[-1], FULL_FRAMES), lengths, places)
        spectrogram = spectrogram[:, places.round().astype(int)]
    frames = np.clip(len(places) + SILENT_FRAMES, FEWEST_FRAMES, MOST_FRAMES)
    return np.pad(spectrogram, [(0, 0), (0, frames - len(places))], "edge"), places * FRAME_S
