"""Keeping the two topic tables in line with a lake's topics."""

from collections.abc import Mapping

import pyarrow as pa
import pyarrow.compute as pc

from sizzle.lake.lake import Lake
from sizzle.lake.publishing import Publisher
from sizzle.lake.schemas import TOPIC_TABLES


def with_current_topics(lake: Lake, versions: Mapping[str, str]) -> pa.Array:
    """The ids of the videos that have rows of every topic, at the version that `versions` gives for its name."""
    rows = lake.read("video_topics", ["video_id", "topic_version"])
    is_current = pc.is_in(rows["topic_version"], pa.array(list(versions.values()), pa.string()))
    video_ids, counts = rows["video_id"].filter(is_current).value_counts().flatten()
    return video_ids.filter(pc.equal(counts, len(versions)))


def drop_removed_topics(lake: Lake, publisher: Publisher) -> None:
    """Remove the rows of topics that the lake no longer has. It reads no features."""
    held = {topic for table in TOPIC_TABLES for topic in lake.read(table, ["topic"])["topic"].unique().to_pylist()}
    if held <= lake.record.topics.keys():
        return
    is_kept = pc.field("topic").isin(pa.array(list(lake.record.topics), pa.string()))
    parts = (part for table in TOPIC_TABLES for part in lake.parts(table, ["video_id", "topic"]))
    if video_ids := {one for part in parts for one in part.filter(~is_kept)["video_id"].unique().to_pylist()}:
        tables = {table: lake.read(table, video_ids=video_ids).filter(is_kept) for table in TOPIC_TABLES}
        publisher.amend(tables | {"videos": lake.read("videos", video_ids=video_ids)})
