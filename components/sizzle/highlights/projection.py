"""Any encoder's embeddings brought to one size and scale, with each clip's place in its video."""

import math

import torch
from torch import Tensor, nn

from sizzle.highlights.examples import Widths
from sizzle.highlights.sample import Sample

COMPONENTS = Widths(visual=192, audio=96)
AUDIO_WEIGHT = 0.5


def arc(position: Tensor) -> Tensor:
    """A place from 0 to 1 as a point on a half circle: how early a clip is, and how far from both ends."""
    return torch.stack([(math.pi * position).cos(), (math.pi * position).sin()], -1)


class Components(nn.Module):
    """The principal components of one modality's square-rooted features, scaled to a total variance of 1."""

    mean: Tensor
    basis: Tensor

    def __init__(self, width: int, most: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(width))
        self.register_buffer("basis", torch.zeros(width, min(width, most)))

    def fit(self, features: Tensor) -> None:
        if not features.numel():
            return
        rooted = _signed_root(features)
        self.mean.copy_(rooted.mean(0))
        with torch.random.fork_rng([]):
            torch.manual_seed(0)
            _, lengths, directions = torch.svd_lowrank(rooted - self.mean, min(self.basis.shape[1], len(rooted)))
        spreads = lengths / math.sqrt(len(rooted))
        spreads = spreads[spreads > 1e-4 * rooted.abs().max()]  # The rest is rounding.
        self.basis[:, : len(spreads)] = directions[:, : len(spreads)] / spreads.norm()

    def forward(self, features: Tensor, present: Tensor) -> Tensor:
        """`present` broadcasts against the clips. A clip that lacks the modality comes out as the average one: 0."""
        return (_signed_root(features) - self.mean) @ self.basis * present[..., None]


class Projection(nn.Module):
    def __init__(self, widths: Widths) -> None:
        super().__init__()
        self.visual, self.audio = map(Components, widths, COMPONENTS)
        self.widths = Widths(*map(min, widths, COMPONENTS))

    def fit(self, sample: Sample) -> None:
        self.visual.fit(sample.visual[sample.has_visual])
        self.audio.fit(sample.audio[sample.has_audio])

    def joined(self, visual: Tensor, audio: Tensor) -> Tensor:
        """Both modalities' components as one vector, in which sound counts for less than pictures."""
        return torch.cat([visual, audio * (AUDIO_WEIGHT if self.widths.visual else 1)], -1)

    def of_sample(self, sample: Sample) -> Tensor:
        return self.joined(self.visual(sample.visual, sample.has_visual), self.audio(sample.audio, sample.has_audio))


def _signed_root(features: Tensor) -> Tensor:
    return features.abs().sqrt().copysign(features)
