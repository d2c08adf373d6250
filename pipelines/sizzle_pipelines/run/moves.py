"""Following a source, or the lake itself, to a new place."""

import logging
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

import pyarrow as pa
import pyarrow.compute as pc

from sizzle.errors import SizzleError
from sizzle.ingest.discovery import Listing, SourceFile, ToRead
from sizzle.ingest.hashing import READERS
from sizzle.ingest.legacy_content import LegacyContent
from sizzle.lake import redoing
from sizzle.lake.lake import Lake
from sizzle.lake.moving import publish_places, readdress_summaries
from sizzle.lake.publishing import Publisher
from sizzle.lake.schemas import RENAMED_TO, VIDEOS, Row
from sizzle_pipelines.run.plan import KnownVideos, Plan, is_selected
from sizzle_pipelines.run.record import RunRecord
from sizzle_pipelines.run.state import row_after_removal
from sizzle_pipelines.run.versions import Versions

if TYPE_CHECKING:
    from sizzle.ingest.moves import Move

log = logging.getLogger(__name__)


def follow_lake(lake: Lake, publisher: Publisher) -> None:
    """Bring the addresses in a lake that has been moved or copied up to date. Each step can be repeated."""
    if lake.record.uri == lake.uri:
        return
    if readdress_summaries(lake, publisher) or lake.record.uri:
        from sizzle.report.site import refresh_report

        log.info("The lake has moved here, so its addresses are brought up to date.")
        refresh_report(lake)
    if lake.record.uri:
        from sizzle.search.segments import drop_copies

        drop_copies(lake.record.uri, kept=())
    if lake.record.registry:
        from sizzle_pipelines.registry.moving import readdress_artifacts

        readdress_artifacts(lake)
    lake.update_record(uri=lake.uri)


def follow_sources(
    lake: Lake, publisher: Publisher | None, plan: Plan, listing: Listing, legacy: LegacyContent, record: RunRecord
) -> None:
    """Give the files that have moved the rows and ids that they had. With no `publisher`, only in the plan."""
    known, settings = plan.known, plan.versions.settings.sources
    arrivals = [file for file in listing.files.values() if _is_unread(file, known.brief.get(file.video_id))]
    if not arrivals:
        return
    sizes = pa.array({file.entry.size_bytes for file in arrivals}, pa.int64())
    alike = known.table.filter(pc.field("size_bytes").isin(sizes) & (pc.field("status") != "deleted"))
    away = alike.filter(~pc.field("video_id").isin(pa.array(list(listing.files), pa.string())))
    if not len(away):
        return
    from sizzle.ingest.moves import MoveFinder

    finder, changed = MoveFinder(away.to_pylist(), listing, legacy, presumes=not publisher), list[Row]()
    arrivals = [file for file in arrivals if is_selected(file.name, settings)]
    for moves in finder.batches(arrivals, record.is_out_of_time):
        with ThreadPoolExecutor(READERS) as pool:
            rows = list(pool.map(partial(_row_after, lake, plan.versions), moves))
        for move in moves:
            listing.give_id(move.file, move.row["video_id"])
            # A file that was seen before it had fully arrived has a row of its own.
            if (early := known.whole(move.file.video_id)) and early["status"] != "deleted":
                why = f"{RENAMED_TO}{move.file.uri}."
                rows.append(row_after_removal(early, why, early["run_id"], early["processed_at"]))
        changed += rows
        plan.moved += [move.file.uri for move in moves]
        if publisher:
            publish_places(lake, publisher, rows)
            record.moved += len(moves)
            log.info("%d videos have been found in a new place.", record.moved)
    if changed and publisher and not plan.versions.settings.delivery.report:
        from sizzle.report.site import refresh_report

        refresh_report(lake)
    if changed:
        new = pa.Table.from_pylist(changed, VIDEOS)
        plan.known = KnownVideos(
            pa.concat_tables([known.table.filter(~pc.field("video_id").isin(new["video_id"])), new])
        )


def _row_after(lake: Lake, versions: Versions, move: "Move") -> Row:
    """Subtitle files get new dates in another store. If they give the cues that the words came from, nothing is due."""
    row, file, spaces = move.new_row, replace(move.file, video_id=move.row["video_id"]), versions.spaces
    version = versions.features(file.sidecars)
    is_in_spaces = (lake.record.spaces, row["visual_space"], row["audio_space"]) == (
        spaces,
        spaces.visual,
        spaces.audio,
    )
    if file.sidecars and is_in_spaces and redoing.hash_of(row) not in (version, redoing.OWED):
        from sizzle.ingest.probing import compared_with_lake, open_file

        task, settings = ToRead(file, row["content_id"]), versions.settings
        with suppress(SizzleError, OSError):  # The run then looks at it like any changed file.
            probed = open_file(task, settings.features, settings.words, lambda: None)
            if not compared_with_lake(lake.features, task, probed).missing:
                return row | {"features_version": redoing.with_token(version, redoing.token_of(row))}
    return row


def _is_unread(file: SourceFile, row: Row | None) -> bool:
    """Whether no content is known at its place, and the run would try to read it."""
    if not row or row["status"] == "deleted":
        return True
    return not row["content_id"] and (row["retry"] or not file.is_as_in(row))
