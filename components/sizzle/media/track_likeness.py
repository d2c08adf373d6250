"""How one audio track is related to another, judged by their sound."""

from enum import Enum, auto

import numpy as np
from numpy.typing import NDArray

from sizzle.media.channels import Samples

RATE_HZ = 8000
MAX_DELAY_S = 0.5
MIN_PEAK = 12.0  # Standard deviations of the cross-correlation. Unrelated sounds reach about 5.
_FRAME = 512
_BINS = slice(12, 236)  # About 200 to 3,700 Hz, which downmixes and codecs leave alone.
_PATCH = 8  # Frames and bins: 0.26 s by 125 Hz.
HEARD_GAIN = 0.3  # At a lower gain, one track's sound has only leaked into the other's microphone.
LIKE_GAIN = 0.45  # Two versions of a programme hold what they share at about one level.
Patches = NDArray[np.float64]  # (times, bands)


class Relation(Enum):
    REDUNDANT = auto()  # A copy, a part of the mix, or another version of it such as a dub.
    FULLER = auto()  # A mix that holds all of the other, and more.
    SEPARATE = auto()  # Another source, such as a microphone beside a game.


def relation(main: Samples, other: Samples) -> Relation:
    """What `other` is to `main`. Both are mono at RATE_HZ, and of one length."""
    if len(main) < _FRAME * _PATCH:
        return Relation.REDUNDANT
    aligned = _aligned(main, other)
    ours, theirs = _spectra(main), _spectra(other if aligned is None else aligned)
    our_power, their_power = _patches(np.abs(ours) ** 2), _patches(np.abs(theirs) ** 2)
    if aligned is not None:
        shared = _patches((ours * theirs.conj()).real)
        both = _is_audible(our_power) & _is_audible(their_power)
        same, alike = (both & (shared > least * np.sqrt(our_power * their_power)) for least in (0.9, 0.7))
        # Sound that came through a room is often alike, but seldom the same.
        is_version = same.sum() > max(0.02 * both.sum(), 0.15 * alike.sum())
        # How loud `other` is in `main`.
        gain = np.median(shared[same] / their_power[same]) if is_version else shared.sum() / their_power.sum()
        their_power_there = gain**2 * their_power
        adds, lacks = _stands_out(their_power_there, our_power), _stands_out(our_power, their_power_there)
        if not adds and (gain >= HEARD_GAIN or (is_version and not lacks)):
            return Relation.REDUNDANT
        if is_version and not lacks:
            return Relation.FULLER if gain <= 1 / LIKE_GAIN else Relation.SEPARATE
        if is_version and LIKE_GAIN <= gain <= 1 / LIKE_GAIN:  # The same music and effects, under other words.
            return Relation.REDUNDANT
    return Relation.REDUNDANT if _pause_together(our_power, their_power) else Relation.SEPARATE


def _aligned(main: Samples, other: Samples) -> Samples | None:
    """`other` with the timing and polarity of `main`, or None if they share no sound. This is GCC-PHAT."""
    reach = round(MAX_DELAY_S * RATE_HZ)
    size = 1 << (len(main) + reach).bit_length()
    cross = np.fft.rfft(main, size) * np.fft.rfft(other, size).conj()
    cross /= np.abs(cross) + 0.1 * np.median(np.abs(cross)) + 1e-20
    likeness = np.roll(np.fft.irfft(cross), reach)[: 2 * reach]
    best = int(np.abs(likeness).argmax())
    if abs(likeness[best]) <= MIN_PEAK * likeness.std():
        return None
    return np.roll(other, best - reach) * np.sign(likeness[best])


def _spectra(samples: Samples) -> NDArray[np.complex128]:
    frames = np.lib.stride_tricks.sliding_window_view(samples, _FRAME)[:: _FRAME // 2]
    return np.fft.rfft(frames * np.hanning(_FRAME).astype(np.float32))[:, _BINS]


def _patches(values: NDArray) -> Patches:
    times = len(values) // _PATCH
    return values[: times * _PATCH].reshape(times, _PATCH, -1, _PATCH).sum(axis=(1, 3), dtype=np.float64)


def _is_audible(power: NDArray[np.float64]) -> NDArray[np.bool_]:
    return power > 1e-5 * power.max()


def _stands_out(power: Patches, other_power: Patches) -> bool:
    """Whether, at more than a few times, much of a sound is far louder than the other has it."""
    totals = power.sum(axis=1)
    is_own = np.where(power > 4 * other_power, power, 0).sum(axis=1) > 0.4 * totals
    heard = totals > 1e-3 * totals.max()
    return bool((is_own & heard).sum() > max(2, 0.02 * heard.sum()))


def _pause_together(power: Patches, other_power: Patches) -> bool:
    """As speech and its translation do, and as a game and its player, or two people in talk, do not."""
    ours, theirs = (each > 0.02 * np.quantile(each, 0.95) for each in (power.sum(axis=1), other_power.sum(axis=1)))
    turns = min(np.count_nonzero(np.diff(each)) for each in (ours, theirs))
    return bool(turns >= 5 and np.corrcoef(ours, theirs)[0, 1] > 0.65)
