"""Which pictures an encoder takes."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Sampling:
    """Evenly spaced in each clip, scaled, and cropped to a square."""

    frames_per_clip: int
    size: int
    short_side: int
    interpolation: str = "BILINEAR"
