"""Files in a folder or under an `s3://` prefix, behind one interface. Sources and lakes both use it."""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import BinaryIO, Protocol

from sizzle.errors import UsageError

PATIENCE_S = 90.0


@dataclass(frozen=True, slots=True)
class Entry:
    path: str  # Below the store's root, with forward slashes.
    size_bytes: int
    modified_at: datetime
    version: str  # Changes whenever the file does.
    archived: bool = False


class Store(Protocol):
    """A missing file raises FileNotFoundError, and any other trouble a StorageError. Stores can be pickled."""

    uri: str
    is_local: bool

    def uri_of(self, path: str) -> str: ...

    def list(self, folder: str = "", *, on_error: Callable[[str], object] | None = None) -> Iterator[Entry]:
        """Every file below `folder`. With `on_error`, a part that cannot be listed is reported to it and passed by."""

    def starting_with(self, prefix: str) -> Iterator[Entry]:
        """The files directly in the root whose names start with `prefix`."""

    def folders(self, folder: str) -> Iterator[str]:
        """The names of the folders directly in `folder`."""

    def stat(self, path: str) -> Entry | None: ...

    def read(self, path: str) -> bytes: ...

    def open(self, entry: Entry) -> BinaryIO:
        """A seekable stream that fetches only what is read."""

    def write(self, path: str, data: bytes | Path) -> None:
        """Replace the file atomically, with bytes or with a copy of a local file."""

    def update(self, path: str, change: Callable[[bytes | None], bytes | None]) -> None:
        """Replace the file with `change(its bytes, or None)`, losing no concurrent update. None leaves it as it is.

        `change` is called again if someone else wrote in the meantime.
        """

    def delete(self, paths: Iterable[str]) -> None:
        """Remove those of the files that exist."""


def canonical_uri(location: str | Path) -> str:
    """One spelling for each place, since ids derive from it."""
    text = str(location)
    if not text.strip():
        raise UsageError("A source or lake is an empty string. Give a path or an s3:// address.")
    if scheme := re.match(r"([A-Za-z][A-Za-z0-9+.-]+)://", text):
        rest = text[scheme.end() :].strip("/")
        if scheme[1].lower() != "s3" or not rest:
            raise UsageError(f"Cannot use {scheme[0]}...: give a local path or s3://BUCKET/PREFIX.")
        return f"s3://{rest}"
    return os.path.realpath(Path(text).expanduser())


def open_store(location: str | Path, patience_s: float = PATIENCE_S) -> Store:
    """`patience_s` is how long an object store may be away before a request gives up."""
    uri = canonical_uri(location)
    if uri.startswith("s3://"):
        from sizzle.lake.s3 import S3Store

        return S3Store(uri, patience_s)
    from sizzle.lake.local import LocalStore

    return LocalStore(uri)
