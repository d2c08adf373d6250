"""Recipes: how a highlight model is shaped and trained, and the settings that change them."""

import math
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from sizzle.options import Options

Architecture = Literal["bimodal", "visual", "audio", "early", "late"]
Attention = Literal["disentangled", "classic"]
Precision = Literal["auto", "float32", "bfloat16"]
Alpha = tuple[Annotated[float, Field(ge=0)], ...]


class Recipe(Options):
    """A recipe with every value filled in. The defaults here are the paper's."""

    name: str = "paper"
    seed: int = 0
    architecture: Architecture = "bimodal"
    attention: Attention = "disentangled"
    sentinel: bool = True
    network_width: int = 512
    c: float = 0.06
    alpha: Alpha = (0.25, 0.25, 0.25, 0.25)
    learn_alpha: bool = True
    dropout: float = 0.5
    w_p: float = 5.0
    learning_rate: float = 5e-5
    epochs: int = 30
    batch_videos: int = 1
    network_share: float = 1.0
    train_precision: Precision = "auto"
    penalty: float | None = None  # None leaves it to cross-validation,
    sound_weight: float | None = None  # and this too.
    sharpness: float = 1.0

    @property
    def per_category(self) -> bool:
        """Whether a benchmark trains one model for each category, or one for them all."""
        return self.name == "paper"

    @property
    def needs_labels(self) -> bool:
        return self.name != "self-supervised"


_DEFAULT = Recipe(
    name="default", network_width=64, w_p=1.0, learning_rate=1e-3, epochs=6, batch_videos=2, network_share=0
)
ASKED_NETWORK_SHARE = 0.2  # What the network gets beside a correction, where one of its settings is given.
CORRECTION_KEYS = ("penalty", "sharpness", "sound_weight")
NETWORK_KEYS = (
    *("attention", "sentinel", "network_width", "c", "alpha", "learn_alpha", "dropout", "w_p", "learning_rate"),
    *("epochs", "batch_videos", "train_precision"),
)
RECIPES = {
    "paper": Recipe(),
    "default": _DEFAULT,
    "self-supervised": _DEFAULT.model_copy(update={"name": "self-supervised"}),
}


class RecipeSettings(Options):
    """A value left at None is the recipe's own."""

    recipe: Literal["default", "paper", "self-supervised"] = Field("default", description="How to train the model.")
    seed: int = Field(0, ge=0, lt=2**31, description="Seeds all that is drawn at random in training.")
    penalty: float | None = Field(
        None, ge=1e-3, description="Higher keeps the correction smaller. By default, cross-validation chooses it."
    )
    sharpness: float | None = Field(None, gt=0, description="Higher keeps a label's effect to the clips most like it.")
    sound_weight: float | None = Field(
        None, ge=0, description="What the sound counts for, beside the picture's 1. By default it is chosen likewise."
    )
    architecture: Architecture = Field("bimodal", description="The full network, or one of the paper's baselines.")
    attention: Attention = Field("disentangled", description="`classic` drops the centring and the unary term.")
    sentinel: bool = Field(True, description="Let bimodal attention look away, to the noise sentinel.")
    network_width: int | None = Field(None, ge=8, le=4096, multiple_of=8, description="Width of the network's layers.")
    c: float | None = Field(None, gt=0, description="The scale of attention's dot products.")
    alpha: Alpha | None = Field(
        None,
        description="Four fusion weights that sum to 1: visual, audio-attended visual, visually attended audio, audio.",
    )
    learn_alpha: bool = Field(True, description="Learn the fusion weights, starting from `alpha`.")
    dropout: float | None = Field(None, ge=0, lt=1, description="The share of values dropped in training.")
    w_p: float | None = Field(None, gt=0, description="The weight of highlight clips in the loss.")
    learning_rate: float | None = Field(None, gt=0, description="Adam's learning rate.")
    epochs: int | None = Field(None, ge=1, description="Passes over the training videos.")
    batch_videos: int | None = Field(None, ge=1, description="Videos in one update, over all workers.")
    network_share: float | None = Field(
        None, ge=0, le=1, description="The network's say in a score. The correction has the rest."
    )
    train_precision: Precision = Field(
        "auto", description="Of matrix products in training. `auto` is bfloat16 on a GPU that has it, else float32."
    )

    @model_validator(mode="after")
    def _alpha_is_on_the_simplex(self) -> Self:
        if self.alpha is not None and (len(self.alpha) != 4 or not math.isclose(sum(self.alpha), 1, abs_tol=0.02)):
            raise ValueError(f"alpha must be four weights that sum to 1, not {list(self.alpha)}")
        return self

    @model_validator(mode="after")
    def _the_paper_has_no_correction(self) -> Self:
        given = [key for key in CORRECTION_KEYS if getattr(self, key) is not None]
        given += ["network_share"] * (self.network_share not in (None, 1))
        if self.recipe == "paper" and given:
            raise ValueError(f"the paper recipe is the network alone, so it takes no {given[0]}")
        return self

    def resolved_recipe(self) -> Recipe:
        fields = RecipeSettings.model_fields
        given = {key: getattr(self, key) for key in fields if getattr(self, key) != fields[key].default}
        recipe = RECIPES[given.pop("recipe", "default")]
        if not recipe.network_share and (given.keys() & NETWORK_KEYS or self.architecture in ("early", "late")):
            given.setdefault("network_share", ASKED_NETWORK_SHARE)
        if not given.get("network_share", recipe.network_share):
            given["epochs"] = 1  # A correction is solved in one step.
        return recipe.model_copy(update=given)
