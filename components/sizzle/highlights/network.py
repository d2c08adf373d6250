"""The network of Badamdorj et al., "Joint Visual and Audio Learning for Video Highlight Detection" (ICCV 2021).

Features are (videos, clips, width) throughout. Equation numbers are the paper's.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from sizzle.highlights.batch import Batch
from sizzle.highlights.examples import Widths
from sizzle.highlights.recipe import Recipe

ALIGNMENT = 8  # CUDA's fused attention kernels take widths in multiples of this.


def mean_over_clips(features: Tensor, real: Tensor) -> Tensor:
    """Each video's mean, as (videos, 1, width), with the padding left out."""
    return (real / real.sum(1, keepdim=True))[:, None].to(features.dtype) @ features


class Attention(nn.Module):
    """Disentangled attention from one sequence to another, or to itself, with or without a noise sentinel."""

    def __init__(self, recipe: Recipe, *, sentinel: bool = False) -> None:
        super().__init__()
        width = recipe.network_width
        self.c = recipe.c
        self.query, self.key, self.value = (nn.Linear(width, width, bias=False) for _ in range(3))
        self.unary = nn.Linear(width, 1, bias=False) if recipe.attention == "disentangled" else None
        self.sentinel = nn.Parameter(torch.zeros(width)) if sentinel else None

    def forward(self, asking: Tensor, attended: Tensor, real: Tensor, present: Tensor) -> tuple[Tensor, Tensor | None]:
        """Eq. 8, 9, 10 and 19; and, when scoring, each clip's share of attention on the sentinel.

        `present` (videos,) tells which videos have the attended modality. The others can only attend to the sentinel.
        """
        n_clips = real.shape[1]
        sequence, allowed = attended, real
        if self.sentinel is not None:  # Eq. 11 and 12
            sequence = torch.cat([attended, self.sentinel.expand(len(attended), 1, -1).to(attended.dtype)], 1)
            allowed = functional.pad(real & present[:, None], (0, 1), value=True)
        queries, keys, values = self.query(asking), self.key(sequence), self.value(sequence)  # Eq. 3, 4, 7, 13, 14, 16
        if self.unary is not None:  # Eq. 1 and 2
            queries = queries - mean_over_clips(queries, real)
            keys = keys - mean_over_clips(keys[:, :n_clips], real)
        if self.sentinel is None or self.training:
            return self.weigh(queries, keys, values, sequence, allowed) + attended, None

        # A value that is 1 for the sentinel alone comes out as the sentinel's weight.
        queries, keys, values = (functional.pad(part, (0, ALIGNMENT)) for part in (queries, keys, values))
        values[:, -1, -1] = 1
        weighed = self.weigh(queries, keys, values, sequence, allowed)
        return weighed[..., :-ALIGNMENT] + attended, weighed[..., -1] / (1 if self.unary is None else 2)

    def weigh(self, queries: Tensor, keys: Tensor, values: Tensor, sequence: Tensor, allowed: Tensor) -> Tensor:
        """The values, summed with the weights of eq. 6, 17 and 18: a pairwise softmax plus a unary one.

        The fused kernel works block by block, so the clips × clips weights are never in memory at once.
        """
        pairwise = functional.scaled_dot_product_attention(
            queries[:, None], keys[:, None], values[:, None], attn_mask=allowed[:, None, None], scale=self.c
        )[:, 0]
        if self.unary is None:
            return pairwise
        unary = self.unary(sequence).mT.masked_fill(~allowed[:, None], -torch.inf)  # Eq. 5 and 15
        return pairwise + unary.softmax(-1).to(values.dtype) @ values


class Fusion(nn.Module):
    """The convex sum z = α1·v^v + α2·v^a + α3·a^v + α4·a^a."""

    def __init__(self, recipe: Recipe) -> None:
        super().__init__()
        start = torch.tensor(recipe.alpha)
        if recipe.learn_alpha:
            start = start.clamp(min=1e-3)  # From exactly 0 a softmax could never move.
        self.log_alpha = nn.Parameter(start.log(), requires_grad=recipe.learn_alpha)

    @property
    def alpha(self) -> Tensor:
        return self.log_alpha.softmax(0)

    def forward(self, *features: Tensor) -> Tensor:
        return torch.stack(features, -1) @ self.alpha


def classifier(recipe: Recipe) -> nn.Sequential:
    """f2(ReLU(f1(z))), where each f is layer norm, dropout and a linear map. The sigmoid is left to the caller."""
    width = recipe.network_width

    def layer(outputs: int) -> list[nn.Module]:
        return [nn.LayerNorm(width), nn.Dropout(recipe.dropout), nn.Linear(width, outputs)]

    return nn.Sequential(*layer(width), nn.ReLU(), *layer(1))


class HighlightNetwork(nn.Module):
    """The full network, or the baseline of section 4.2 that `recipe.architecture` names."""

    def __init__(self, recipe: Recipe, widths: Widths) -> None:
        super().__init__()
        self.architecture = recipe.architecture
        inputs = {
            "visual": {"visual": widths.visual},
            "audio": {"audio": widths.audio},
            "early": {"both": sum(widths)},
        }.get(recipe.architecture, widths._asdict())
        self.project = nn.ModuleDict({name: nn.Linear(n, recipe.network_width) for name, n in inputs.items()})
        self.attend = nn.ModuleDict({name: Attention(recipe) for name in inputs})
        if recipe.architecture == "bimodal":
            self.to_visual = Attention(recipe, sentinel=recipe.sentinel)
            self.to_audio = Attention(recipe, sentinel=recipe.sentinel)
            self.fusion = Fusion(recipe)
        self.classifier = classifier(recipe)

    def forward(self, batch: Batch) -> tuple[Tensor, Tensor | None]:
        """Each clip's logit and, when scoring, its share of attention on the sentinels. Both (videos, clips)."""
        attended = [self._self_attended(name, batch) for name in self.project]
        if self.architecture != "bimodal":
            return self.classifier(sum(attended))[..., 0], None
        visual, audio = attended
        visual_by_audio, on_visual_sentinel = self.to_visual(audio, visual, batch.real, batch.has_visual)
        audio_by_visual, on_audio_sentinel = self.to_audio(visual, audio, batch.real, batch.has_audio)
        logits = self.classifier(self.fusion(visual, visual_by_audio, audio_by_visual, audio))[..., 0]
        return logits, None if on_visual_sentinel is None else (on_visual_sentinel + on_audio_sentinel) / 2

    def _self_attended(self, name: str, batch: Batch) -> Tensor:
        """v^v or a^a, which are zero for a video that lacks the modality."""
        if name == "both":
            features, present = torch.cat([batch.visual, batch.audio], -1), batch.has_visual | batch.has_audio
        else:
            features, present = (batch.visual, batch.has_visual) if name == "visual" else (batch.audio, batch.has_audio)
        projected = self.project[name](features) * present[:, None, None]
        return self.attend[name](projected, projected, batch.real, present)[0]
