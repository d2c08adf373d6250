"""A family is the models that share one champion: `highlights`, `saliency`, or a topic's, such as `topics/dunks`."""

import re

from sizzle.cache import digest
from sizzle.labels.schema import folded
from sizzle.lake.lake import Lake
from sizzle.topics.store import topic_named
from sizzle_pipelines.settings.training import TASKS, TOPICS, TaskSettings


def topic_family(name: str) -> str:
    return f"{TOPICS}/{name}"


def topic_of(family: str) -> str | None:
    return family.partition("/")[2] or None


def task_of_family(family: str) -> str:
    """A topic's models are highlight models."""
    return "highlights" if topic_of(family) else family


def families_of(lake: Lake) -> list[str]:
    return [*TASKS, *map(topic_family, sorted(lake.record.topics))]


def named_family(lake: Lake, target: TaskSettings) -> str:
    """The one that `--task` and `--topic` name."""
    return target.task if target.topic is None else topic_family(topic_named(lake, target.topic).name)


def plain_name(family: str) -> str:
    """For paths and MLflow's names, which cannot hold all that a topic's name may."""
    if not (topic := topic_of(family)):
        return family
    return "-".join(["topic", *re.findall("[a-z0-9]+", folded(topic)), digest(folded(topic), length=8)])
