"""Labels joined to the videos that they describe."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from sizzle.labels.schema import by_content
from sizzle.labels.store import stored_labels
from sizzle.labels.targets import clip_ratings
from sizzle.lake.lake import Lake
from sizzle.lake.schemas import Row
from sizzle.timeline import Grid


@dataclass(frozen=True, eq=False)
class LabelledVideo:
    """A row of `videos` and its labels. For training without labels, `labels` is empty."""

    row: Row
    labels: pa.Table
    split: str = "train"
    category: str | None = None
    group: str | None = None

    @property
    def content_id(self) -> str:
        return self.row["content_id"]

    def ratings(self, clip_s: float) -> NDArray[np.float32]:
        """(annotators, clips): the highlight grades, with NaN on what was not reviewed."""
        return clip_ratings(self.labels, Grid(clip_s).clip_edges_s(self.row["duration_s"]))


@dataclass(frozen=True)
class LakeLabels:
    videos: list[LabelledVideo]  # In order of `content_id`.
    set_aside: dict[str, str]  # The names, by `content_id`, of labelled content that has changed or has no features.


def distinct_videos(lake: Lake) -> dict[str, Row]:
    """The videos that have features, by `content_id`. Copies count once."""
    rows = lake.usable_videos().to_pylist() if lake.record.spaces else []
    return {row["content_id"]: row for row in sorted(rows, key=lambda row: row["status"] != "deleted")}


def lake_labels(lake: Lake) -> LakeLabels:
    rows = distinct_videos(lake)
    videos, set_aside = [], {}
    for content_id, labels in by_content(stored_labels(lake)).items():
        (first,) = labels.slice(0, 1).to_pylist()
        if content_id in rows:
            videos.append(
                LabelledVideo(rows[content_id], labels, first["assigned_split"], first["category"], first["group"])
            )
        else:
            set_aside[content_id] = first["name"]
    return LakeLabels(videos, set_aside)
