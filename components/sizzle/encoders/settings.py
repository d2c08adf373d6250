"""Settings of feature extraction."""

from functools import partial
from typing import Annotated

from pydantic import AfterValidator, Field

from sizzle.encoders.catalog import BUILT_IN, check_name
from sizzle.options import Options


def _choices(kind: str) -> str:
    built_in = ", ".join(f"`{name}`" for name, its_kind in BUILT_IN.items() if its_kind == kind)
    return f"{built_in}, or your own by its entry point or `module:NAME`"


class FeatureSettings(Options):
    """What the features are. A lake remembers these."""

    visual_encoder: Annotated[str, AfterValidator(partial(check_name, kind="visual"))] = Field(
        "siglip2", description=f"The network that embeds pictures: {_choices('visual')}."
    )
    audio_encoder: Annotated[str, AfterValidator(partial(check_name, kind="audio"))] = Field(
        "panns", description=f"The network that embeds sound: {_choices('audio')}."
    )
    clip_s: float = Field(3.0, ge=1, le=30, description="The length of the clips that are scored.")
    audio_tracks: tuple[Annotated[int, Field(ge=1)], ...] = Field(
        (), description="Audio tracks to mix, counted from 1. For a file that has none of them, Sizzle chooses."
    )
    shots: bool = Field(True, description="Find cuts, dissolves and fades. Off in a lake that was made before shots.")


class SpeedSettings(Options):
    """How the features are computed. These hold for one command, and do not make a new feature space."""

    exact: bool = Field(False, description="Turn off every lossy speed-up.")
    keyframes_only: bool = Field(False, description="Decode only keyframes: far faster, and blind to short events.")
