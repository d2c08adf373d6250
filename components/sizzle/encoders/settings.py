"""Settings of feature extraction."""

from typing import Annotated, Literal

from pydantic import Field

from sizzle.options import Options

# An encoder is registered by its name here, which is also the name of its module in this package.
VisualEncoderName = Literal["xclip", "resnet18", "r3d34"]
AudioEncoderName = Literal["panns", "whisper"]


class FeatureSettings(Options):
    """What the features are. A lake remembers these."""

    visual_encoder: VisualEncoderName = Field("xclip", description="The network that embeds pictures.")
    audio_encoder: AudioEncoderName = Field("panns", description="The network that embeds sound.")
    clip_s: float = Field(3.0, ge=1, le=30, description="The length of the clips that are scored.")
    audio_tracks: tuple[Annotated[int, Field(ge=1)], ...] = Field(
        (), description="Audio tracks to mix, counted from 1. A file that has none of them uses its default track."
    )


class SpeedSettings(Options):
    """How the features are computed. These hold for one command, and do not make a new feature space."""

    exact: bool = Field(False, description="Turn off every lossy speed-up.")
    keyframes_only: bool = Field(False, description="Decode only keyframes: far faster, and blind to short events.")
