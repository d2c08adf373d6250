"""DETR with a ResNet-50 (Carion et al., 2020), on the tensors of the hub's checkpoint."""

from pathlib import Path

import torch
from torch import Tensor
from torch.nn import functional

from sizzle.encoders.networks.resnets import IMAGENET_MEAN, IMAGENET_STD
from sizzle.encoders.networks.transformer import Transformer

_BACKBONE = "model.backbone.conv_encoder.model"
_BLOCKS = (3, 4, 6, 3)  # In each of the backbone's stages.
_LAYERS, _HEADS, _WIDTH = 6, 8, 256


class Detr(Transformer):
    def __init__(self, path: Path) -> None:
        super().__init__(path, "")

    def forward(self, pixels: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """From (height, width, 3) bytes, 100 objects' class probabilities, boxes, and attention over the picture.

        These are (100, 92), (100, 4) and (100, rows, columns). A box is its centre's x and y, its width and its height,
        as shares of the picture's.
        """
        maps = self._backbone(((pixels.float() - IMAGENET_MEAN) / IMAGENET_STD)[None].permute(0, 3, 1, 2))
        kernels, bias = (self.tensor(f"model.input_projection.{each}") for each in ("weight", "bias"))
        maps = functional.conv2d(maps, kernels, bias)
        seen, places = maps[0].flatten(1).T, _places(*maps.shape[2:])
        for layer in (f"model.encoder.layers.{index}" for index in range(_LAYERS)):
            seen = self._feed_forward(layer, self._attend(f"{layer}.self_attn", seen, places, seen, places)[0])
        queries = self.tensor("model.query_position_embeddings.weight")
        found = torch.zeros_like(queries)
        for layer in (f"model.decoder.layers.{index}" for index in range(_LAYERS)):
            found, _ = self._attend(f"{layer}.self_attn", found, queries, found, queries)
            found, attention = self._attend(f"{layer}.encoder_attn", found, queries, seen, places)
            found = self._feed_forward(layer, found)
        found = self.norm("model.decoder.layernorm", found)
        hidden = self.linear("bbox_predictor.layers.1", self.linear("bbox_predictor.layers.0", found).relu()).relu()
        boxes = self.linear("bbox_predictor.layers.2", hidden).sigmoid()
        return self.linear("class_labels_classifier", found).softmax(-1), boxes, attention.reshape(-1, *maps.shape[2:])

    def _backbone(self, maps: Tensor) -> Tensor:
        maps = functional.max_pool2d(self._convolved(_BACKBONE, "conv1", "bn1", maps, 2).relu(), 3, 2, 1)
        for stage, blocks in enumerate(_BLOCKS, 1):
            for index in range(blocks):
                block, stride = f"{_BACKBONE}.layer{stage}.{index}", 2 if stage > 1 and index == 0 else 1
                shortcut = maps if index else self._convolved(block, "downsample.0", "downsample.1", maps, stride)
                maps = self._convolved(block, "conv1", "bn1", maps).relu()
                maps = self._convolved(block, "conv2", "bn2", maps, stride).relu()
                maps = (self._convolved(block, "conv3", "bn3", maps) + shortcut).relu()
        return maps

    def _convolved(self, block: str, convolution: str, norm: str, maps: Tensor, stride: int = 1) -> Tensor:
        kernels = self.tensor(f"{block}.{convolution}.weight")
        mean, variance, weight, bias = (
            self.tensor(f"{block}.{norm}.{each}") for each in ("running_mean", "running_var", "weight", "bias")
        )
        maps = functional.conv2d(maps, kernels, None, stride, kernels.shape[-1] // 2)
        return functional.batch_norm(maps, mean, variance, weight, bias)

    def _attend(
        self, name: str, states: Tensor, places: Tensor, others: Tensor, other_places: Tensor
    ) -> tuple[Tensor, Tensor]:
        """The new states, and the heads' mean attention. Places are added to queries and keys, but not to values."""
        sources = {"q": states + places, "k": others + other_places, "v": others}
        queries, keys, values = (
            self.linear(f"{name}.{part}_proj", source).reshape(-1, _HEADS, _WIDTH // _HEADS).transpose(0, 1)
            for part, source in sources.items()
        )
        attention = (queries @ keys.transpose(1, 2) * (_WIDTH / _HEADS) ** -0.5).softmax(-1)
        mixed = self.linear(f"{name}.out_proj", (attention @ values).transpose(0, 1).flatten(1))
        return self.norm(f"{name}_layer_norm", states + mixed), attention.mean(0)

    def _feed_forward(self, layer: str, states: Tensor) -> Tensor:
        change = self.linear(f"{layer}.fc2", self.linear(f"{layer}.fc1", states).relu())
        return self.norm(f"{layer}.final_layer_norm", states + change)


def _places(rows: int, columns: int) -> Tensor:
    """(rows × columns, width): sines and cosines of each cell's row, then of its column."""

    def waves(count: int) -> Tensor:
        frequencies = 10_000 ** -(torch.arange(_WIDTH // 4) / (_WIDTH // 4))
        angles = 2 * torch.pi * torch.arange(1, count + 1)[:, None] / count * frequencies
        return torch.stack([angles.sin(), angles.cos()], dim=2).flatten(1)

    return torch.cat(torch.broadcast_tensors(waves(rows)[:, None], waves(columns)[None]), dim=2).flatten(0, 1)
