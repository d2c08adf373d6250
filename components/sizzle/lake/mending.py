"""Making a damaged lake's tables readable again, and finding the videos whose other files are lost or damaged."""

import json
import logging
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import UTC, datetime

import pyarrow as pa
import pyarrow.compute as pc

from sizzle.errors import DamageError
from sizzle.lake.features import FeatureStore
from sizzle.lake.kinds import kinds_of
from sizzle.lake.lake import Lake
from sizzle.lake.layout import PENDING, REELS, SUMMARIES, is_own, reel_path, summary_path_of
from sizzle.lake.parquet import naming_damage, to_parquet
from sizzle.lake.schemas import TABLES, TOPIC_TABLES, VIDEO_TOPICS, VIDEOS, Row
from sizzle.lake.storage import Entry, Store
from sizzle.lake.upgrade import TABLES_SINCE_FORMAT_2

log = logging.getLogger(__name__)
READERS = 8
_EMPTY = "empty.parquet"


def mend_tables(lake: Lake) -> None:
    """The caller holds the lake. A video that has lost rows is marked, so that any run or `score` makes them again."""
    _drop_damaged_batches(lake)
    names = {entry.path.partition("/")[2] for table in TABLES for entry in lake.store.list(table) if is_own(entry.path)}
    with suppress(DamageError):
        names |= {path.partition("/")[2] for path in lake.inventory()}
    for name in sorted(names):
        _mend_files_named(lake, name)
    lake.write_inventory([f"{table}/{name}" for table in TABLES for name in names - {_EMPTY}])


def _drop_damaged_batches(lake: Lake) -> None:
    """Their videos are not yet in `videos` as done, so they are done again."""
    for entry in list(lake.own_files(PENDING)):
        try:
            if table := TABLES.get(entry.path.rpartition("/")[2].removesuffix(".parquet")):
                lake.read_file(entry.path, table)
            else:
                with naming_damage(entry.path):
                    json.loads(lake.store.read(entry.path))
        except DamageError:
            lake.delete([f"{entry.path.rpartition('/')[0]}/videos.parquet"])


def _mend_files_named(lake: Lake, name: str) -> None:
    """The files of one name hold the same videos in every table."""
    tables = {}
    for table, schema in TABLES.items():
        try:
            tables[table] = lake.read_file(f"{table}/{name}", schema)
        except DamageError:
            if lake.record.format_version == 1 and table in TABLES_SINCE_FORMAT_2:  # It has yet to be made.
                tables[table] = schema.empty_table()
                lake.store.write(f"{table}/{name}", to_parquet(schema, []))
            else:
                log.warning("Rebuilding %s.", lake.store.uri_of(f"{table}/{name}"))
    held = tables.get("videos", VIDEOS.empty_table()).to_pylist()
    videos = {row["video_id"]: row for row in held}
    if "topic_highlights" not in tables:  # A video with no rows here has its topics found again, and no more.
        tables["video_topics"] = VIDEO_TOPICS.empty_table()
        lake.store.write(f"video_topics/{name}", to_parquet(VIDEO_TOPICS, []))
    if TABLES.keys() - tables.keys() - {"videos", *TOPIC_TABLES}:
        videos = {video_id: row | {"scoring_version": None} for video_id, row in videos.items()}
    for highlight in tables["highlights"].to_pylist() if "highlights" in tables else ():
        if highlight["video_id"] not in videos:
            videos[highlight["video_id"]] = _stand_in(highlight, name)
    # `videos` goes first, so that a kill cannot hide the loss.
    if "videos" not in tables or list(videos.values()) != held:
        lake.store.write(f"videos/{name}", to_parquet(VIDEOS, [pa.Table.from_pylist(list(videos.values()), VIDEOS)]))
    for table in TABLES.keys() - {"videos"}:
        rows = tables.get(table, TABLES[table].empty_table())
        kept = rows.filter(pc.is_in(rows["video_id"], pa.array(list(videos), pa.string())))
        if table not in tables or len(kept) < len(rows):
            lake.store.write(f"{table}/{name}", to_parquet(TABLES[table], [kept]))


def _stand_in(highlight: Row, file_name: str) -> Row:
    """A row of `videos` that keeps a video's other rows in their place until a run over its source comes."""
    month = datetime.strptime(file_name[:7], "%Y-%m").replace(tzinfo=UTC)
    return (
        dict.fromkeys(VIDEOS.names)
        | {name: highlight[name] for name in ("video_id", "uri", "name", "source_modified_at", "run_id")}
        | {"source": highlight["uri"].removesuffix(f"/{highlight['name']}"), "first_seen_at": month}
        | {"status": "deferred", "error": "Its row was lost. A run over its source restores it.", "retry": True}
        | {"processed_at": datetime.now(UTC)}
    )


def with_damaged_features(features: FeatureStore, videos: Iterable[Row]) -> set[str]:
    """The ids of those of `videos` whose feature files are not all whole. It reads every one."""

    def if_damaged(video: Row) -> str:
        try:
            for kind in kinds_of(has_video=video["has_video"], has_audio=video["has_audio"]):
                if features.spaces.of(kind):
                    features.table(kind, video["video_id"], video["content_id"])
        except DamageError:
            return video["video_id"]
        return ""

    with ThreadPoolExecutor(READERS) as pool:
        return set(pool.map(if_damaged, videos)) - {""}


def with_lost_media(lake: Lake, *, reels: bool, look_inside: bool) -> set[str]:
    """The ids of the videos whose rows name a summary that is gone or, with `reels`, whose reel is gone."""
    entries = [entry for folder in (SUMMARIES, REELS) for entry in lake.store.list(folder) if entry.size_bytes]
    with ThreadPoolExecutor(READERS) as pool:
        mp3s = [entry for entry in entries if look_inside and entry.path.startswith(SUMMARIES)]
        checks = zip(mp3s, pool.map(lambda entry: is_whole_summary(lake.store, entry), mp3s), strict=True)
        held = {entry.path for entry in entries} - {entry.path for entry, is_whole in checks if not is_whole}
    named = lake.read("summary_segments", ["video_id", "summary_uri"]).group_by(["video_id", "summary_uri"])
    lost = {
        row["video_id"] for row in named.aggregate([]).to_pylist() if summary_path_of(row["summary_uri"]) not in held
    }
    with_reels = lake.read("highlights", ["video_id"])["video_id"].unique().to_pylist() if reels else []
    return lost | {video_id for video_id in with_reels if reel_path(video_id) not in held}


def is_whole_summary(store: Store, entry: Entry) -> bool:
    """An MP3's `Info` header states its size in bytes, after four of flags and four that count its frames."""
    with store.open(entry) as file:
        _, found, header = file.read(512).partition(b"Info")
    return bool(found) and entry.size_bytes >= int.from_bytes(header[8:12])
