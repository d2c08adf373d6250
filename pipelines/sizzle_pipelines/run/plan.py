"""Deciding what a run has to do, from the listing and the `videos` table alone."""

import logging
import time
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field
from functools import cache

import pyarrow as pa
import pyarrow.compute as pc

from sizzle.lake.schemas import USABLE_STATUSES, Row
from sizzle_pipelines.run.sources import Listing, SourceFile, is_selected
from sizzle_pipelines.run.versions import Versions
from sizzle_pipelines.settings.run import SourceSettings

log = logging.getLogger(__name__)
MAX_NAMESAKES = 100
MAX_SKEW_S = 86_400  # A date further ahead than this is from a wrong clock, and says nothing of a file's age.
_COMPARED = [
    "video_id",
    "uri",
    "status",
    "size_bytes",
    "source_version",
    "features_version",
    "scoring_version",
    "retry",
]


@dataclass(frozen=True)
class Namesake:
    """A known video of the same size, which a new file may be under another name."""

    row: Row
    has_vanished: bool  # And the file is new, so this may be its earlier name.


@dataclass(frozen=True)
class Task:
    """A file to be read."""

    file: SourceFile
    previous: Row | None
    namesakes: tuple[Namesake, ...] = ()


@dataclass
class Plan:
    to_read: list[Task] = field(default_factory=list)  # Newest first.
    to_score: list[Row] = field(default_factory=list)  # Their features are in place.
    to_defer: list[tuple[Task, str]] = field(default_factory=list)
    to_prune: list[Row] = field(default_factory=list)
    skipped: int = 0
    filtered: int = 0
    behind: int = 0  # They cannot be scored, as they have only other features.


def is_unchanged(file: SourceFile, video: Row) -> bool:
    return (video["source_version"], video["size_bytes"]) == (file.entry.version, file.entry.size_bytes)


def plan_run(
    listing: Listing, videos: pa.Table, versions: Versions, *, scoring: bool, incomplete: Collection[str] = ()
) -> Plan:
    """`incomplete` names videos that are known to lack some of their features."""
    settings, plan = versions.settings, Plan()
    known = {row["video_id"]: row | {"index": index} for index, row in enumerate(videos.select(_COMPARED).to_pylist())}

    @cache
    def whole(index: int) -> Row:
        return videos.slice(index, 1).to_pylist()[0]

    vanished, by_version = defaultdict(list), defaultdict(list)
    for row in known.values():
        row["has_vanished"] = bool(listing.missed(row["uri"]))
        if row["has_vanished"] and row["status"] != "deleted":
            vanished[row["size_bytes"]].append(row)
        if row["features_version"]:
            by_version[row["size_bytes"], row["source_version"]].append(row)

    for file in listing.files.values():
        entry, previous = file.entry, known.get(file.video_id)
        twins = by_version.get((entry.size_bytes, entry.version), [])
        if not is_selected(file.name, settings.sources) or _is_too_old(file, previous, twins, settings.sources):
            plan.filtered += 1
        elif previous and file.video_id not in incomplete and _needs_no_reading(file, previous, versions):
            if scoring and previous["status"] != "failed" and not versions.has_settings_of(previous):
                plan.to_score.append(whole(previous["index"]))
            else:
                plan.skipped += 1
        else:
            # Where many files share a size, as uncompressed ones do, the version tells which one this was.
            moved = [row for row in twins if row["has_vanished"]]
            alike = moved[:MAX_NAMESAKES] or [*vanished.get(entry.size_bytes, [])[:MAX_NAMESAKES], *twins[-1:]]
            is_new = _is_new(file, previous)
            namesakes = (
                Namesake(whole(row["index"]), is_new and row["has_vanished"]) for row in alike if row is not previous
            )
            task = Task(file, previous and whole(previous["index"]), tuple(namesakes))
            if why := _reason_to_wait(file, settings.sources):
                plan.to_defer.append((task, why))
            else:
                plan.to_read.append(task)
    plan.to_read.sort(key=lambda task: task.file.entry.modified_at, reverse=True)
    if settings.sources.prune:
        gone = (row for rows in vanished.values() for row in rows)
        plan.to_prune = [whole(row["index"]) for row in gone if _may_be_pruned(row, listing, settings.sources)]
    return plan


def _is_too_old(file: SourceFile, previous: Row | None, twins: list[Row], settings: SourceSettings) -> bool:
    """`since` holds back neither a file that is owed another try nor a renamed one, which keeps its date."""
    if not settings.since or file.entry.modified_at >= settings.since or (previous and previous["retry"]):
        return False
    return not (_is_new(file, previous) and any(row["has_vanished"] for row in twins))


def _is_new(file: SourceFile, previous: Row | None) -> bool:
    return not previous or previous["status"] not in USABLE_STATUSES or not is_unchanged(file, previous)


def _reason_to_wait(file: SourceFile, settings: SourceSettings) -> str | None:
    if file.entry.archived:
        return "The object is archived. Restore it, and the next run reads it."
    if settings.min_age and -MAX_SKEW_S < time.time() - file.entry.modified_at.timestamp() < settings.min_age:
        return f"The file is younger than --min-age, {settings.min_age:g} s."
    return None


def _may_be_pruned(video: Row, listing: Listing, settings: SourceSettings) -> bool:
    return all(
        source not in listing.empty_sources and is_selected(name, settings)
        for source, name in listing.missed(video["uri"])
    )


def _needs_no_reading(file: SourceFile, video: Row, versions: Versions) -> bool:
    if not is_unchanged(file, video) or video["retry"]:
        return False
    if video["status"] == "failed":
        return not versions.settings.sources.retry_failed
    return video["status"] in USABLE_STATUSES and video["features_version"] == versions.features(file.sidecar)


def plan_scoring(videos: pa.Table, versions: Versions) -> Plan:
    """Every video whose features are in the lake's spaces and whose rows are of another model or other settings."""
    usable = videos.filter(pc.field("status").isin(USABLE_STATUSES))
    spaces = versions.spaces
    held = usable.filter((pc.field("visual_space") == spaces.visual) & (pc.field("audio_space") == spaces.audio))
    if behind := len(usable) - len(held):
        log.warning("%d videos have only other features. `sizzle run` on their sources makes these.", behind)
    stale = held.filter(pc.field("scoring_version").is_null() | (pc.field("scoring_version") != versions.scoring))
    to_score = stale.sort_by([("source_modified_at", "descending")]).to_pylist()
    return Plan(to_score=to_score, skipped=len(held) - len(stale), behind=behind)
