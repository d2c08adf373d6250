"""The label table. Rows belong to content, so they follow a file that is renamed and leave one that is edited."""

import unicodedata
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sizzle.lake.schemas import column

KINDS = ("highlight", "audio", "semantic", "reviewed")
SPLITS = ("train", "validation", "test")
JUDGE = "(judged)"  # The annotator of judgements. They add up, and leave what others labelled as it is.
VIDEO_COLUMNS = ("category", "split", "group")  # One value for all the rows of a video.

LABELS = pa.schema(
    [
        column("content_id", pa.string(), "The content that was labelled."),
        column("name", pa.string(), "The video's name when it was labelled."),
        column("kind", pa.string(), "`highlight`, `audio`, `semantic` or `reviewed`."),
        column("start_s", pa.float64(), "Start, in seconds of playback.", within=(0, None)),
        column("end_s", pa.float64(), "End, in seconds of playback.", within=(0, None)),
        column("score", pa.float64(), "The grade. Null counts as 1.", null=True, within=(0, 1)),
        column("annotator", pa.string(), "Who labelled it.", null=True),
        column("category", pa.string(), "The kind of video.", null=True),
        column("split", pa.string(), "As given: `train`, `validation` (chosen on) or `test` (reported).", null=True),
        column("group", pa.string(), "Videos that share a split.", null=True),
        column("assigned_split", pa.string(), "The split in force, which the store fills in.", null=True),
        column("topic", pa.string(), "The topic that it is about. Null means highlights in general.", null=True),
    ]
)


def label_table(rows: Iterable[Mapping[str, Any]]) -> pa.Table:
    """A table of labels. Columns that a row leaves out are null."""
    return pa.Table.from_pylist(list(rows), schema=LABELS)


def as_judgement(label: Mapping[str, Any], *, is_yes: bool) -> list[dict[str, Any]]:
    """The rows that say yes or no to a label's stretch, and nothing of the rest of its video."""
    kinds = ["reviewed", "highlight"] if is_yes else ["reviewed"]
    return [{**label, "annotator": JUDGE, "kind": kind} for kind in kinds]


def in_order(labels: pa.Table) -> pa.Table:
    keys = ("name", "content_id", "topic", "annotator", "kind", "start_s", "end_s", "score")
    return labels.sort_by([(key, "ascending") for key in keys])


def of_topic(topic: str | None) -> pc.Expression:
    """A filter for one topic's labels or, with None, for those of highlights in general."""
    return pc.field("topic") == topic if topic else pc.field("topic").is_null()


def folded(name: str) -> str:
    """The same for two spellings that differ only in letter case, spacing or how accents are encoded."""
    return " ".join(unicodedata.normalize("NFC", name).casefold().split())


def by_content(labels: pa.Table) -> dict[str, pa.Table]:
    """The rows of each video, by `content_id`."""
    ordered = labels.sort_by("content_id")
    videos, first = {}, 0
    for run in ordered["content_id"].value_counts().to_pylist():
        videos[run["values"]] = ordered.take(np.arange(first, first + run["counts"]))  # A slice pickles whole.
        first += run["counts"]
    return videos
