"""A trained highlight model: what is saved, loaded and asked for scores."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from safetensors import SafetensorError
from safetensors.torch import load_file, save

from sizzle.errors import StorageError, UsageError
from sizzle.highlights.blend import BlendedNetwork
from sizzle.highlights.examples import Batch, Example, Floats, Widths
from sizzle.highlights.network import HighlightNetwork
from sizzle.highlights.recipe import Recipe

WEIGHTS_FILE = "model.safetensors"
DESCRIPTION_FILE = "model.json"


@dataclass(frozen=True)
class ClipScores:
    scores: NDArray[np.float64]  # (clips,) from 0 to 1
    sentinel_attention: NDArray[np.float64] | None  # (clips,) from 0 to 1; None for a network with no sentinel


@dataclass(frozen=True)
class HighlightModel:
    network: HighlightNetwork | BlendedNetwork
    recipe: Recipe
    widths: Widths
    spaces: dict[str, str]  # The feature space of each modality that it was trained on, by "visual" and "audio".

    def score(self, visual: Floats | None, audio: Floats | None) -> ClipScores:
        """Score one video from its (clips, features) embeddings. Either may be None."""
        for name, features, width in zip(Widths._fields, (visual, audio), self.widths, strict=True):
            if features is not None and width and features.shape[1] != width:
                raise UsageError(f"The model takes {width} {name} features for a clip, not {features.shape[1]}.")
        batch = Batch.of([Example(visual, audio)], self.widths, next(self.network.parameters()).device)
        with torch.inference_mode():
            logits, on_sentinel = self.network.eval()(batch)
        return ClipScores(
            logits[0].cpu().double().sigmoid().numpy(),
            None if on_sentinel is None else on_sentinel[0].cpu().double().clamp(0, 1).numpy(),
        )

    def save(self, folder: Path | str) -> None:
        folder = Path(folder)
        folder.mkdir(parents=True, exist_ok=True)
        weights = {key: value.contiguous() for key, value in self.network.state_dict().items()}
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
            network: HighlightNetwork | BlendedNetwork
            if recipe.blended:
                network = BlendedNetwork(recipe, widths, len(weights["memory.weights"]))
            else:
                network = HighlightNetwork(recipe, widths)
            network.load_state_dict(weights)
        except (OSError, ValueError, KeyError, TypeError, RuntimeError, SafetensorError) as error:
            raise StorageError(
                f"{file} is missing or damaged. If its folder is a copy in Sizzle's cache, delete the folder to fetch "
                "it again. Otherwise restore the file, or choose another model with `sizzle models promote`."
            ) from error
        return cls(network, recipe, widths, spaces)
