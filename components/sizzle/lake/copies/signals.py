"""What re-encoding leaves of a video: how its pictures look from clip to clip, and how its loudness rises and falls.

Embeddings are no use here. A small re-encode is often further from its original than another take of the scene is.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from scipy.ndimage import uniform_filter1d

from sizzle.timeline import FRAME_HOP_S

LOOK = ("brightness", "contrast", "colourfulness")
SAME_LOOK, NEAR_LOOK = 0.012, 0.02  # Differences, where white is 1.
LEAST_STEP = 0.001  # A smaller change from one clip to the next is noise.
LEAST_CLOSENESS = 2  # A step agrees if it is this many times larger than its error.
LEAST_EVIDENCE = 20  # The product of the closenesses. One or two small steps agree by chance under a fixed camera.
SILENT_SONE = 0.5
CLEAR_SWELL = 0.01  # A change of loudness by this share counts in full, and a larger one no more.
MOST_LAG = round(0.25 / FRAME_HOP_S)  # Encoders delay sound.
HASHED_STEP = round(0.3 / FRAME_HOP_S)
PART = round(6 / FRAME_HOP_S)
SAME_SOUND = 0.6  # A correlation.
AGREEING_SHARE = 0.9  # Of the sound's parts. Videos that only share an opening or an ending are not copies.


@dataclass(frozen=True)
class Signals:
    looks: NDArray[np.float32] | None  # (clips, 3)
    levels: NDArray[np.float32] | None  # (frames,): the logarithm of the loudness.

    @classmethod
    def of(cls, visual: pa.Table | None, loudness_sone: NDArray[np.float32] | None) -> Self:
        """Silence and a steady tone tell nothing, and give no `levels`."""
        looks = None if visual is None else np.column_stack([visual[name].to_numpy() for name in LOOK])
        levels = None if loudness_sone is None else np.log(loudness_sone + SILENT_SONE)
        return cls(looks, levels if levels is not None and any(map(_is_lively, _parts(_swells(levels)))) else None)

    def fingerprint(self) -> str:
        """64 bits of the pictures' changes, a dash, and 64 of the sound's. Most of them are the same in a copy."""
        of_pictures = of_sound = ""
        if self.looks is not None:
            steps = np.diff(self.looks, axis=0)
            of_pictures = _hashed((steps / (np.linalg.norm(steps, axis=1, keepdims=True) + LEAST_STEP)).ravel())
        if self.levels is not None:
            steps = np.diff(uniform_filter1d(self.levels, 2 * HASHED_STEP)[::HASHED_STEP])
            of_sound = _hashed((steps / CLEAR_SWELL / 4).clip(-1, 1))
        return f"{of_pictures}-{of_sound}"

    def is_copy_of(self, other: Self) -> bool:
        """Both are taken to start together."""
        if self.levels is not None and other.levels is not None:
            if not _sound_alike(_swells(self.levels), _swells(other.levels)):
                return False
            if self.looks is None or other.looks is None:
                return self.looks is other.looks
            # Many videos are set to one piece of music.
            return _look_alike(self.looks, other.looks, NEAR_LOOK) or _vary_alike(self.looks, other.looks)
        if self.looks is None or other.looks is None:
            return False
        return _look_alike(self.looks, other.looks, SAME_LOOK) and _vary_alike(self.looks, other.looks)


def _hashed(values: NDArray) -> str:
    """The signs of random projections (Charikar, 2002). NumPy will never change this generator's numbers."""
    directions = np.random.RandomState(0).standard_normal((len(values), 64))
    return np.packbits(values @ directions > 0).tobytes().hex()


def _swells(levels: NDArray) -> NDArray:
    """From -1 to 1: the loudness against that of the half second around."""
    return ((uniform_filter1d(levels, 4) - uniform_filter1d(levels, 30)) / CLEAR_SWELL).clip(-1, 1)


def _parts(swells: NDArray) -> list[NDArray]:
    return np.array_split(swells, max(len(swells) // PART, 1))


def _is_lively(swells: NDArray) -> bool:
    return bool((np.abs(swells) > 0.5).mean() > 0.25)


def _sound_alike(one: NDArray, other: NDArray) -> bool:
    count = min(len(one), len(other))
    one, padded = one[:count], np.pad(other[:count], MOST_LAG)
    other = max((padded[lag : lag + count] for lag in range(2 * MOST_LAG + 1)), key=one.dot)
    pairs = [(a, b) for a, b in zip(_parts(one), _parts(other), strict=True) if _is_lively(a) or _is_lively(b)]
    agreeing = sum(a @ b > SAME_SOUND * np.sqrt((a @ a) * (b @ b)) for a, b in pairs)
    return bool(pairs) and agreeing >= AGREEING_SHARE * len(pairs)


def _look_alike(one: NDArray, other: NDArray, within: float) -> bool:
    """In most clips: at another frame rate, some are sampled on the other side of a cut."""
    count = min(len(one), len(other))
    return bool((np.abs(one[:count] - other[:count]).max(axis=1) <= within).mean() >= 2 / 3)


def _vary_alike(one: NDArray, other: NDArray) -> bool:
    """Whether the steps from clip to clip are the same, for the most part."""
    count = min(len(one), len(other))
    steps, other_steps = np.diff(one[:count], axis=0), np.diff(other[:count], axis=0)
    sizes, errors = (np.linalg.norm(each, axis=1) for each in (steps, steps - other_steps))
    clear = sizes > LEAST_STEP
    closeness = sizes[clear] / np.maximum(errors[clear], LEAST_STEP / 2)
    agreeing = closeness[closeness > LEAST_CLOSENESS]
    return bool(len(agreeing) >= 0.6 * len(closeness) and np.log(agreeing).sum() >= np.log(LEAST_EVIDENCE))
