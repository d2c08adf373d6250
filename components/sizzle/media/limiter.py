"""Turning peaks down smoothly, where clipping would distort them."""

import numpy as np
from numpy.typing import NDArray

from sizzle.timeline import SAMPLE_RATE_HZ

LIMITER_S = 0.02  # How long the limiter takes to close and to open.


def limited_gains(peaks: NDArray[np.float32], gain: float, ceiling: float) -> NDArray[np.float32]:
    """The least gain that is allowed nearby, smoothed over no wider a stretch, and so never more than is allowed."""
    from scipy.ndimage import minimum_filter1d, uniform_filter1d  # Slow to import, and most files never need it.

    reach = round(LIMITER_S * SAMPLE_RATE_HZ / 2)
    gains = minimum_filter1d(np.minimum(gain, ceiling / peaks), 4 * reach + 1)
    return uniform_filter1d(uniform_filter1d(gains, 2 * reach + 1), 2 * reach + 1)


def within_full_scale(samples: NDArray[np.float32], tolerated: float = 1.0) -> NDArray[np.float32]:
    """(samples, channels), unchanged unless a peak is over `tolerated`."""
    if max(samples.max(initial=0), -samples.min(initial=0)) <= tolerated:
        return samples
    return samples * limited_gains(np.abs(samples).max(axis=1) + np.float32(1e-9), 1.0, 0.98)[:, None]
