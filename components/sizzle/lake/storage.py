"""Files in a folder or under an `s3://` prefix, behind one interface. Sources and lakes both use it."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import BinaryIO, Protocol

PATIENCE_S = 90.0
OnError = Callable[[str, str], object]  # Takes a path below the store's root, and why it cannot be listed.
# A secret key may hold slashes. The second form is how boto3 repeats such an address.
_CREDENTIALS = re.compile(r"""(?<=://)([^/@\s"]*:[^@\s"]*|[^/@\s"]+)@|(?<=Invalid bucket name \\")[^"]*:[^"\\]*""")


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

    def now(self) -> datetime:
        """The time by the clock that dates the store's files."""

    def list(self, folder: str = "", *, on_error: OnError | None = None, follow_links: bool = True) -> Iterator[Entry]:
        """Every file below `folder`. With `on_error`, a part that cannot be listed is reported to it and passed by."""

    def starting_with(self, prefix: str) -> Iterator[Entry]:
        """The files whose paths start with `prefix`, and have no further slash."""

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
        """Remove those of the files that exist, but none that is reached through a link."""


def without_credentials(text: str) -> str:
    """`text` less the user names and passwords in its addresses."""
    return _CREDENTIALS.sub("", text)
