"""Labels joined to the videos that they describe."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from sizzle.errors import UsageError
from sizzle.labels.reader import VideoIndex
from sizzle.labels.schema import by_content, of_topic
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

    def overview(self) -> Row:
        place = {"video": self.row["name"], "split": self.split, "category": self.category, "group": self.group}
        counts = {"labels": len(self.labels), "annotators": len(self.labels["annotator"].unique())}
        return place | counts | {"uri": self.row["uri"]}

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


def lake_labels(lake: Lake, topic: str | None = None) -> LakeLabels:
    """Those of one topic or, with None, of highlights in general."""
    rows = distinct_videos(lake)
    videos, set_aside = [], {}
    for content_id, labels in by_content(stored_labels(lake).filter(of_topic(topic))).items():
        (first,) = labels.slice(0, 1).to_pylist()
        if content_id in rows:
            videos.append(
                LabelledVideo(rows[content_id], labels, first["assigned_split"], first["category"], first["group"])
            )
        else:
            set_aside[content_id] = first["name"]
    return LakeLabels(videos, set_aside)


def matching(
    lake: Lake, videos: Sequence[str], annotator: str | None = None, kind: str | None = None, *, set_aside: bool = False
) -> pc.Expression:
    """A filter for the labels that match everything given. The annotator "" stands for none."""
    which = pc.scalar(True)
    if videos:
        which &= pc.field("content_id").isin([one for text in videos for one in _content_named(lake, text)])
    if annotator is not None:
        which &= pc.field("annotator") == annotator if annotator else pc.field("annotator").is_null()
    if kind:
        which &= pc.field("kind") == kind
    if set_aside:
        which &= pc.field("content_id").isin(pa.array(list(_set_aside(lake)), pa.string()))
    return which


def _set_aside(lake: Lake) -> dict[str, str]:
    """As `LakeLabels.set_aside`, whatever the topic."""
    held, rows = distinct_videos(lake), stored_labels(lake).select(["content_id", "name"]).to_pylist()
    return {row["content_id"]: row["name"] for row in rows if row["content_id"] not in held}


def _content_named(lake: Lake, text: str) -> list[str]:
    """The content of the video that `text` names, and any that was set aside under that name."""
    earlier = [content_id for content_id, name in _set_aside(lake).items() if name == text]
    try:
        return [str(VideoIndex(lake.read("videos", VideoIndex.COLUMNS)).find(text).content_id), *earlier]
    except ValueError as error:
        if earlier:
            return earlier
        raise UsageError(f"--video: {error}") from None
