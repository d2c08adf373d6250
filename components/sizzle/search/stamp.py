"""The index's note of what it was last checked against. A run with nothing new imports only this much of search."""

import json
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from typing import Self

from sizzle.cache import digest
from sizzle.lake.lake import Lake
from sizzle.lake.layout import INDEX
from sizzle.lake.storage import Entry

VERSION = 1  # Raise it with any change to what the index holds of a video, its outline and sentences included.
STAMP = f"{INDEX}/checked.json"


def segment_prefix(lake: Lake) -> str:
    """How the paths of the segments begin that suit this version of Sizzle and the lake's encoder."""
    return f"{INDEX}/{digest(VERSION, lake.spaces.visual)}-"


def segment_files(lake: Lake) -> list[Entry]:
    """Of any version and encoder, the largest first."""
    files = (entry for entry in lake.own_files(INDEX) if entry.path != STAMP)
    return sorted(files, key=lambda entry: (-entry.size_bytes, entry.path))


@dataclass(frozen=True)
class Stamp:
    videos: str = ""  # A hash that changes whenever the `videos` table does.
    files: dict[str, str] = field(default_factory=dict)  # The version of each segment's file.

    @classmethod
    def now(cls, lake: Lake) -> Self:
        videos = sorted((entry.path, entry.version, entry.size_bytes) for entry in lake.store.list("videos"))
        return cls(digest(segment_prefix(lake), videos), {each.path: each.version for each in segment_files(lake)})

    @classmethod
    def stored(cls, lake: Lake) -> Self:
        """Its files were whole at those versions. One that is lost or damaged vouches for nothing."""
        with suppress(FileNotFoundError, ValueError, TypeError):
            values = cls(**json.loads(lake.store.read(STAMP)))
            return cls(values.videos, dict(values.files))
        return cls()

    def save(self, lake: Lake) -> None:
        lake.store.write(STAMP, json.dumps(asdict(self)).encode())


def index_is_current(lake: Lake) -> bool:
    return Stamp.stored(lake) == Stamp.now(lake)
