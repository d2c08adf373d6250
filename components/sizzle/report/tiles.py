"""A moment as the report and the review app list it."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Tile:
    """What the macro `tile` of `parts.html` shows. Its addresses are relative to the page."""

    start_s: float
    end_s: float
    score: float
    text: str
    has_picture: bool
    clip: str | None
    thumbnail: str | None
    reasons: Sequence[str] = ()
    name: str | None = None  # Its video's, in a list of several videos.
    page: str | None = None  # Its place on its video's page.
    original: str | None = None
    duration_s: float | None = None  # Of the original.
