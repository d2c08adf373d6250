"""Deciding what a run has to do, from the listing and the `videos` table alone."""

import logging
from collections import defaultdict
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

import pyarrow as pa
import pyarrow.compute as pc

from sizzle.lake.schemas import USABLE_STATUSES, Row
from sizzle_pipelines.run.sources import Listing, SourceFile, is_selected
from sizzle_pipelines.run.versions import Versions

log = logging.getLogger(__name__)
_COMPARED = [
    "video_id",
    "source",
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
    has_vanished: bool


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


def is_unchanged(file: SourceFile, video: Row) -> bool:
    return (video["source_version"], video["size_bytes"]) == (file.entry.version, file.entry.size_bytes)


def plan_run(listing: Listing, videos: pa.Table, versions: Versions, *, scoring: bool) -> Plan:
    settings, plan = versions.settings, Plan()
    known = {row["video_id"]: row | {"index": index} for index, row in enumerate(videos.select(_COMPARED).to_pylist())}

    def whole(row: Row) -> Row:
        return videos.slice(row["index"], 1).to_pylist()[0]

    def has_vanished(row: Row) -> bool:
        return row["source"] in listing.whole_sources and row["video_id"] not in listing.files

    vanished, by_version = defaultdict(list), {}
    for row in known.values():
        if row["status"] != "deleted" and has_vanished(row):
            vanished[row["size_bytes"]].append(row)
        elif row["features_version"]:
            by_version[row["size_bytes"], row["source_version"]] = row
    settled_at = datetime.now(UTC) - timedelta(seconds=settings.min_age)
    for file in listing.files.values():
        entry, previous = file.entry, known.get(file.video_id)
        if not is_selected(file.name, settings) or (settings.since and entry.modified_at < settings.since):
            plan.filtered += 1
        elif previous and _needs_no_reading(file, previous, versions):
            if scoring and previous["status"] != "failed" and not versions.has_settings_of(previous):
                plan.to_score.append(whole(previous))
            else:
                plan.skipped += 1
        else:
            alike = [*vanished.get(entry.size_bytes, ()), by_version.get((entry.size_bytes, entry.version))]
            # Where many files share a size, as uncompressed ones do, the version tells which one this was.
            same = [row for row in alike if row and is_unchanged(file, row) and has_vanished(row)]
            others = [row for row in same or alike if row and row["video_id"] != file.video_id][:100]
            task = Task(
                file, previous and whole(previous), tuple(Namesake(whole(row), has_vanished(row)) for row in others)
            )
            if entry.archived:
                plan.to_defer.append((task, "The object is archived. Restore it, and the next run reads it."))
            elif settings.min_age and entry.modified_at > settled_at:
                plan.to_defer.append((task, f"The file is younger than --min-age, {settings.min_age:g} s."))
            else:
                plan.to_read.append(task)
    plan.to_read.sort(key=lambda task: task.file.entry.modified_at, reverse=True)
    if settings.prune:
        gone = (whole(row) for rows in vanished.values() for row in rows)
        plan.to_prune = [row for row in gone if is_selected(row["name"], settings)]
    return plan


def _needs_no_reading(file: SourceFile, video: Row, versions: Versions) -> bool:
    if not is_unchanged(file, video) or video["retry"]:
        return False
    if video["status"] == "failed":
        return not versions.settings.retry_failed
    return video["status"] in USABLE_STATUSES and video["features_version"] == versions.features(file.sidecar)


def plan_scoring(videos: pa.Table, versions: Versions) -> Plan:
    """Every video whose features are in the lake's spaces and whose rows are of another model or other settings."""
    usable = videos.filter(pc.field("status").isin(USABLE_STATUSES))
    spaces = versions.spaces
    held = usable.filter((pc.field("visual_space") == spaces.visual) & (pc.field("audio_space") == spaces.audio))
    if len(held) < len(usable):
        log.warning(
            "%d videos have only other features. `sizzle run` on their sources makes these.", len(usable) - len(held)
        )
    stale = held.filter(pc.field("scoring_version").is_null() | (pc.field("scoring_version") != versions.scoring))
    return Plan(
        to_score=stale.sort_by([("source_modified_at", "descending")]).to_pylist(), skipped=len(usable) - len(stale)
    )
