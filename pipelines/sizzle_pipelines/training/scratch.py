"""A folder in the lake for Ray's checkpoints and state, which every node can reach."""

import os
import shutil
import uuid
from collections import defaultdict
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from datetime import timedelta
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from pyarrow import fs

from sizzle.lake.lake import Lake
from sizzle.lake.layout import TRAINING
from sizzle.temporary import temporary_folder
from sizzle_pipelines.training.store_filesystem import StoreHandler

ABANDONED_AFTER = timedelta(days=14)
MARKER = "in-use"  # The folder's first file. In a local lake its owner holds a lock on it.


@contextmanager
def ray_scratch(lake: Lake) -> Iterator[tuple[str, dict[str, Any]]]:
    """Yields its path below the lake, and the arguments of a Ray `RunConfig` that put a run there.

    Its name is new each time: under a name that it knows, Ray would hand back the earlier run's result.
    """
    name = f"sizzle-{uuid.uuid4().hex}"
    folder = f"{TRAINING}/{name}"
    path, filesystem = TRAINING, fs.PyFileSystem(StoreHandler(lake.store))
    if lake.store.is_local:
        path, filesystem = lake.store.uri_of(TRAINING), fs.LocalFileSystem()
    lake.store.write(f"{folder}/{MARKER}", b"")
    try:
        with _lock(lake, folder):
            _remove_abandoned(lake, folder)
            yield folder, {"name": name, "storage_path": path, "storage_filesystem": filesystem}
    finally:
        _remove(lake, folder)


@contextmanager
def local_copy(checkpoint: Any) -> Iterator[Path]:
    """A Ray checkpoint's files. Ray's own `as_directory` leaves them on the disk if the process is killed."""
    with temporary_folder() as folder:
        fs.copy_files(checkpoint.path, str(folder), source_filesystem=checkpoint.filesystem, use_threads=False)
        yield folder


def _remove_abandoned(lake: Lake, own: str) -> None:
    """Remove what killed commands left. Ages are by the store's clock; a local one may jump, so a lock counts too."""
    written_at = defaultdict(list)
    for entry in lake.own_files(TRAINING):
        written_at["/".join(entry.path.split("/")[:2])].append(entry.modified_at)
    for folder, times in written_at.items():
        if folder != own and max(written_at[own]) - max(times) > ABANDONED_AFTER and not _is_linked(lake, folder):
            with suppress(Timeout), _lock(lake, folder):
                _remove(lake, folder)


def _lock(lake: Lake, folder: str) -> AbstractContextManager[object]:
    return FileLock(lake.store.uri_of(f"{folder}/{MARKER}"), blocking=False) if lake.store.is_local else nullcontext()


def _is_linked(lake: Lake, folder: str) -> bool:
    return lake.store.is_local and os.path.realpath(path := lake.store.uri_of(folder)) != path


def _remove(lake: Lake, folder: str) -> None:
    if not _is_linked(lake, folder):
        lake.delete(entry.path for entry in lake.own_files(folder))
        if lake.store.is_local:  # Ray's empty folders, if any are left.
            shutil.rmtree(lake.store.uri_of(folder), ignore_errors=True)
