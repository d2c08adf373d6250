"""A few bundled lines of synthetic speech, for the demo and for checking that an encoder hears speech."""

from pathlib import Path

import av
import numpy as np
from numpy.typing import NDArray

from sizzle.timeline import SAMPLE_RATE_HZ

SPEECH = Path(__file__).parent / "speech"


def spoken(line: str, sample_rate_hz: int = SAMPLE_RATE_HZ) -> NDArray[np.float32]:
    with av.open(SPEECH / f"{line}.opus") as container:
        resampler = av.AudioResampler("flt", "mono", sample_rate_hz)
        frames = [each for frame in container.decode(audio=0) for each in resampler.resample(frame)]
    return np.concatenate([frame.to_ndarray()[0] for frame in frames])
