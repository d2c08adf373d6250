import numpy as np
import pyarrow as pa
import pytest

from sizzle.lake.schemas import TIMED_WORDS
from sizzle.perceptual.features import LOUDNESS, ROUGHNESS, TEAGER


@pytest.fixture(scope="session")
def words_of():
    def make(timed, **features):
        """From (written, start_s, end_s) of each word, and any feature columns."""
        rows = [
            {"word": written.strip(" .,"), "written": written, "start_s": start, "end_s": end, "origin": "subtitles"}
            | {name: values[index] for name, values in features.items()}
            for index, (written, start, end) in enumerate(timed)
        ]
        return pa.Table.from_pylist(rows, TIMED_WORDS)

    return make


@pytest.fixture(scope="session")
def perceptual_of():
    def make(sone):
        """Features of a sound with this loudness in each frame."""
        perceptual = np.zeros((len(sone), 27), np.float32)
        perceptual[:, LOUDNESS] = sone
        perceptual[:, TEAGER] = 1e-4 * (np.asarray(sone)[:, None] / 20) ** 3
        perceptual[:, ROUGHNESS] = 0.5 * (np.asarray(sone) > 0)
        return perceptual

    return make
