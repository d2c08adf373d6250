"""Erasing videos from each part of a lake. Every step can be repeated, so a kill midway does no harm."""

import html
import json
import time
from collections.abc import Callable, Collection

import pyarrow as pa
import pyarrow.compute as pc

from sizzle.errors import DamageError
from sizzle.labels.store import forget_labels
from sizzle.lake import layout
from sizzle.lake.cleaning import clear_staging, named_summaries
from sizzle.lake.costs import drop_costs
from sizzle.lake.features import stamp_at
from sizzle.lake.forgotten import add_entries
from sizzle.lake.lake import Lake
from sizzle.lake.parquet import from_parquet, naming_damage, to_parquet
from sizzle.lake.publishing import Publisher
from sizzle.lake.storage import Store
from sizzle_pipelines.forgetting.erasure import Erasure
from sizzle_pipelines.forgetting.mentions import Mentions
from sizzle_pipelines.forgetting.models import erase_from_mlflow_runs

DRAFT_WAIT_S = 1.0


def erase(lake: Lake, publisher: Publisher, erasure: Erasure) -> None:
    """`erasure` has been saved. It is removed last."""
    from sizzle.report.site import refresh_report
    from sizzle.search.segments import copies_of
    from sizzle.search.updating import update_index

    video_ids, content_ids = set(erasure.names), set(erasure.content_ids)
    publisher.check_hold()
    add_entries(lake, erasure.entries)
    _replace_footage_ids(lake, publisher, erasure)
    publisher.remove(video_ids)
    if lake.record.spaces:
        update_index(lake, adds=False)
    forget_labels(lake, content_ids)
    kept = lake.read("videos", ["video_id", "uri"]).to_pydict()
    publisher.check_hold()
    _erase_derived_files(lake, erasure, set(kept["video_id"]))
    drop_costs(lake, video_ids)
    theirs = _is_among("video_id", video_ids) | _is_among("content_id", content_ids)
    _rewrite(lake, layout.LEGACY_CONTENT, lambda rows: rows.filter(~theirs))
    refresh_report(lake)
    publisher.check_hold()
    _erase_mentions(lake, Mentions(erasure.names.values(), [*video_ids, *content_ids], set(kept["uri"])))
    if content_ids:
        erase_from_mlflow_runs(lake, content_ids)
    _erase_drafts(lake.store if lake.store.is_local else copies_of(lake.uri))
    lake.delete([layout.FORGETTING])


def _is_among(column: str, values: Collection[str]) -> pc.Expression:
    return pc.field(column).isin(pa.array(list(values), pa.string()))


def _replace_footage_ids(lake: Lake, publisher: Publisher, erasure: Erasure) -> None:
    """Re-encodes that stay still count as one footage, and as exported if it was."""
    new = erasure.footage_ids
    videos = lake.read("videos").filter(_is_among("footage_id", new) & ~_is_among("video_id", erasure.names))
    if rows := [row | {"footage_id": new[row["footage_id"]]} for row in videos.to_pylist()]:
        publisher.publish({"videos": pa.Table.from_pylist(rows, videos.schema)})

    def replaced(exported: pa.Table) -> pa.Table:
        ids = (new.get(each, each) for each in exported["footage_id"].to_pylist())
        return pa.table([list(filter(None, ids))], exported.schema)

    _rewrite(lake, layout.EXPORTED, replaced)


def _rewrite(lake: Lake, path: str, change: Callable[[pa.Table], pa.Table]) -> None:
    if not lake.store.stat(path):
        return
    try:
        with naming_damage(path):
            rows = from_parquet(lake.store.read(path))
    except DamageError:  # It is of no use, and may still hold their ids.
        return lake.delete([path])
    if not (changed := change(rows)).equals(rows):
        lake.store.write(path, to_parquet(changed.schema, [changed]))


def _erase_derived_files(lake: Lake, erasure: Erasure, kept_ids: set[str]) -> None:
    """A killed run may have left the features and windows of a copy, under an id that has no row yet."""
    video_ids, content_ids, unwanted = set(erasure.names), set(erasure.content_ids), []
    for path in (entry.path for entry in lake.own_files(layout.FEATURES)):
        if (owner := path.rpartition("/")[2].removesuffix(".parquet")) in kept_ids:
            continue
        if owner in erasure.names or not (stamp := stamp_at(lake.store, path)) or stamp.content_id in content_ids:
            video_ids.add(owner)
            unwanted.append(path)
    if erasure.is_named:  # Windows do not say whose they are. Nightly retention must not undo each night's work.
        video_ids |= set(lake.store.folders(layout.STAGING)) - kept_ids
    clear_staging(lake, video_ids)
    # Those of a file's earlier content cannot be told from other summaries that no row names any more.
    unwanted += {entry.path for entry in lake.own_files(layout.SUMMARIES)} - named_summaries(lake)
    lake.delete([*map(layout.reel_path, video_ids), *unwanted])


def _erase_mentions(lake: Lake, mentions: Mentions) -> None:
    """From run records, sweeps' errors, the gates' pages and what trainings have left."""

    def texts(folder: str, suffix: str = "") -> list[str]:
        return [entry.path for entry in lake.own_files(folder) if entry.path.endswith(suffix)]

    def text_of(path: str) -> str:
        try:
            return lake.store.read(path).decode(errors="replace")
        except FileNotFoundError:  # A training has just removed it.
            return ""

    for path in texts(layout.RUNS) + texts(layout.SWEEPS, ".json"):
        try:
            held = json.loads(text := text_of(path))
        except ValueError:
            lake.delete([path] * mentions.are_in(text))
            continue
        if (kept := mentions.taken_from(held)) != held:
            lake.store.write(path, json.dumps(kept, indent=1).encode())
    lake.delete([path for path in texts(layout.DATA_DOCS) if mentions.are_in(html.unescape(text_of(path)))])
    for folder in (f"{layout.TRAINING}/{name}" for name in list(lake.store.folders(layout.TRAINING))):
        if any(mentions.has_id(text_of(path)) for path in texts(folder)):
            lake.delete(texts(folder))


def _erase_drafts(store: Store) -> None:
    """Those of killed writers. A command that takes no lock, and is writing just now, has finished after the wait."""
    if drafts := [each.path for each in store.list(layout.DRAFTS, follow_links=False) if layout.is_own(each.path)]:
        time.sleep(DRAFT_WAIT_S)
        store.delete(drafts)
