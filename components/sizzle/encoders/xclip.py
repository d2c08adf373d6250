"""X-CLIP B/32 (Ni et al., 2022), trained on Kinetics-400: one embedding from eight frames of a clip."""

from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from sizzle.cache import cached_folder, digest
from sizzle.encoders.encoder import Encoder, Network, Prepared
from sizzle.encoders.networks import loader
from sizzle.encoders.weights import Weights
from sizzle.media.sampling import Sampling

if TYPE_CHECKING:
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


def _changes(arrays: NDArray) -> NDArray[np.bool_]:
    """Which of `arrays` differ from the one before. The first does."""
    return np.array([True, *(not np.array_equal(before, after) for before, after in pairwise(arrays))])


def _prepare(window: "Window") -> Prepared:
    """A picture that stays on screen is kept once, and a still clip shares the item of the clip before."""
    assert window.pictures
    is_new_picture = _changes(window.pictures.distinct)
    shown = (is_new_picture.cumsum() - 1)[window.pictures.shown]
    is_new_clip = _changes(shown)
    pictures = window.pictures.distinct[is_new_picture]
    return {"pictures": pictures, "shown": shown[is_new_clip], "item_of_clip": is_new_clip.cumsum() - 1}


def _forward(network: Network, clips: NDArray) -> list[NDArray]:
    """`clips` is (clips, 8, 224, 224, 3). In a single clip, as on a CPU, a repeated picture is computed once."""
    if len(clips) > 1:
        return network(clips)
    is_new = _changes(clips[0])
    return network(clips[0, is_new], is_new.cumsum(dtype=np.int64) - 1)


def prompt_embeddings(prompts: Sequence[str]) -> NDArray[np.float32]:
    """(prompts, 512), of unit length."""

    def build(folder: Path) -> None:
        from tokenizers import Tokenizer

        from sizzle.encoders.networks.xclip import embed_texts

        weights = WEIGHTS.pull()
        tokenizer = Tokenizer.from_file(str(weights / "tokenizer.json"))
        tokenizer.enable_truncation(77)
        embeddings = embed_texts(weights / WEIGHTS.files[0], [tokenizer.encode(prompt).ids for prompt in prompts])
        np.save(folder / "prompts.npy", embeddings / np.linalg.norm(embeddings, axis=1, keepdims=True))

    return np.load(cached_folder(f"prompts-{digest(WEIGHTS.fingerprint(), prompts)}", build) / "prompts.npy")


ENCODER = Encoder(
    weights=WEIGHTS,
    load=loader("xclip:VideoTower", WEIGHTS),
    example=lambda: (np.zeros((3, SIZE, SIZE, 3), np.uint8), np.arange(FRAMES) % 3),
    sampling=lambda _: Sampling(FRAMES, SIZE, SIZE),
    prepare=_prepare,
    items=lambda prepared: prepared["pictures"][prepared["shown"]],
    forward=_forward,
    pool=lambda outputs, prepared: {"embedding": outputs[0][prepared["item_of_clip"]]},
    gpu_batch=80,
    load_int8=loader("xclip:in_eight_bits", WEIGHTS),
)
