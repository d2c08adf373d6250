"""A trained highlight model: what is saved, loaded and asked for scores. Only one with a network imports torch."""

import json
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError
from safetensors.numpy import load_file, save
from scipy.special import expit

from sizzle.errors import StorageError, UsageError
from sizzle.highlights.clips import Clips
from sizzle.highlights.correction import PICTURE, PRIOR, SOUND, Correction
from sizzle.highlights.cues import Curve
from sizzle.highlights.examples import Example, Widths
from sizzle.highlights.recipe import Recipe
from sizzle.highlights.selection import Reasons
from sizzle.lake.features import VideoFeatures

if TYPE_CHECKING:
    from torch import nn

WEIGHTS_FILE = "model.safetensors"
DESCRIPTION_FILE = "model.json"
NAMED_FROM = 0.4  # A reason is given if it lifts a moment by this share of what the first one does.
_CORRECTION = "correction."  # Begins the names of its arrays in the weights' file.


@dataclass(frozen=True)
class ClipScores:
    scores: Curve  # (clips,) from 0 to 1
    sentinel_attention: Curve | None  # (clips,) from 0 to 1; None for a model with no sentinel
    reasons: Reasons  # What drove the scores of some clips, strongest first.


@dataclass(frozen=True)
class HighlightModel:
    """A correction, a network, or both with their log odds blended by the recipe's `network_share`."""

    recipe: Recipe
    widths: Widths
    spaces: dict[str, str]  # The feature space of each modality that it was trained on, by "visual" and "audio".
    correction: Correction | None = None
    network: "nn.Module | None" = None

    def assess(self, features: VideoFeatures, prior: Curve, reasons: Reasons) -> ClipScores:
        """Score a video that has media. `prior` and `reasons` are what it would get with no model."""
        if self.correction:
            return self.score(Example.of(features, prior), reasons)
        return self.score(Example(features.visual_embeddings, features.audio_embeddings))

    def score(self, video: Example, reasons_of_prior: Reasons = lambda _: []) -> ClipScores:
        """A prior or a cue that the video lacks counts as it did on average in training."""
        for name, features, width in zip(Widths._fields, (video.visual, video.audio), self.widths, strict=True):
            if features is not None and width and features.shape[1] != width:
                raise UsageError(f"The model takes {width} {name} features for a clip, not {features.shape[1]}.")
        share = (self.recipe.network_share if self.correction else 1) if self.network else 0
        logits, parts, on_sentinel = np.zeros(video.n_clips), dict[str, Curve](), None
        if self.correction:
            logits, parts = self.correction.explained(Clips.of(video, self.widths))
        of_network = np.zeros(video.n_clips)
        if self.network:
            of_network, on_sentinel = self._run_network(video)
        logits = (1 - share) * logits + share * of_network

        @cache
        def lifts() -> dict[str, Curve]:
            """A modality's part in a network's score is what is lost if all the video's clips are alike in it."""
            found = {name: (1 - share) * part for name, part in parts.items()}
            for name, key, width in zip((PICTURE, SOUND), Widths._fields, self.widths, strict=True):
                if self.network and width and (features := getattr(video, key)) is not None:
                    alike = np.broadcast_to(features.mean(axis=0), features.shape)
                    lost = of_network - self._run_network(replace(video, **{key: alike}))[0]  # type: ignore[arg-type]
                    found[name] = found.get(name, 0) + share * lost
            return found

        def reasons(clips: slice) -> list[str]:
            best = np.arange(len(logits))[clips][logits[clips].argmax()]
            ranked = sorted(((-curve[best], name) for name, curve in lifts().items() if curve.any()))
            named = [name for lift, name in ranked if lift <= NAMED_FROM * ranked[0][0] < 0]
            named = named or [name for _, name in ranked[:1]]
            spelled = (reasons_of_prior(clips) if name == PRIOR else [name] for name in named)
            return list(dict.fromkeys(reason for each in spelled for reason in each))

        return ClipScores(expit(logits), on_sentinel, reasons)

    def _run_network(self, video: Example) -> tuple[Curve, Curve | None]:
        import torch

        from sizzle.highlights.batch import Batch

        assert self.network
        batch = Batch.of([video], self.widths, next(self.network.parameters()).device)
        with torch.inference_mode():
            logits, on_sentinel = self.network.eval()(batch)
        shares = None if on_sentinel is None else on_sentinel[0].cpu().double().clamp(0, 1).numpy()
        return logits[0].cpu().double().numpy(), shares

    def save(self, folder: Path | str) -> None:
        folder = Path(folder)
        folder.mkdir(parents=True, exist_ok=True)
        weights = {key: value.numpy() for key, value in self.network.state_dict().items()} if self.network else {}
        if self.correction:
            weights |= {_CORRECTION + key: value for key, value in self.correction.arrays().items()}
        weights = {key: np.ascontiguousarray(value) for key, value in weights.items()}
        (folder / WEIGHTS_FILE).write_bytes(save(weights))  # `save_file` would let only its owner read it.
        description = {"recipe": self.recipe.model_dump(), "widths": self.widths._asdict(), "spaces": self.spaces}
        (folder / DESCRIPTION_FILE).write_text(json.dumps(description, indent=2))

    @classmethod
    def load(cls, folder: Path | str) -> "HighlightModel":
        file = Path(folder, DESCRIPTION_FILE)
        try:
            description = json.loads(file.read_bytes())
            recipe, widths = Recipe(**description["recipe"]), Widths(**description["widths"])
            spaces, file = description["spaces"], Path(folder, WEIGHTS_FILE)
            weights = load_file(file)
            own = {key.removeprefix(_CORRECTION): weights.pop(key) for key in list(weights) if _CORRECTION in key}
            correction = Correction.from_arrays(own) if own else None
            network = _network_with(weights, recipe, widths) if weights or not correction else None
        except (OSError, ValueError, KeyError, TypeError, RuntimeError, SafetensorError) as error:
            raise StorageError(
                f"{file} is missing or damaged. If its folder is a copy in Sizzle's cache, delete the folder to fetch "
                "it again. Otherwise restore the file, or choose another model with `sizzle models promote`."
            ) from error
        return cls(recipe, widths, spaces, correction, network)


def _network_with(weights: dict[str, NDArray], recipe: Recipe, widths: Widths) -> "nn.Module":
    import torch

    from sizzle.highlights.first_release import BlendedNetwork
    from sizzle.highlights.network import HighlightNetwork

    memory = weights.get("memory.weights")
    network = HighlightNetwork(recipe, widths) if memory is None else BlendedNetwork(recipe, widths, len(memory))
    network.load_state_dict({key: torch.tensor(value) for key, value in weights.items()})
    return network
