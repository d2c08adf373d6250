"""Which pictures an encoder takes."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Sampling:
    """Evenly spaced in each clip, and made square."""

    frames_per_clip: int
    size: int
    short_side: int | None  # Scaled to this, the centre is kept. With None, all but black bars is squeezed in.
    interpolation: str = "BILINEAR"
    embeds_middle_only: bool = False  # The others only measure motion and light, and may be a few frames early.
