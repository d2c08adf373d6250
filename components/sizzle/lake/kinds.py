"""The kinds of feature that a lake stores. A new kind is declared here, and `sizzle.extraction` says how it is made."""

from dataclasses import dataclass, field
from typing import Literal

Kind = str  # A key of KINDS.


@dataclass(frozen=True)
class FeatureKind:
    needs: Literal["pictures", "sound"] | None  # A video that lacks these has none of this kind.
    row: Literal["clip", "frame"] | None = None  # The grid that its rows follow, if they follow one.
    uses_sound: bool = False  # Then it is made again when other audio tracks are chosen,
    uses_subtitles: bool = False  # and then when the subtitles change.
    is_optional: bool = False  # A lake may have none, and a video is scored without it until a run makes it.

    @property
    def index_column(self) -> str | None:
        return self.row and f"{self.row}_index"


KINDS: dict[Kind, FeatureKind] = {
    "visual": FeatureKind("pictures", "clip"),
    "audio": FeatureKind("sound", "clip", uses_sound=True),
    "perceptual": FeatureKind("sound", "frame", uses_sound=True),
    "words": FeatureKind(None, uses_sound=True, uses_subtitles=True),  # Subtitles give words even with no sound.
    "shots": FeatureKind("pictures", is_optional=True),
}


@dataclass(frozen=True)
class Spaces:
    """What each kind of feature was made with. Imported data sets have no perceptual features or words."""

    visual: str
    audio: str
    clip_s: float
    perceptual: str | None = None
    words: str | None = None
    shots: str | None = field(default=None, repr=False)  # `videos` holds hashes of the repr from before shots.

    def of(self, kind: Kind) -> str | None:
        return getattr(self, kind)


def kinds_of(*, has_video: bool, has_audio: bool) -> list[Kind]:
    """The kinds of feature that a video has."""
    has = {"pictures": has_video, "sound": has_audio, None: True}
    return [name for name, kind in KINDS.items() if has[kind.needs]]
