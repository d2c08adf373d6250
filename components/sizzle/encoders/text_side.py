"""Embedding texts in the space of an encoder's pictures. Once prepared, this loads in a moment and needs no torch."""

import logging
import shutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from sizzle.cache import cached_folder, digest
from sizzle.encoders.graphs import export_graph, onnx_network
from sizzle.encoders.weights import Weights

if TYPE_CHECKING:
    from torch import nn

log = logging.getLogger(__name__)
VERSION = 1  # Raise it when a text tower's code changes, so that cached graphs are made again.
_GRAPH, _TOKEN_VECTORS = "model.onnx", "token_vectors.npy"
Tokenize = Callable[[str], list[int]]
LookUp = Callable[[str], NDArray[np.float32]]  # From a text to its tokens' vectors, (1, tokens, width).


def everyday_descriptions() -> list[str]:
    """Model-written sentences about what videos commonly show."""
    return files(__package__).joinpath("descriptions.txt").read_text("utf-8").splitlines()


@dataclass(frozen=True, kw_only=True)
class TextSide:
    weights: Weights
    tokenizer_file: str
    tokenizer: Callable[[Path], Tokenize]
    load: Callable[[Path, LookUp], "nn.Module"]  # The tower, which takes tokens' vectors. Only this may import torch.
    token_tensor: str = "text_model.embeddings.token_embedding.weight"
    token_dtype: type[np.floating] = np.float32
    # These turn a search's similarities into scores: the one that scores 0.5, and the step from there to about 0.7.
    even_odds: float
    spread: float
    present_at: (
        float  # The margin over everyday descriptions from which a topic is in a picture; see topics/pictures.py.
    )

    def __call__(self, texts: Sequence[str], *, remember: bool = False) -> NDArray[np.float32]:
        """(texts, size), of unit length. With `remember`, the result for this list is kept in the machine's cache."""
        if remember:
            name = f"prompts-{digest(self.weights.fingerprint(), VERSION, texts)}"
            folder = cached_folder(name, lambda draft: np.save(draft / "prompts.npy", self(texts)))
            return np.load(folder / "prompts.npy")
        # One at a time, since eight-bit layers scale a batch by its largest value.
        embeddings = np.concatenate(list(map(_embedder(self, self.prepare()), texts)))
        return embeddings / np.linalg.norm(embeddings, axis=1, keepdims=True)

    def everyday(self) -> NDArray[np.float32]:
        """The embeddings of `everyday_descriptions`."""
        return self(everyday_descriptions(), remember=True)

    def prepare(self) -> Path:
        name = f"{self.weights.name}-text-{digest(self.weights.fingerprint(), VERSION)}"
        return cached_folder(name, self._convert)

    def _convert(self, folder: Path) -> None:
        from safetensors import safe_open

        weights = self.weights.pull()
        log.info("Preparing the %s network for texts. This is done once.", self.weights.name)
        shutil.copyfile(weights / self.tokenizer_file, folder / self.tokenizer_file)
        with safe_open(weights / self.weights.files[0], "np") as file:
            np.save(folder / _TOKEN_VECTORS, file.get_tensor(self.token_tensor).astype(self.token_dtype))
        look_up = self.look_up(folder)
        export_graph(self.load(weights, look_up), (look_up("an example"),), folder / _GRAPH)

    def look_up(self, folder: Path) -> LookUp:
        """The table of all tokens' vectors is mapped, so only the rows that a text needs are ever read."""
        tokenize, table = self.tokenizer(folder / self.tokenizer_file), np.load(folder / _TOKEN_VECTORS, mmap_mode="r")
        return lambda text: table[tokenize(text)].astype(np.float32)[None]


@cache
def _embedder(side: TextSide, folder: Path) -> Callable[[str], NDArray[np.float32]]:
    look_up, network = side.look_up(folder), onnx_network(folder / _GRAPH, threads=1)
    return lambda text: network(look_up(text))[0]
