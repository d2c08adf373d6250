"""Deciding what a run has to do, from the listing and the `videos` table."""

import logging
import time
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase

import pyarrow as pa
import pyarrow.compute as pc

from sizzle.ingest.discovery import Listing, SourceFile, ToRead
from sizzle.ingest.legacy_content import LegacyContent
from sizzle.lake import redoing
from sizzle.lake.ids import is_legacy_id
from sizzle.lake.kinds import Spaces
from sizzle.lake.lake import Lake
from sizzle.lake.schemas import USABLE_STATUSES, Row
from sizzle.topics.rows import with_current_topics
from sizzle_pipelines.run.state import Setback, Stored
from sizzle_pipelines.run.versions import Versions
from sizzle_pipelines.settings.run import SourceSettings

log = logging.getLogger(__name__)
MAX_SAME_SIZE_VIDEOS = 100
MAX_SKEW_S = 86_400  # A date further ahead than this is from a wrong clock, and says nothing of a file's age.


class KnownVideos:
    """The `videos` table by id. Whole rows are slow to make, so they are made only for the videos that have work."""

    _COMPARED = "video_id uri name status content_id size_bytes source_version features_version scoring_version retry"

    def __init__(self, table: pa.Table) -> None:
        self.table = table
        self.brief = {row["video_id"]: row for row in table.select(self._COMPARED.split()).to_pylist()}
        self._places = dict(zip(self.brief, range(len(table)), strict=False))

    def whole(self, video_id: str) -> Row | None:
        return self.table.slice(self._places[video_id], 1).to_pylist()[0] if video_id in self._places else None

    def of_sizes(self, sizes_bytes: Collection[int]) -> list[Row]:
        """The brief rows of the videos whose content is known and has one of these sizes."""
        has_size = pc.is_in(self.table["size_bytes"], pa.array(list(sizes_bytes), pa.int64()))
        video_ids = self.table["video_id"].filter(pc.and_(has_size, self.table["content_id"].is_valid()))
        return [self.brief[video_id] for video_id in video_ids.to_pylist()]

    def with_known_date(self, file: SourceFile) -> SourceFile:
        """For an unchanged file. A move to another store has given it a new date, which would make it look new."""
        modified_at = self.table["source_modified_at"][self._places[file.video_id]].as_py()
        return replace(file, entry=replace(file.entry, modified_at=modified_at or file.entry.modified_at))

    def in_spaces(self, spaces: Spaces, among: pa.ChunkedArray | None = None) -> pa.Table:
        """The usable videos whose features are in these spaces. `among` is a mask, which saves copying the others."""
        table = self.table if among is None else self.table.filter(among)
        in_spaces = (pc.field("visual_space") == spaces.visual) & (pc.field("audio_space") == spaces.audio)
        return table.filter(pc.field("status").isin(USABLE_STATUSES) & in_spaces)


@dataclass
class Plan:
    versions: Versions
    known: KnownVideos
    to_read: list[ToRead] = field(default_factory=list)  # Newest first.
    to_score: list[Stored] = field(default_factory=list)
    to_defer: list[tuple[ToRead, Setback]] = field(default_factory=list)
    to_prune: list[str] = field(default_factory=list)  # By `video_id`, as are those whose files have
    vanished: set[str] = field(default_factory=set)  # left their place, and may have been renamed.
    moved: list[str] = field(default_factory=list)  # The new URIs of videos whose source has moved.
    kept_out: list[str] = field(default_factory=list)  # The URIs of files that have been forgotten.
    skipped: int = 0
    filtered: int = 0
    behind: int = 0  # They cannot be scored, as they have only other features.

    def as_uris(self) -> dict[str, list[str]]:
        return {
            "process": [task.file.uri for task in self.to_read],
            "score": [video.row["uri"] for video in self.to_score],
            "defer": [task.file.uri for task, _ in self.to_defer],
            "move": self.moved,
            "keep out": self.kept_out,
            "prune": [self.known.brief[video_id]["uri"] for video_id in self.to_prune],
        }


def plan_reading(plan: Plan, listing: Listing, legacy: LegacyContent, damaged: Collection[str]) -> set[str]:
    """Fill in the files to read, defer and prune. Gives the ids of the listed videos that need no reading.

    `damaged` names the videos whose features are not whole.
    """
    settings, known, current = plan.versions.settings.sources, plan.known.brief, set[str]()
    redo = redoing.new_token() if settings.redo else ""
    for row in (row for video_id, row in known.items() if video_id not in listing.files):
        if row["status"] != "deleted" and listing.missed(row["uri"]):
            plan.vanished.add(row["video_id"])

    others = []  # Few on most nights, so only these are compared with other videos.
    for file in listing.files.values():
        previous = known.get(file.video_id)
        is_known = bool(previous and file.is_as_in(previous) and not legacy.is_mistaken(previous))
        if not is_selected(file.name, settings) or (is_known and _is_too_old(file, previous, settings)):
            plan.filtered += 1
        elif previous and is_known and file.video_id not in damaged and _is_current(file, previous, plan.versions):
            current.add(file.video_id)
        else:
            others.append((file, previous, is_known))

    by_size, by_version = defaultdict(list), defaultdict(list)
    same_size = plan.known.of_sizes({file.entry.size_bytes for file, *_ in others})
    for row in sorted(same_size, key=lambda row: row["video_id"] not in plan.vanished):
        by_size[row["size_bytes"]].append(row)
        by_version[row["size_bytes"], row["source_version"]].append(row)
    for file, previous, is_known in others:
        twins = by_version.get((file.entry.size_bytes, file.entry.version), [])
        may_be_renamed = bool(twins) and twins[0]["video_id"] in plan.vanished
        if _is_too_old(file, previous, settings) and not may_be_renamed:
            plan.filtered += 1
        else:
            # Where many files share a size, as uncompressed ones do, those that also share the version come first.
            alike = [*twins[:MAX_SAME_SIZE_VIDEOS], *by_size.get(file.entry.size_bytes, [])[:MAX_SAME_SIZE_VIDEOS]]
            content_id = previous["content_id"] if previous and is_known else None
            owed = (redoing.owed_token(row) for row in [previous, *alike] if row)  # It may have been renamed since.
            task = ToRead(
                plan.known.with_known_date(file) if is_known else file,
                content_id or _legacy_id_by_etag(file, twins, legacy),
                legacy.ids_by_hash(file.entry.size_bytes),
                {row["video_id"]: row["content_id"] for row in alike if row is not previous},
                has_row=bool(previous and previous["source_version"]),
                redo=next(filter(None, owed), redo),
            )
            if why := _reason_to_wait(file, settings):
                plan.to_defer.append((task, Setback(file.video_id, "deferred", why)))
            else:
                plan.to_read.append(task)
    plan.to_read.sort(key=lambda task: task.file.entry.modified_at, reverse=True)
    if settings.prune:
        plan.to_prune = _prunable(
            [row for row in known.values() if row["video_id"] in plan.vanished], listing, settings
        )
    return current


def plan_scoring(plan: Plan, listed: Collection[str] | None, lost_media: Collection[str]) -> None:
    """Fill in the videos to score from their stored features.

    `score` takes every video of another model or other settings. A run takes only the `listed` ones, and leaves a
    new champion to `score`. Both take any video that has lost rows, summaries or its reel.
    """
    versions, table = plan.versions, plan.known.table
    is_outdated = pc.not_equal(table["scoring_version"], versions.scoring).fill_null(True)
    may_be_due = pc.or_(is_outdated, pc.is_in(table["video_id"], pa.array(list(lost_media), pa.string())))
    held = plan.known.in_spaces(versions.spaces, None if listed is None else may_be_due)
    busy = {task.video_id for task in [*plan.to_read, *(task for task, _ in plan.to_defer)]} | plan.vanished

    def is_due(video_id: str, version: str | None, model: str | None) -> bool:
        if video_id in lost_media or (model and not version):
            return video_id not in busy
        return (
            version != versions.scoring if listed is None else video_id in listed and not versions.has_settings(version)
        )

    columns = held.select(["video_id", "scoring_version", "model"]).to_pydict().values()
    due = held.filter(pa.array(map(is_due, *columns), pa.bool_())).sort_by([("source_modified_at", "descending")])
    plan.to_score = list(map(Stored, due.to_pylist()))
    considered = set(held["video_id"].to_pylist() if listed is None else listed)
    plan.skipped = len(considered.difference(due["video_id"].to_pylist()))
    if listed is None and (
        behind := len(plan.known.table.filter(pc.field("status").isin(USABLE_STATUSES))) - len(held)
    ):
        log.warning("%d videos have only other features. `sizzle run` on their sources makes these.", behind)
        plan.behind = behind


def plan_topics(plan: Plan, lake: Lake, listed: Collection[str] | None) -> None:
    """Add the scored videos whose topics alone are out of date. A run takes them all, whichever sources it lists."""
    if not (wanted := {each.topic.name: each.version for each in plan.versions.topics}):
        return
    others: list[ToRead | Stored] = [*plan.to_read, *plan.to_score, *(task for task, _ in plan.to_defer)]
    planned, table = pa.array([*plan.to_prune, *(each.video_id for each in others)], pa.string()), plan.known.table
    is_settled = pc.is_in(table["video_id"], pa.concat_arrays([with_current_topics(lake, wanted), planned]))
    is_due = pc.and_not(table["model"].is_valid(), is_settled)
    due = plan.known.in_spaces(plan.versions.spaces, is_due).sort_by([("source_modified_at", "descending")])
    plan.to_score += [Stored(row, topics_only=True) for row in due.to_pylist()]
    plan.skipped -= sum(listed is None or video_id in listed for video_id in due["video_id"].to_pylist())


def is_selected(name: str, settings: SourceSettings) -> bool:
    """Whether `include` and `exclude` let it through. Patterns ignore letter case."""
    if not (settings.include or settings.exclude):
        return True

    def matches(patterns: tuple[str, ...]) -> bool:
        path = f"/{name}/".lower()
        return any(fnmatchcase(path, f"*/{pattern.lower().removeprefix('./').strip('/')}/*") for pattern in patterns)

    return (not settings.include or matches(settings.include)) and not (settings.exclude and matches(settings.exclude))


def _is_too_old(file: SourceFile, previous: Row | None, settings: SourceSettings) -> bool:
    """`since` does not hold back a file that is owed another try."""
    return bool(settings.since and file.entry.modified_at < settings.since) and not (previous and previous["retry"])


def _is_current(file: SourceFile, video: Row, versions: Versions) -> bool:
    if video["retry"] or versions.settings.sources.redo:
        return False
    if video["status"] == "failed":
        return not versions.settings.sources.retry_failed
    return video["status"] in USABLE_STATUSES and redoing.hash_of(video) == versions.features(file.sidecars)


def _legacy_id_by_etag(file: SourceFile, twins: list[Row], legacy: LegacyContent) -> str | None:
    """An object of the same size and ETag is the same content, also where that was never hashed."""
    same = (row for row in twins if is_legacy_id(row["content_id"]) and not legacy.is_mistaken(row))
    return None if file.store.is_local else next((row["content_id"] for row in same), None)


def _reason_to_wait(file: SourceFile, settings: SourceSettings) -> str | None:
    if file.entry.archived:
        return "The object is archived. Restore it, and the next run reads it."
    if settings.min_age and -MAX_SKEW_S < time.time() - file.entry.modified_at.timestamp() < settings.min_age:
        return f"The file is younger than --min-age, {settings.min_age:g} s."
    return None


def _prunable(vanished: list[Row], listing: Listing, settings: SourceSettings) -> list[str]:
    prunable, empty_places = [], set[str]()
    for row in vanished:
        sources = listing.missed(row["uri"])
        if all(is_selected(name, settings) for _, name in sources):
            empty = {place for source, name in sources if (place := listing.empty_place(source, name))}
            empty_places |= empty
            prunable += [] if empty else [row["video_id"]]
    for place in sorted(empty_places)[:10]:
        log.warning("%s holds no video, as if unmounted, so its rows stay. To prune them, remove the folder.", place)
    return prunable
