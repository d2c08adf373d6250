"""What each run spent on each video. Unlike a table, `costs/` keeps the rows of earlier runs."""

from collections import Counter
from collections.abc import Collection, Sequence

import pyarrow as pa
import pyarrow.compute as pc

from sizzle.errors import DamageError
from sizzle.lake.lake import Lake
from sizzle.lake.layout import COSTS
from sizzle.lake.parquet import to_parquet
from sizzle.lake.storage import Store

SCHEMA = pa.schema({"video_id": pa.string(), "cpu_s": pa.float64(), "decoded_s": pa.float64(), "run_id": pa.string()})
FILE_ROWS = 20_000  # A run writes its last file again at each save, until that has this many.


class Costs:
    """Those of one run. A video that is under way when a file fills up has a row in the next one too."""

    def __init__(self) -> None:
        self._videos: dict[str, Counter[str]] = {}
        self._file_number = 0

    def add(self, video_ids: Sequence[str], **amounts: float) -> None:
        """The videos share the amounts equally."""
        for video_id in video_ids:
            shares = {name: amount / len(video_ids) for name, amount in amounts.items()}
            self._videos.setdefault(video_id, Counter(cpu_s=0, decoded_s=0)).update(shares)

    def save(self, store: Store, run_id: str) -> None:
        if rows := [{"video_id": video_id, "run_id": run_id, **spent} for video_id, spent in self._videos.items()]:
            path = f"{COSTS}/{run_id}-{self._file_number}.parquet"
            store.write(path, to_parquet(SCHEMA, [pa.Table.from_pylist(rows, SCHEMA)]))
        if len(rows) >= FILE_ROWS:
            self._videos, self._file_number = {}, self._file_number + 1


def drop_costs(lake: Lake, video_ids: Collection[str]) -> None:
    """Remove the rows of these videos. The caller holds the lake."""
    theirs = pc.field("video_id").isin(pa.array(list(video_ids), pa.string()))
    for file in list(lake.own_files(COSTS)):
        try:
            rows = lake.read_file(file.path, SCHEMA)
        except DamageError:  # It may still hold their ids.
            lake.delete([file.path])
            continue
        if len(kept := rows.filter(~theirs)) < len(rows):
            lake.store.write(file.path, to_parquet(SCHEMA, [kept]))
