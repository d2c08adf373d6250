"""SigLIP 2's picture and text towers."""

from collections.abc import Callable, Sequence
from pathlib import Path

import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from sizzle.encoders.networks import int8
from sizzle.encoders.networks.calibration import calibration_pictures
from sizzle.encoders.networks.transformer import Transformer

LAYERS = 12
PATCH, PATCHES = 16, 14
CALIBRATION_PICTURES = 6
_LINEAR_LAYERS = (*int8.ATTENDING, "self_attn.out_proj", "mlp.fc1", "mlp.fc2")
_READERS = {"layer_norm1": int8.ATTENDING, "layer_norm2": ("mlp.fc1",)}


class _Tower(Transformer):
    def norm(self, name: str, states: Tensor) -> Tensor:
        weight = self.tensor(f"{name}.weight")
        return functional.layer_norm(states, [len(weight)], weight, self.tensor(f"{name}.bias"), eps=1e-6)

    def feed_forward(self, name: str, normed: Tensor) -> Tensor:
        return self.linear(f"{name}.fc2", functional.gelu(self.linear(f"{name}.fc1", normed), approximate="tanh"))

    def layers(self, names: Sequence[str], states: Tensor) -> Tensor:
        for layer in names:
            normed = self.norm(f"{layer}.layer_norm1", states)
            states = states + self.attention(f"{layer}.self_attn", normed, normed)
            states = states + self.feed_forward(f"{layer}.mlp", self.norm(f"{layer}.layer_norm2", states))
        return states

    def round_layers(self, blocks: Sequence[str], calibrate: Callable[[], object]) -> None:
        names = [f"{block}.{name}" for block in blocks for name in _LINEAR_LAYERS]
        int8.round_transformer(self, names, blocks, _READERS, calibrate)


class PictureTower(_Tower):
    BLOCKS = tuple(f"vision_model.encoder.layers.{index}" for index in range(LAYERS))

    def __init__(self, path: Path) -> None:
        super().__init__(path, "vision_model.")
        # The patches' convolution, as a matrix that takes rows of pixels.
        kernel = self.tensor("vision_model.embeddings.patch_embedding.weight").permute(0, 2, 3, 1)
        self.register_buffer("patches/weight", kernel.flatten(1).contiguous())
        self.register_buffer("patches/bias", self.tensor("vision_model.embeddings.patch_embedding.bias"))
        for kind in ("weight", "bias"):  # The head keeps its three projections in one tensor.
            for part, tensor in zip(
                "qkv", self.tensor(f"vision_model.head.attention.in_proj_{kind}").chunk(3), strict=True
            ):
                self.register_buffer(f"vision_model/head/attention/{part}_proj/{kind}", tensor.clone())

    def forward(self, pictures: Tensor) -> tuple[Tensor]:
        """(pictures, 224, 224, 3) bytes to (pictures, 768)."""
        patches = pictures.reshape(-1, PATCHES, PATCH, PATCHES, PATCH * 3).transpose(2, 3)
        tokens = self.linear("patches", patches.reshape(-1, PATCHES**2, PATCH * PATCH * 3).float() / 127.5 - 1)
        states = self.layers(self.BLOCKS, tokens + self.tensor("vision_model.embeddings.position_embedding.weight"))
        states = self.norm("vision_model.post_layernorm", states)
        probe = self.tensor("vision_model.head.probe") + torch.zeros_like(states[:, :1])
        pooled = self.attention("vision_model.head.attention", probe, states)
        pooled = pooled + self.feed_forward("vision_model.head.mlp", self.norm("vision_model.head.layernorm", pooled))
        return (pooled[:, 0],)


def in_eight_bits(path: Path) -> PictureTower:
    tower = PictureTower(path)
    tower.round_layers(tower.BLOCKS, lambda: tower(torch.tensor(calibration_pictures(CALIBRATION_PICTURES))))
    return tower


class TextTower(_Tower):
    """It takes the vectors of a text's tokens, so that it need not hold those of all 256,000."""

    BLOCKS = tuple(f"text_model.encoder.layers.{index}" for index in range(LAYERS))

    def __init__(self, path: Path) -> None:
        parts = ("embeddings.position_embedding", "encoder", "final_layer_norm", "head")
        super().__init__(path, *(f"text_model.{part}." for part in parts))

    def forward(self, tokens: Tensor) -> tuple[Tensor]:
        """(texts, 64, 768) to (texts, 768)."""
        states = self.layers(self.BLOCKS, tokens + self.tensor("text_model.embeddings.position_embedding.weight"))
        return (self.linear("text_model.head", self.norm("text_model.final_layer_norm", states[:, -1])),)

    def in_eight_bits(self, calibration: NDArray) -> "TextTower":
        self.round_layers(self.BLOCKS, lambda: self(torch.tensor(calibration)))
        return self
