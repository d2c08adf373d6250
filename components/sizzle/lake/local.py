"""A store in a local or mounted folder."""

import errno
import os
import shutil
import stat as file_modes
import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from itertools import takewhile
from pathlib import Path
from typing import BinaryIO

from filelock import FileLock

from sizzle.cache import digest
from sizzle.errors import StorageError
from sizzle.lake.layout import DRAFTS
from sizzle.lake.retrying import tries
from sizzle.lake.storage import Entry, OnError
from sizzle.temporary import remove_stale_files

LOCKS = ".locks"


@contextmanager
def _naming_errors(action: str, path: Path) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError:
        raise
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise StorageError(f"Cannot write {path}: the disk is full. Free some space and run again.") from error
        raise StorageError(f"Cannot {action} {path}: {error.strerror}.") from error


def _is_beyond_link(folder: Path) -> bool:
    """A store's root is a real path, so any link on the way lies below it."""
    return os.path.realpath(folder) != str(folder)


def _entry(path: str, stat: os.stat_result) -> Entry:
    return Entry(path, stat.st_size, datetime.fromtimestamp(stat.st_mtime, UTC), str(stat.st_mtime_ns))


class LocalStore:
    is_local = True

    def __init__(self, uri: str) -> None:
        self.uri = uri
        self._root = Path(uri)
        self._has_written = False

    def uri_of(self, path: str) -> str:
        return f"{self.uri.rstrip('/')}/{path}"

    def now(self) -> datetime:
        return datetime.now(UTC)

    def list(self, folder: str = "", *, on_error: OnError | None = None, follow_links: bool = True) -> Iterator[Entry]:
        def report(error: OSError) -> None:
            message = f"Cannot list {error.filename}: {error.strerror}."
            if on_error:
                on_error(os.path.relpath(error.filename, self._root), message)
            elif not isinstance(error, FileNotFoundError):
                raise StorageError(message) from error

        if not follow_links and _is_beyond_link(self._root / folder):
            return
        seen: set[str] = set()
        linked = [self._root / folder]
        for top in linked:  # Linked folders come last and once, so a loop or a second way in gives no second video.
            for parent, folders, files in os.walk(top, onerror=report):
                if (real := os.path.realpath(parent)) in seen:
                    folders.clear()
                    continue
                seen.add(real)
                folders.sort()
                linked += [path for name in folders if follow_links and (path := Path(parent, name)).is_symlink()]
                below = Path(parent).relative_to(self._root).as_posix()
                for name in files:
                    try:
                        stat = os.stat(f"{parent}/{name}", follow_symlinks=follow_links)  # noqa: PTH116 (twice as fast)
                    except OSError as error:
                        report(error)
                        continue
                    if file_modes.S_ISREG(stat.st_mode):  # Not a pipe or device, which would block a reader.
                        yield _entry(name if below == "." else f"{below}/{name}", stat)

    def starting_with(self, prefix: str) -> Iterator[Entry]:
        folder, slash, start = prefix.rpartition("/")
        if not os.path.isdir(place := self._root / folder):  # noqa: PTH112 (it also takes a name that is too long)
            return iter(())
        with _naming_errors("list", place):
            names = [folder + slash + path.name for path in place.iterdir() if path.name.startswith(start)]
        return filter(None, map(self.stat, names))

    def folders(self, folder: str) -> Iterator[str]:
        return (path.name for path in (self._root / folder).glob("*") if path.is_dir())

    def stat(self, path: str) -> Entry | None:
        file = self._root / path
        with _naming_errors("read", file):
            return _entry(path, file.stat()) if file.is_file() else None

    def read(self, path: str) -> bytes:
        with _naming_errors("read", self._root / path):
            return (self._root / path).read_bytes()

    def open(self, entry: Entry) -> BinaryIO:
        with _naming_errors("read", self._root / entry.path):
            return (self._root / entry.path).open("rb")

    def write(self, path: str, data: bytes | Path) -> None:
        target, draft = self._root / path, self._root / DRAFTS / uuid.uuid4().hex
        with _naming_errors("write", target):
            draft.parent.mkdir(parents=True, exist_ok=True)
            try:
                with draft.open("wb") as file:
                    if isinstance(data, Path):
                        with data.open("rb") as original:
                            shutil.copyfileobj(original, file)
                    else:
                        file.write(data)
                    file.flush()
                    os.fsync(file.fileno())
                self._remove_old_drafts(draft)
                for _ in takewhile(lambda _: draft.exists(), tries()):
                    with suppress(FileNotFoundError):  # `delete` has just removed the folder, as it was empty.
                        target.parent.mkdir(parents=True, exist_ok=True)
                        draft.replace(target)
                        return
                raise StorageError(f"Cannot write {target}: the lake's folder was removed.")
            finally:
                draft.unlink(missing_ok=True)

    def _remove_old_drafts(self, own: Path) -> None:
        """Those of killed writers. Their ages are by the disk's clock, which has just dated `own`."""
        if not self._has_written and not _is_beyond_link(own.parent):
            with suppress(FileNotFoundError):
                remove_stale_files(own.parent, "[0-9a-f]{32}", own.stat().st_mtime)
        self._has_written = True

    def update(self, path: str, change: Callable[[bytes | None], bytes | None]) -> None:
        with _naming_errors("write", self._root / path), FileLock(self._root / LOCKS / digest(path, length=2)):
            changed = change(self.read(path) if self.stat(path) else None)
            if changed is not None:
                self.write(path, changed)

    def delete(self, paths: Iterable[str]) -> None:
        for path in list(paths):
            file = self._root / path
            if _is_beyond_link(file.parent):
                continue
            with _naming_errors("delete", file):
                file.unlink(missing_ok=True)
            with suppress(OSError):  # The folder still holds others.
                for folder in file.parents[: max(path.count("/") - 1, 0)]:
                    folder.rmdir()
