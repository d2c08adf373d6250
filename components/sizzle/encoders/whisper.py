"""The encoder of Whisper tiny (Radford et al., 2023), which hears a whole window, averaged over each clip."""

from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from sizzle.encoders.encoder import Columns, Encoder, Prepared
from sizzle.encoders.networks import loader
from sizzle.encoders.weights import Weights
from sizzle.timeline import MAX_WINDOW_S, SPEECH_RATE_HZ

if TYPE_CHECKING:
    from sizzle.media.windows import Window

SAMPLES = round(MAX_WINDOW_S * SPEECH_RATE_HZ)
STATE_S = 0.02
WEIGHTS = Weights(
    "whisper",
    ("model.safetensors",),
    "7ebd0e69e78190ffe1438491fa05cc1f5c1aa3a4c4db3bc1723adbb551ea2395",
    repo="openai/whisper-tiny",
    revision="169d4a4341b33bc18d8881c4b69c2e104e1cc0af",
    advice="Or choose --audio-encoder panns.",
)


def _prepare(window: "Window") -> Prepared:
    assert window.sound
    heard = window.sound.resampled(SPEECH_RATE_HZ).between(window.start_s, window.end_s)[:SAMPLES]
    edges = np.round((window.edges_s - window.start_s) / STATE_S).astype(int)
    return {"items": np.pad(heard, (0, SAMPLES - len(heard)))[None], "edges": edges}


def _pool(outputs: list[NDArray], prepared: Prepared) -> Columns:
    states = outputs[0][0]
    means = [states[first : max(stop, first + 1)].mean(axis=0) for first, stop in pairwise(prepared["edges"])]
    return {"embedding": np.stack(means)}


ENCODER = Encoder(
    weights=WEIGHTS,
    load=loader("whisper:WhisperEncoder", WEIGHTS),
    example=lambda: (np.zeros((1, SAMPLES), np.float32),),
    prepare=_prepare,
    pool=_pool,
    gpu_batch=16,
    tensor_prefixes=("model.encoder.",),
    load_int8=loader("whisper:in_eight_bits", WEIGHTS),
)
