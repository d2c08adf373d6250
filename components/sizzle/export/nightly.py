"""Exporting the best of the footage that is new since the last such export, so that no moment is delivered twice."""

from collections.abc import Sequence

import pyarrow as pa

from sizzle.cache import digest
from sizzle.export.export import RENDERED, Exported, export, plain_name
from sizzle.export.selection import Selection
from sizzle.lake.lake import Lake
from sizzle.lake.layout import EXPORTED
from sizzle.lake.parquet import from_parquet, to_parquet
from sizzle.lake.video_rows import listed_videos
from sizzle.render.styling import Style
from sizzle.topics.store import topics_of
from sizzle.variety.top import footage_of

_SCHEMA = pa.schema([("footage_id", pa.string())])


def export_new_footage(
    lake: Lake, kinds: Sequence[str], out: str, top: int, style: Style, patience_s: float
) -> list[Exported]:
    """The caller holds the lake. Footage counts as exported only at the end, so the next run makes up for a crash."""
    earlier = set(
        from_parquet(lake.store.read(EXPORTED))["footage_id"].to_pylist() if lake.store.stat(EXPORTED) else ()
    )
    new = [video for video in listed_videos(lake) if video["model"] and footage_of(video) not in earlier]
    if not new:
        return []
    folders: dict[str | None, str] = {None: out}
    for topic in topics_of(lake):  # Names that differ only in their signs get folders of their own.
        name = plain_name(topic.name)
        folders[topic.name] = f"{out}/topics/{name if name == topic.name else f'{name}_{digest(topic.name, length=6)}'}"
    done = [
        export(
            lake, new, kind, folder, Selection(top, topic), style if kind in RENDERED else None, patience_s=patience_s
        )
        for topic, folder in folders.items()
        for kind in dict.fromkeys(kinds)
    ]
    footage_ids = sorted(earlier | {footage_of(video) for video in new})
    lake.store.write(EXPORTED, to_parquet(_SCHEMA, [pa.table([footage_ids], _SCHEMA)]))
    return done
