"""Temporary folders that do not outlast a killed process: the next process that needs one removes them."""

import os
import re
import shutil
import stat
import tempfile
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

from filelock import FileLock

STALE_AFTER_S = 86_400.0
_FOLDER = r"sizzle-[0-9a-f]{32}"


def temporary_root() -> Path:
    """Where TMPDIR points, or else the system's folder."""
    return Path(tempfile.gettempdir())


@contextmanager
def temporary_folder(parent: Path | None = None) -> Iterator[Path]:
    """A new, private folder for as long as the block runs. A lock beside it shows that it is in use."""
    parent = parent or temporary_root()
    _remove_abandoned_once(parent)
    folder = parent / f"sizzle-{uuid.uuid4().hex}"
    with _removing(folder):
        folder.mkdir(0o700)
        yield folder


@contextmanager
def temporary_file(suffix: str = "") -> Iterator[Path]:
    """The path of a file that does not exist yet, and is removed when the block ends."""
    with temporary_folder() as folder:
        yield folder / f"draft{suffix}"


def remove_abandoned_folders(parent: Path) -> None:
    for folder, _ in own_entries(parent, _FOLDER):
        if _lock_file(folder).exists():
            with suppress(OSError), _removing(folder):  # A lock that is held raises Timeout, which is an OSError.
                pass


_remove_abandoned_once = cache(remove_abandoned_folders)


def remove_stale_files(parent: Path, name_pattern: str, now_s: float | None = None) -> None:
    """Remove the files of that form that nothing has written to for a day. `now_s` is by the clock that dates them."""
    for file, status in own_entries(parent, name_pattern):
        if (now_s or time.time()) - status.st_mtime > STALE_AFTER_S:
            with suppress(OSError):
                file.unlink()


def own_entries(parent: Path, name_pattern: str) -> Iterator[tuple[Path, os.stat_result]]:
    """The files and folders directly in `parent` whose names have that form, less links and those of other users."""
    try:
        paths = [path for path in parent.iterdir() if re.fullmatch(name_pattern, path.name)]
    except OSError:
        return
    for path in paths:
        try:
            status = path.lstat()
        except OSError:
            continue
        if status.st_uid == os.geteuid() and not stat.S_ISLNK(status.st_mode):
            yield path, status


def _lock_file(folder: Path) -> Path:
    return folder.with_name(f"{folder.name}.lock")


@contextmanager
def _removing(folder: Path) -> Iterator[None]:
    """Hold the folder's lock while the block runs, and then remove both."""
    with FileLock(_lock_file(folder), blocking=False, thread_local=False):
        try:
            yield
        finally:
            shutil.rmtree(folder, ignore_errors=True)
            _lock_file(folder).unlink(missing_ok=True)
