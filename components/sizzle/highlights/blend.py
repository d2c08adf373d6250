"""The model of the default and self-supervised recipes: the paper's network, blended with a memory of clips."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from sizzle.highlights.examples import Batch, Widths
from sizzle.highlights.memory import Memory
from sizzle.highlights.network import HighlightNetwork, mean_over_clips
from sizzle.highlights.projection import Projection, arc
from sizzle.highlights.recipe import Recipe
from sizzle.highlights.sample import Sample

LOGITS_PER_TARGET = 4.0  # The slope of the logit at one half.
NEIGHBOUR_WEIGHT = 0.4  # Of the clip before and of the clip after, where a clip's own is 1.


class BlendedNetwork(nn.Module):
    """Takes and gives what `HighlightNetwork` does. Gradients train the network alone; `fit` does the rest."""

    def __init__(self, recipe: Recipe, widths: Widths, remembered: int) -> None:
        super().__init__()
        self.network_share = recipe.network_share
        self.projection = Projection(widths)
        self.memory = Memory(remembered, sum(self.projection.widths))
        self.network = HighlightNetwork(recipe, Widths(*(width + 2 for width in self.projection.widths)))

    def fit(self, sample: Sample) -> None:
        self.projection.fit(sample)
        self.memory.fit(self.projection.of_sample(sample), sample.position, sample.target, sample.video)

    def forward(self, batch: Batch) -> tuple[Tensor, Tensor | None]:
        visual = self.projection.visual(batch.visual, batch.has_visual[:, None])
        audio = self.projection.audio(batch.audio, batch.has_audio[:, None])
        position = (batch.real.cumsum(1) - 0.5) / batch.real.sum(1, keepdim=True)
        inputs = [torch.cat([part * math.sqrt(part.shape[-1]), arc(position)], -1) for part in (visual, audio)]
        logits, on_sentinel = self.network(batch._replace(visual=inputs[0], audio=inputs[1]))
        if self.training:
            return logits, on_sentinel
        recalled = LOGITS_PER_TARGET * self.memory(self.projection.joined(visual, audio), position)
        # The video's level is the network's alone, since the memory knows only how clips differ within a video.
        correction = recalled - logits
        correction = correction - mean_over_clips(correction[..., None], batch.real)[..., 0]
        return _smoothed(logits + (1 - self.network_share) * correction, batch.real), on_sentinel


def _smoothed(values: Tensor, real: Tensor) -> Tensor:
    """Each clip averaged with its neighbours. A first or last clip stands in for the one that it lacks."""
    before = torch.cat([values[:, :1], values[:, :-1]], 1)
    after = torch.where(functional.pad(real[:, 1:], (0, 1)), values.roll(-1, 1), values)
    return (values + NEIGHBOUR_WEIGHT * (before + after)) / (1 + 2 * NEIGHBOUR_WEIGHT)
