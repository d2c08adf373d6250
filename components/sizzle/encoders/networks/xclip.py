"""X-CLIP's video and text towers."""

from pathlib import Path

import torch
from torch import Tensor

from sizzle.encoders.networks import int8
from sizzle.encoders.networks.calibration import calibration_pictures
from sizzle.encoders.networks.resnets import IMAGENET_MEAN, IMAGENET_STD
from sizzle.encoders.networks.transformer import Transformer

LAYERS = 12
PATCH, PATCHES = 32, 7
WIDTH, FRAME_WIDTH = 768, 512


class _Tower(Transformer):
    def feed_forward(self, layer: str, states: Tensor) -> Tensor:
        hidden = self.linear(f"{layer}.mlp.fc1", self.norm(f"{layer}.layer_norm2", states))
        return states + self.linear(f"{layer}.mlp.fc2", hidden * (1.702 * hidden).sigmoid())

    def plain_layer(self, layer: str, states: Tensor, *, causal: bool = False) -> Tensor:
        normed = self.norm(f"{layer}.layer_norm1", states)
        return self.feed_forward(layer, states + self.attention(f"{layer}.self_attn", normed, normed, causal=causal))


class VideoTower(_Tower):
    def __init__(self, path: Path) -> None:
        super().__init__(path, "vision_model.", "visual_projection.", "mit.")
        # The patches' convolution and the scaling of their pixels, as one matrix that takes bytes.
        kernel = self.tensor("vision_model.embeddings.patch_embedding.weight").permute(0, 2, 3, 1) / IMAGENET_STD
        self.register_buffer("patches/weight", kernel.flatten(1).contiguous())
        self.register_buffer("patches/bias", -(kernel * IMAGENET_MEAN).sum((1, 2, 3)))

    def forward(self, pictures: Tensor, slots: Tensor | None = None) -> tuple[Tensor]:
        """(clips, 8, 224, 224, 3) bytes to (clips, 512).

        With `slots`, it takes the distinct (pictures, 224, 224, 3) of one clip, and which of them each frame shows.
        """
        clips = len(pictures) if slots is None else 1
        slots = torch.arange(pictures.shape[1], device=pictures.device) if slots is None else slots
        patches = pictures.reshape(-1, PATCHES, PATCH, PATCHES, PATCH * 3).transpose(2, 3)
        tokens = self.linear("patches", patches.reshape(-1, PATCHES**2, PATCH * PATCH * 3).float())
        summary = self.tensor("vision_model.embeddings.class_embedding") + torch.zeros_like(tokens[:, :1])
        states = torch.cat([summary, tokens], 1) + self.tensor("vision_model.embeddings.position_embedding.weight")
        states = self.norm("vision_model.pre_layernorm", states)
        for index in range(LAYERS):
            layer = f"vision_model.encoder.layers.{index}"
            states = self._layer(layer, states, self._messages(layer, states, clips, slots), index == LAYERS - 1)
        frames = self.linear("visual_projection", self.norm("vision_model.post_layernorm", states[:, 0]))
        frames = frames.reshape(clips, -1, FRAME_WIDTH)[:, slots]
        integrated = self.plain_layer("mit.encoder.layers.0", frames + self.tensor("mit.position_embedding"))
        return ((integrated + frames).mean(1),)

    def _messages(self, layer: str, states: Tensor, clips: int, slots: Tensor) -> Tensor:
        """(pictures, 1, width): one token for each picture, which has attended to all frames of its clip."""
        messages = self.linear(f"{layer}.message_fc", states[:, 0].reshape(clips, -1, WIDTH))
        normed = self.norm(f"{layer}.message_ln", messages)
        return (messages + self.attention(f"{layer}.message_attn", normed, normed[:, slots])).reshape(-1, 1, WIDTH)

    def _layer(self, layer: str, states: Tensor, messages: Tensor, is_last: bool) -> Tensor:
        """Each picture attends to its own tokens and to its message."""
        normed = self.norm(f"{layer}.layer_norm1", torch.cat([states, messages], 1))
        kept = 1 if is_last else -1  # Only the first token of the last layer is ever read.
        states = (states[:, :1] if is_last else states) + self.attention(f"{layer}.self_attn", normed[:, :kept], normed)
        return self.feed_forward(layer, states)


def in_eight_bits(path: Path) -> VideoTower:
    tower = VideoTower(path)
    layers = [f"vision_model.encoder.layers.{index}" for index in range(LAYERS)] + ["mit.encoder.layers.0"]
    buffers = (name.replace("/", ".") for name, buffer in tower.named_buffers() if buffer.ndim == 2)
    names = [name.removesuffix(".weight") for name in buffers if name.startswith((*layers, int8.PATCHES))]
    readers = {"layer_norm1": int8.ATTENDING, "layer_norm2": ("mlp.fc1",)}
    pictures = torch.tensor(calibration_pictures(16))
    int8.round_transformer(tower, names, layers, readers, lambda: tower(pictures, torch.arange(8)))
    return tower


class TextTower(_Tower):
    def __init__(self, path: Path) -> None:
        parts = ("embeddings.position_embedding", "encoder", "final_layer_norm")
        super().__init__(path, "text_projection.", *(f"text_model.{part}." for part in parts))

    def forward(self, tokens: Tensor) -> tuple[Tensor]:
        """The vectors of one text's tokens, (1, tokens, 512), to (1, 512)."""
        states = tokens + self.tensor("text_model.embeddings.position_embedding.weight")[: tokens.shape[1]]
        for index in range(LAYERS):
            states = self.plain_layer(f"text_model.encoder.layers.{index}", states, causal=True)
        return (self.linear("text_projection", self.norm("text_model.final_layer_norm", states[:, -1])),)
