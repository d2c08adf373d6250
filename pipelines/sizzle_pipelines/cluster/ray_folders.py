"""Removing the folders of embedded Rays that have ended. Ray never does, and each holds logs and spilled objects."""

import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock

from sizzle.temporary import own_entries, remove_abandoned_folders, temporary_root

KEEP_LOGS_S = 7 * 86_400.0
MARKER = "sizzle.lock"  # Only the folder of a Ray that Sizzle started has it. It is locked while that Ray runs.


@contextmanager
def owning(session_folder: Path) -> Iterator[None]:
    """Mark the folder of the Ray that this process has started as in use, and remove what earlier runs left."""
    marker = session_folder / MARKER
    with FileLock(marker, thread_local=False):
        _remove_ended(session_folder.parent)
        remove_abandoned_folders(temporary_root())
        try:
            yield
        finally:
            with suppress(OSError):
                marker.touch()  # The logs' age counts from here.


def _remove_ended(ray_folder: Path) -> None:
    for folder, _ in own_entries(ray_folder, r"session_[\d_-]+"):
        with suppress(OSError):  # It has no marker, or its lock is held.
            age_s = time.time() - (folder / MARKER).stat().st_mtime
            spilled = [path for path, _ in own_entries(folder, r"ray_spilled_objects\w*")]
            if unwanted := [folder] if age_s > KEEP_LOGS_S else spilled:
                with FileLock(folder / MARKER, blocking=False):
                    for path in unwanted:
                        shutil.rmtree(path)
