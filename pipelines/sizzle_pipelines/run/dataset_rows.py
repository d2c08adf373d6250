"""The rows of the extraction dataset: spans go in, decoded windows pass to a GPU, and reports come out."""

from collections.abc import Iterable, Iterator
from dataclasses import asdict, fields
from typing import Any

import numpy as np
import pyarrow as pa

from sizzle.encoders.encoder import Prepared
from sizzle.extraction import Decoded, WindowFeatures
from sizzle.ingest.staging import packed, unpacked
from sizzle.lake.schemas import Row
from sizzle_pipelines.run.state import Cost, Setback, WindowDone

_TEXT, _BYTES = pa.string(), pa.large_binary()
SPANS = pa.schema({"video_id": _TEXT, "first": pa.int32(), "stop": pa.int32()})
_ARRAY = pa.struct({"kind": _TEXT, "name": _TEXT, "dtype": _TEXT, "shape": pa.list_(pa.int64()), "data": _BYTES})
# `type` says which columns a row has: those of a report's class, or those of a decoded window.
ROWS = pa.schema(
    {"type": _TEXT, "video_id": _TEXT, "index": pa.int32(), "is_last": pa.bool_(), "length_s": pa.float64()}
    | {"cause": _TEXT, "message": _TEXT}
    | {"stage": _TEXT, "cpu_s": pa.float64(), "video_ids": pa.list_(_TEXT), "node": _TEXT}
    | {"end_s": pa.float64(), "damage": _TEXT, "tables": pa.map_(_TEXT, _BYTES), "prepared": pa.list_(_ARRAY)}
)
_REPORTS = {each.__name__: each for each in (WindowDone, Setback, Cost)}
Item = WindowDone | Setback | Cost | tuple[str, Decoded]  # A decoded window goes with its `video_id`.


def to_rows(items: Iterable[Item]) -> pa.Table:
    rows = [
        _window_row(*each) if isinstance(each, tuple) else {"type": type(each).__name__} | asdict(each)
        for each in items
    ]
    return pa.Table.from_pylist(rows, ROWS)


def from_rows(block: pa.Table) -> Iterator[Any]:
    for row in block.to_pylist():
        report = _REPORTS.get(row["type"])
        yield report(*(row[each.name] for each in fields(report))) if report else (row["video_id"], _window(row))


def _window_row(video_id: str, window: Decoded) -> Row:
    arrays = [
        {"kind": kind, "name": name, "dtype": array.dtype.str, "shape": array.shape, "data": array.tobytes()}
        for kind, prepared in window.prepared.items()
        for name, array in prepared.items()
    ]
    tables = [(kind, packed(table)) for kind, table in window.features.tables.items()]
    return vars(window.features) | {"type": "Decoded", "video_id": video_id, "tables": tables, "prepared": arrays}


def _window(row: Row) -> Decoded:
    prepared: dict[str, Prepared] = {}
    for array in row["prepared"]:
        values = np.frombuffer(array["data"], array["dtype"]).reshape(array["shape"])
        prepared.setdefault(array["kind"], {})[array["name"]] = values
    tables = {kind: unpacked(data) for kind, data in row["tables"]}
    return Decoded(WindowFeatures(row["index"], row["end_s"], row["is_last"], row["damage"], tables), prepared)
