"""Listing and removing a lake's topics, which takes its tables, labels and registry together."""

from collections import Counter
from dataclasses import asdict

import pyarrow.compute as pc

from sizzle.errors import LakeBusyError
from sizzle.labels.store import stored_labels
from sizzle.lake.lake import Lake
from sizzle.lake.publishing import Publisher
from sizzle.lake.schemas import Row
from sizzle.topics.rows import drop_removed_topics
from sizzle.topics.store import remove_topic
from sizzle.topics.topic import Topic
from sizzle_pipelines.run.versions import wanted_topics
from sizzle_pipelines.settings.groups import Settings


def overview(lake: Lake, settings: Settings) -> list[Row]:
    """Each topic, with the videos that it was found in, and how many have yet to be scored for it as it is now."""
    rows = lake.read("video_topics", ["topic", "topic_version", "highlights"])
    scored = len(lake.read("videos", ["model"]).drop_null())
    labels = Counter(stored_labels(lake)["topic"].to_pylist())
    listed = []
    for wanted in wanted_topics(lake, settings):
        own = rows.filter(pc.field("topic") == wanted.topic.name)
        found = {
            "model": wanted.model_name,
            "videos": len(own.filter(pc.field("highlights") > 0)),
            "highlights": pc.sum(own["highlights"], min_count=0).as_py(),
            "labels": labels[wanted.topic.name],
            "videos_behind": scored - len(own.filter(pc.field("topic_version") == wanted.version)),
        }
        listed.append(asdict(wanted.topic) | found)
    return listed


def remove(lake: Lake, settings: Settings, name: str) -> tuple[Topic, bool]:
    """The topic, and whether its rows are gone too. They are not while a run holds the lake."""
    topic = remove_topic(lake, name)
    try:
        with Publisher(lake, settings.run.lease) as publisher:
            drop_removed_topics(lake, publisher)
    except LakeBusyError:
        return topic, False
    return topic, True
