"""The first paper's visual encoder: a 3D ResNet-34 trained on Kinetics (Hara et al., 2018)."""

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from sizzle.encoders.encoder import Columns, Encoder, Prepared
from sizzle.encoders.networks import loader
from sizzle.encoders.weights import Weights
from sizzle.media.sampling import Sampling

if TYPE_CHECKING:
    from sizzle.media.windows import Window

FRAME_RATE = 30
STACK_FRAMES = 16  # The paper calls such a stack a window.
SIZE = 112
WEIGHTS = Weights(
    "r3d34",
    ("resnet-34-kinetics.pth",),
    advice="It is linked from the repository kenshohara/video-classification-3d-cnn-pytorch. "
    "Or choose --visual-encoder siglip2.",
)


def membership(frames: int, clips: int, frames_per_clip: int) -> NDArray[np.bool_]:
    """(clips, stacks): a stack belongs to each clip that holds half of it. A shorter clip takes its nearest stack."""
    stack_starts, clip_starts = np.arange(0, frames, STACK_FRAMES), np.arange(clips)[:, None] * frames_per_clip
    ends = np.minimum(np.minimum(stack_starts + STACK_FRAMES, clip_starts + frames_per_clip), frames)
    overlap = ends - np.maximum(stack_starts, clip_starts)
    return overlap >= np.minimum(overlap.max(axis=1, keepdims=True), STACK_FRAMES // 2)


def _prepare(window: "Window") -> Prepared:
    assert window.pictures
    shown = window.pictures.shown
    frames = min(max(round((window.end_s - window.start_s) * FRAME_RATE), 1), shown.size)
    belongs = membership(frames, *shown.shape)
    used = np.flatnonzero(belongs.any(axis=0))
    stacks = shown.ravel()[np.minimum(used[:, None] * STACK_FRAMES + np.arange(STACK_FRAMES), frames - 1)]
    return {"pictures": window.pictures.distinct, "stacks": stacks, "belongs": belongs[:, used]}


def _pool(outputs: list[NDArray], prepared: Prepared) -> Columns:
    belongs = prepared["belongs"]
    return {"embedding": belongs @ outputs[0] / belongs.sum(axis=1, keepdims=True)}


ENCODER = Encoder(
    weights=WEIGHTS,
    load=loader("resnets:ResNet3d34", WEIGHTS),
    example=lambda: (np.zeros((1, STACK_FRAMES, SIZE, SIZE, 3), np.uint8),),
    sampling=lambda clip_s: Sampling(round(clip_s * FRAME_RATE), SIZE, SIZE),
    prepare=_prepare,
    items=lambda prepared: prepared["pictures"][prepared["stacks"]],
    pool=_pool,
)
