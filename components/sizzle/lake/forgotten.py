"""The list of the videos that stay out of a lake. It holds hashes of their names and content, and no name."""

import unicodedata
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime

import pyarrow as pa

from sizzle.cache import digest
from sizzle.errors import DamageError, StorageError
from sizzle.lake.lake import Lake
from sizzle.lake.layout import FORGOTTEN
from sizzle.lake.parquet import to_parquet
from sizzle.lake.schemas import DATE, Row, column

IN_PLACE_OF_A_NAME = "(forgotten)"
SCHEMA = pa.schema(  # A row for each version of a file at each place where it has been seen.
    [
        column("video_id", pa.string(), "The id that it had there."),
        column("hash", pa.string(), "Of the whole file. Null if it could not be read.", null=True),
        column("size_bytes", pa.int64(), "The file's size.", null=True),
        column("source_version", pa.string(), "Its ETag or date. Null keeps out any file at that place.", null=True),
        column("uri_key", pa.string(), "The `key_of` its URI."),
        column("name_key", pa.string(), "The `key_of` its name."),
        column("reason", pa.string(), "`named`, or `retention` for `--older-than`."),
        column("models", pa.list_(pa.string()), "The registered models that were trained or chosen on it."),
        column("forgotten_at", DATE, "When it was listed."),
    ]
)


def key_of(text: str) -> str:
    return digest(unicodedata.normalize("NFC", text), length=20)


def entry_for(video: Row, whole_hash: str | None, reason: str, models: Sequence[str] = ()) -> Row:
    """`video` is a row of `videos`."""
    file = {name: video[name] for name in ("video_id", "size_bytes", "source_version")} | {"hash": whole_hash}
    return file | {
        "uri_key": key_of(video["uri"]),
        "name_key": key_of(video["name"]),
        "reason": reason,
        "models": models,
    }


def read_entries(lake: Lake, columns: Sequence[str] | None = None) -> list[Row]:
    if not lake.store.stat(FORGOTTEN):
        return []
    try:
        return lake.read_file(FORGOTTEN, SCHEMA, columns).to_pylist()
    except DamageError as error:
        uri = lake.store.uri_of(FORGOTTEN)
        raise StorageError(f"{uri} is damaged. Restore it, or delete it to let every forgotten video back.") from error


def write_entries(lake: Lake, entries: Iterable[Row]) -> None:
    """The caller holds the lake."""
    lake.store.write(FORGOTTEN, to_parquet(SCHEMA, [pa.Table.from_pylist(list(entries), SCHEMA)]))


def add_entries(lake: Lake, entries: Iterable[Row]) -> None:
    """One that is listed already counts once."""
    now = datetime.now(UTC)
    every = [*read_entries(lake), *(entry | {"forgotten_at": now} for entry in entries)]
    write_entries(lake, {(each["uri_key"], each["hash"], each["source_version"]): each for each in every}.values())
