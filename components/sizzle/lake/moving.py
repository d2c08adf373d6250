"""Giving published rows their new addresses after a source or the lake has moved. They keep their `run_id`."""

from collections.abc import Sequence

import pyarrow as pa
import pyarrow.compute as pc

from sizzle.lake.lake import Lake
from sizzle.lake.layout import SUMMARIES, summary_path_of
from sizzle.lake.publishing import Publisher
from sizzle.lake.schemas import TABLES, VIDEOS, Row

_PLACE = ("uri", "name")


def publish_places(lake: Lake, publisher: Publisher, rows: Sequence[Row]) -> None:
    """Publish these rows of `videos`, and their places in every table that repeats them."""
    tables = {"videos": (videos := pa.Table.from_pylist(list(rows), VIDEOS))}
    for name, schema in TABLES.items():
        if name != "videos" and "uri" in schema.names:
            table = lake.read(name, video_ids=videos["video_id"].to_pylist())
            owners = videos.take(pc.index_in(table["video_id"], videos["video_id"]))
            tables[name] = pa.table([(owners if each in _PLACE else table)[each] for each in schema.names], schema)
    publisher.publish(tables)


def readdress_summaries(lake: Lake, publisher: Publisher) -> bool:
    """Make each `summary_uri` name the lake's present place. False if all did already."""
    schema, has_changed = TABLES["summary_segments"], False
    for path in lake.table_files("summary_segments"):
        uris = lake.read_file(path, schema, ["summary_uri"])["summary_uri"]
        if pc.all(pc.starts_with(uris, lake.store.uri_of(f"{SUMMARIES}/")), min_count=0).as_py():
            continue
        rows, old = lake.read_file(path, schema), uris.unique()
        new = pa.array([lake.store.uri_of(summary_path_of(uri)) for uri in old.to_pylist()])
        column = schema.get_field_index("summary_uri")
        rows = rows.set_column(column, schema.field(column), new.take(pc.index_in(uris, old)))
        videos = lake.read_file(f"videos/{path.partition('/')[2]}", VIDEOS)
        publisher.amend({"summary_segments": rows, "videos": videos})
        has_changed = True
    return has_changed
