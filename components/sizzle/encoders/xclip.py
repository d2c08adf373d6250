"""X-CLIP B/32 (Ni et al., 2022), trained on Kinetics-400: one embedding from eight frames of a clip."""

from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from sizzle.cache import cached_folder, digest
from sizzle.encoders.encoder import Columns, Encoder, Network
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
    advice="Or choose --visual-encoder resnet18.",
)


def _load(folder: Path) -> "nn.Module":
    from sizzle.encoders.networks.xclip import VideoTower

    return VideoTower(folder / WEIGHTS.files[0])


def _load_int8(folder: Path) -> "nn.Module":
    from sizzle.encoders.networks.xclip import VideoTower, in_eight_bits

    return in_eight_bits(VideoTower(folder / WEIGHTS.files[0]))


def _embed(network: Network, window: "Window") -> Columns:
    """A picture that stays on screen goes through the network once, and a still clip repeats the one before."""
    assert window.pictures
    pictures = window.pictures.distinct
    is_new = [True, *(not np.array_equal(before, after) for before, after in pairwise(pictures))]
    first_alike = np.maximum.accumulate(np.arange(len(pictures)) * is_new)
    embeddings: list[NDArray] = []
    before = None
    for shown in first_alike[window.pictures.shown]:
        if before is None or (shown != before).any():
            used, slots = np.unique(shown, return_inverse=True)
            embedding = network(pictures[used], slots.astype(np.int64))[0]
        embeddings.append(embedding)
        before = shown
    return {"embedding": np.concatenate(embeddings)}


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
    WEIGHTS,
    _load,
    lambda: (np.zeros((3, SIZE, SIZE, 3), np.uint8), np.arange(FRAMES) % 3),
    _embed,
    lambda _: Sampling(FRAMES, SIZE, SIZE),
    _load_int8,
)
