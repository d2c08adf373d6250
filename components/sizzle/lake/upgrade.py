"""Bringing an older lake to the present format. Each step can be repeated, so a kill midway does no harm."""

import re
from collections.abc import Iterable

import pyarrow as pa
import pyarrow.compute as pc

from sizzle.lake.lake import FORMAT_VERSION, Lake
from sizzle.lake.layout import RUNS
from sizzle.lake.parquet import naming_damage, open_parquet, to_parquet
from sizzle.lake.schemas import TABLES, USABLE_STATUSES, VIDEOS
from sizzle.lake.storage import without_credentials

# Format 1 had no `defect` column. In `error`, one of these followed the defect.
_SETBACK_NOTE = re.compile("These rows (are from an earlier run|could not be scored again).*", re.DOTALL)
TABLES_SINCE_FORMAT_2 = TABLES.keys() - {"clips", "highlights", "summary_segments", "words", "videos"}


def upgrade(lake: Lake) -> None:
    """The caller holds the lake, and no batch is pending."""
    files = {path for table in TABLES for path in lake.table_files(table)}
    paths = sorted(path for path in files if path.startswith("videos/"))
    tables: Iterable[pa.Table] = (_with_defects(lake.read_file(path, VIDEOS)) for path in paths)
    if lake.record.spaces and not lake.record.imported:
        from sizzle.lake.copies.footages import with_footage_ids

        tables = with_footage_ids(tables, lake.features)
    for path, videos in zip(paths, tables, strict=True):
        lake.store.write(path, to_parquet(VIDEOS, [videos]))
    for entry in lake.own_files(RUNS):
        text = lake.store.read(entry.path).decode(errors="replace")
        if (safe := without_credentials(text)) != text:
            lake.store.write(entry.path, safe.encode())
    # Rows in any table show that `videos` had a file of the same name.
    implied = {f"videos/{path.partition('/')[2]}" for path in files}
    for path in paths:
        for table in TABLES_SINCE_FORMAT_2:  # Or their absence would be taken for a loss.
            if (new := f"{table}/{path.partition('/')[2]}") not in files:
                lake.store.write(new, to_parquet(TABLES[table], []))
                implied.add(new)
    lake.write_inventory({path for path in files | implied if not path.endswith("/empty.parquet")})
    lake.update_record(format_version=FORMAT_VERSION)


def add_columns(lake: Lake) -> None:
    """Give every file of `videos` the present columns, since a glob needs one schema. The caller holds the lake."""
    empty = "videos/empty.parquet"  # It is written last, and so shows whether the others have been.
    with naming_damage(lake.store.uri_of(empty)):
        if set(VIDEOS.names) <= set(open_parquet(lake.store.read(empty)).schema_arrow.names):
            return
    for path in sorted({*lake.table_files("videos")} - {empty}):
        lake.store.write(path, to_parquet(VIDEOS, [lake.read_file(path, VIDEOS)]))
    lake.store.write(empty, to_parquet(VIDEOS, []))


def _with_defects(videos: pa.Table) -> pa.Table:
    errors = pc.if_else(pc.is_in(videos["status"], pa.array(USABLE_STATUSES)), videos["error"], None).to_pylist()
    defects = pa.array([_SETBACK_NOTE.sub("", error or "").strip() or None for error in errors], pa.string())
    return videos.set_column(VIDEOS.get_field_index("defect"), VIDEOS.field("defect"), defects)
