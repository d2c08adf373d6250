"""Writing an audio summary."""

from collections.abc import Iterable
from pathlib import Path

import av
import numpy as np
from numpy.typing import NDArray

from sizzle.timeline import SAMPLE_RATE_HZ

BIT_RATE = 96_000


def write_mp3(path: Path, pieces: Iterable[NDArray[np.float32]]) -> None:
    """Mono MP3, whose header lets players trim the codec's padding. Every browser and audio library reads it."""
    with path.open("w+b") as file, av.open(file, "w", format="mp3") as container:
        stream = container.add_stream("libmp3lame", SAMPLE_RATE_HZ, {"compression_level": "7"}, layout="mono")
        stream.bit_rate = BIT_RATE
        written = 0
        for piece in filter(len, pieces):
            frame = av.AudioFrame.from_ndarray(piece.clip(-1, 1)[None], format="fltp", layout="mono")
            frame.sample_rate, frame.pts = SAMPLE_RATE_HZ, written
            container.mux(stream.encode(frame))
            written += len(piece)
        container.mux(stream.encode(None))
