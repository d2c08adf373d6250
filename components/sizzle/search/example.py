"""The moment that a search should find more of."""

from dataclasses import dataclass

from sizzle.errors import UsageError
from sizzle.lake.lake import Lake
from sizzle.search.index import Index
from sizzle.search.pictures import picture_vectors
from sizzle.search.vectors import Floats
from sizzle.variety.top import footage_of


@dataclass(frozen=True)
class Example:
    video_id: str
    time_s: float


@dataclass(frozen=True)
class Shown:
    """What is seen and said in an example."""

    footage: str
    time_s: float
    picture: Floats | None
    said: str

    @classmethod
    def of(cls, lake: Lake, index: Index, example: Example) -> "Shown":
        if (entry := index.entry_of(example.video_id)) is None:
            raise UsageError("The example's video has no features in this lake. `sizzle status` tells why.")
        (video,) = index.videos.slice(index.video_of_entry[entry], 1).to_pylist()
        if not 0 <= example.time_s <= video["duration_s"]:
            raise UsageError(f"{video['name']} is {video['duration_s']:.1f} s long, so it has no {example.time_s:g} s.")
        picture = None
        if (embeddings := lake.features.read(video, ["visual"]).visual_embeddings) is not None:
            vectors, _ = picture_vectors(embeddings, lake.spaces.clip_s, None)
            picture = vectors[min(int(example.time_s / lake.spaces.clip_s), len(vectors) - 1)]
        said = index.said(entry, example.time_s - 0.5, example.time_s + 0.5)
        return cls(footage_of(video), example.time_s, picture, said)
