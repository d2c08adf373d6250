"""Arrow tables as Parquet bytes."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

import pyarrow as pa
import pyarrow.parquet as pq

from sizzle.errors import DamageError

ROW_GROUP_ROWS = 250_000
THREADED_BYTES = 1 << 20  # For a smaller file, threads cost more than they save.


def to_parquet(schema: pa.Schema, parts: Iterable[pa.Table]) -> bytes:
    """One file of `parts`, of which one at a time is held in memory."""
    sink = pa.BufferOutputStream()
    repetitive = [field.name for field in schema if pa.types.is_string(field.type)]
    with pq.ParquetWriter(
        sink, schema, compression="zstd", use_dictionary=repetitive, write_page_checksum=True
    ) as writer:
        waiting = schema.empty_table()
        for part in parts:
            waiting = pa.concat_tables([waiting, part.cast(schema)])
            if len(waiting) >= ROW_GROUP_ROWS // 2:
                writer.write_table(waiting, ROW_GROUP_ROWS)
                waiting = schema.empty_table()
        if len(waiting):
            writer.write_table(waiting)
    return sink.getvalue().to_pybytes()


def open_parquet(data: bytes) -> pq.ParquetFile:
    return pq.ParquetFile(pa.BufferReader(data), page_checksum_verification=True)


def from_parquet(data: bytes, columns: Sequence[str] | None = None) -> pa.Table:
    return open_parquet(data).read(columns, use_threads=len(data) > THREADED_BYTES)


def in_schema(rows: pa.Table, schema: pa.Schema) -> pa.Table:
    """A column that was added after `rows` were written is null."""
    held = set(rows.column_names)
    return pa.table(
        [
            pa.nulls(len(rows), each.type) if each.nullable and each.name not in held else rows[each.name]
            for each in schema
        ],
        schema,
    )


@contextmanager
def naming_damage(uri: str) -> Iterator[None]:
    """For a block that reads and parses one file of the lake."""
    try:
        yield
    except FileNotFoundError as error:
        raise DamageError.of(uri, "is missing") from error
    except (pa.ArrowException, OSError, ValueError, KeyError, TypeError) as error:
        raise DamageError.of(uri) from error
