"""The model that the default and self-supervised recipes of Sizzle 0.1 made. It is only loaded, and scores as it did.

It blends the paper's network, on principal components, with a kernel regression on remembered clips.
"""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from sizzle.highlights.batch import Batch
from sizzle.highlights.examples import Widths
from sizzle.highlights.network import HighlightNetwork, mean_over_clips
from sizzle.highlights.recipe import Recipe

COMPONENTS = Widths(visual=192, audio=96)
AUDIO_WEIGHT, POSITION_WEIGHT, NEIGHBOUR_WEIGHT = 0.5, 0.45, 0.4
SHARPNESS, LOGITS_PER_TARGET = 1.15, 4.0
CLIPS_AT_ONCE = 512


class BlendedNetwork(nn.Module):
    """Takes and gives what `HighlightNetwork` does."""

    def __init__(self, recipe: Recipe, widths: Widths, remembered: int) -> None:
        super().__init__()
        self.network_share = recipe.network_share
        self.kept = Widths(*map(min, widths, COMPONENTS))
        self.projection = nn.ModuleDict(
            {
                name: _buffers(mean=(width,), basis=(width, kept))
                for name, width, kept in zip(Widths._fields, widths, self.kept, strict=True)
            }
        )
        self.memory = _buffers(points=(remembered, sum(self.kept) + 2), weights=(remembered,))
        self.network = HighlightNetwork(recipe, Widths(*(width + 2 for width in self.kept)))

    def forward(self, batch: Batch) -> tuple[Tensor, Tensor | None]:
        visual = self._components("visual", batch.visual, batch.has_visual)
        audio = self._components("audio", batch.audio, batch.has_audio)
        position = (batch.real.cumsum(1) - 0.5) / batch.real.sum(1, keepdim=True)
        arc = torch.stack([(math.pi * position).cos(), (math.pi * position).sin()], -1)
        inputs = [torch.cat([part * math.sqrt(part.shape[-1]), arc], -1) for part in (visual, audio)]
        logits, on_sentinel = self.network(batch._replace(visual=inputs[0], audio=inputs[1]))
        points = torch.cat([visual, audio * (AUDIO_WEIGHT if self.kept.visual else 1), POSITION_WEIGHT * arc], -1)
        recalled = torch.cat(list(map(self._recalled, points.flatten(0, -2).split(CLIPS_AT_ONCE)))).view_as(position)
        correction = LOGITS_PER_TARGET * recalled - logits
        correction = correction - mean_over_clips(correction[..., None], batch.real)[..., 0]
        return _smoothed(logits + (1 - self.network_share) * correction, batch.real), on_sentinel

    def _components(self, name: str, features: Tensor, present: Tensor) -> Tensor:
        mean, basis = self.projection[name].buffers()
        return (features.abs().sqrt().copysign(features) - mean) @ basis * present[:, None, None]

    def _recalled(self, points: Tensor) -> Tensor:
        remembered, weights = self.memory.buffers()
        return torch.cdist(points, remembered).square_().mul_(-SHARPNESS).exp_() @ weights


def _buffers(**shapes: tuple[int, ...]) -> nn.Module:
    module = nn.Module()
    for name, shape in shapes.items():
        module.register_buffer(name, torch.zeros(shape))
    return module


def _smoothed(values: Tensor, real: Tensor) -> Tensor:
    """Each clip averaged with its neighbours. A first or last clip stands in for the one that it lacks."""
    before = torch.cat([values[:, :1], values[:, :-1]], 1)
    after = torch.where(functional.pad(real[:, 1:], (0, 1)), values.roll(-1, 1), values)
    return (values + NEIGHBOUR_WEIGHT * (before + after)) / (1 + 2 * NEIGHBOUR_WEIGHT)
