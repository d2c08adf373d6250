"""X-CLIP B/32 (Ni et al., 2022), trained on Kinetics-400: one embedding from eight frames of a clip."""

from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from sizzle.encoders.encoder import Encoder, Network, Prepared, differ_from_previous
from sizzle.encoders.networks import loader
from sizzle.encoders.text_side import LookUp, TextSide, Tokenize
from sizzle.encoders.weights import Weights
from sizzle.media.sampling import Sampling

if TYPE_CHECKING:
    from torch import nn

    from sizzle.media.windows import Window

FRAMES = 8
SIZE = 224
WEIGHTS = Weights(
    "xclip",
    ("model.safetensors", "config.json", "tokenizer.json"),
    "abf286e8cdd0612761c3e42d3a55eca998382dfa67a04a0f3fdcdfa4f150cdbb",
    repo="microsoft/xclip-base-patch32",
    revision="a2e27a78a2b5d802e894b8a1ef14f3a8ce490963",
    advice="Or choose --visual-encoder resnet18.",
)


def _prepare(window: "Window") -> Prepared:
    """A picture that stays on screen is kept once, and a still clip shares the item of the clip before."""
    assert window.pictures
    is_new_picture = differ_from_previous(window.pictures.distinct)
    shown = (is_new_picture.cumsum() - 1)[window.pictures.shown]
    is_new_clip = differ_from_previous(shown)
    pictures = window.pictures.distinct[is_new_picture]
    return {"pictures": pictures, "shown": shown[is_new_clip], "item_of_clip": is_new_clip.cumsum() - 1}


def _clips(prepared: Prepared) -> NDArray:
    """Where no picture is shown twice, none is copied."""
    pictures, shown = prepared["pictures"], prepared["shown"]
    return pictures.reshape(-1, FRAMES, *pictures.shape[1:]) if len(pictures) == shown.size else pictures[shown]


def _forward(network: Network, clips: NDArray) -> list[NDArray]:
    """`clips` is (clips, 8, 224, 224, 3). In a single clip, as on a CPU, a repeated picture is computed once."""
    if len(clips) > 1:
        return network(clips)
    is_new = differ_from_previous(clips[0])
    return network(clips[0, is_new], is_new.cumsum(dtype=np.int64) - 1)


def _tokenizer(file: Path) -> Tokenize:
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(str(file))
    tokenizer.enable_truncation(77)
    return lambda text: tokenizer.encode(text).ids


def _load_text_tower(folder: Path, _: LookUp) -> "nn.Module":
    from sizzle.encoders.networks.xclip import TextTower

    return TextTower(folder / WEIGHTS.files[0])


ENCODER = Encoder(
    weights=WEIGHTS,
    load=loader("xclip:VideoTower", WEIGHTS),
    example=lambda: (np.zeros((3, SIZE, SIZE, 3), np.uint8), np.arange(FRAMES) % 3),
    sampling=lambda _: Sampling(FRAMES, SIZE, SIZE),
    prepare=_prepare,
    items=_clips,
    forward=_forward,
    pool=lambda outputs, prepared: {"embedding": outputs[0][prepared["item_of_clip"]]},
    gpu_batch=80,
    tensor_prefixes=("vision_model.", "visual_projection.", "mit."),
    load_int8=loader("xclip:in_eight_bits", WEIGHTS),
    embed_texts=TextSide(
        weights=WEIGHTS,
        tokenizer_file="tokenizer.json",
        tokenizer=_tokenizer,
        load=_load_text_tower,
        even_odds=0.065,
        spread=0.012,
        present_at=0.093,
    ),
)
