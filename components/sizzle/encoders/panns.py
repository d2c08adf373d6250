"""PANN Cnn14 (Kong et al., 2020): an embedding and the 527 AudioSet tags of each clip."""

import itertools
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from sizzle.encoders.encoder import Columns, Encoder, Prepared
from sizzle.encoders.hearing import SAMPLE_RATE_HZ, check_hearing
from sizzle.encoders.networks import loader
from sizzle.encoders.weights import Weights

if TYPE_CHECKING:
    from sizzle.media.windows import Window

MIN_SAMPLES = 9920  # The shortest input that survives the five poolings.
# Columns of `tags`, by AudioSet's numbering.
TAGS = {
    "screaming": 14,
    "laughter": 16,
    "clapping": 63,
    "cheering": 66,
    "applause": 67,
    "explosion": 426,
    "gunshot": 427,
}
WEIGHTS = Weights(
    "panns",
    ("Cnn14_mAP=0.431.pth",),
    "0dc499e40e9761ef5ea061ffc77697697f277f6a960894903df3ada000e34b31",
    url="https://zenodo.org/record/3987831/files/Cnn14_mAP%3D0.431.pth?download=1",
    advice="Or choose --audio-encoder whisper, which needs only the model hub.",
)


def _prepare(window: "Window") -> Prepared:
    """The clips' samples end to end, since the last clip may be shorter than the others."""
    assert window.sound
    sound = window.sound.resampled(SAMPLE_RATE_HZ)
    clips = [sound.between(*edges_s) for edges_s in itertools.pairwise(window.edges_s)]
    clips = [np.pad(clip, (0, max(MIN_SAMPLES - len(clip), 0))) for clip in clips]
    return {"samples": np.concatenate(clips), "ends": np.cumsum([len(clip) for clip in clips])}


def _pool(outputs: list[NDArray], _: Prepared) -> Columns:
    return {"embedding": outputs[0], "tags": outputs[1]}


ENCODER = Encoder(
    weights=WEIGHTS,
    load=loader("cnn14:Cnn14", WEIGHTS),
    example=lambda: (np.zeros((2, SAMPLE_RATE_HZ), np.float32),),
    prepare=_prepare,
    items=lambda prepared: np.split(prepared["samples"], prepared["ends"][:-1]),
    pool=_pool,
    cpu_batch=32,
    check=check_hearing,
)
