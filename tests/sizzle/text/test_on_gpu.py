"""When speech is transcribed on a GPU, and when the CPU takes over."""

import ctranslate2
import numpy as np
import pyarrow as pa
import pytest

from sizzle.media.sound import Sound
from sizzle.text.faster_whisper_internals import Whisper
from sizzle.text.networks import converted_whisper
from sizzle.text.on_gpu import CheckedWordFinder

SOUND = Sound(np.ones(16), 16_000)
LINE = "And the green ball is the winner"


class Finder:
    """It hears `line` in the known sound. In each later one it hears its name, until it has done so `times`."""

    def __init__(self, name, line=LINE, times=9):
        self._answers = iter([line, *[name] * times])

    def find(self, *_):
        if (answer := next(self._answers, None)) is None:
            raise RuntimeError("CUDA failed with error out of memory")
        return pa.table({"word": answer.split()})


@pytest.mark.parametrize(
    ("on_gpu", "used"),
    [
        (Finder("gpu"), "gpu gpu gpu"),
        (Finder("gpu", "and the green ball is a winner"), "gpu gpu gpu"),
        (Finder("gpu", "you you you you"), "cpu cpu cpu"),
        (Finder("gpu", times=1), "gpu cpu cpu"),
    ],
)
def test_the_gpu_is_used_while_it_hears_rightly_and_no_window_is_lost(on_gpu, used):
    finder = CheckedWordFinder(on_gpu, Finder("cpu"))
    assert [finder.find(SOUND, 0, 1, [])["word"][0].as_py() for _ in range(3)] == used.split()


@pytest.mark.skipif(ctranslate2.get_cuda_device_count() > 0, reason="this machine has a GPU")
def test_without_a_gpu_ctranslate2_raises_what_makes_the_cpu_take_over():
    with pytest.raises((RuntimeError, ValueError), match="CUDA"):
        Whisper(converted_whisper("base"), 1, "cuda")
