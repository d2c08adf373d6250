"""Bounding how often a piece of work may end or hang its worker. Ray itself would try it for ever."""

import faulthandler
import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache

from sizzle.cache import digest
from sizzle.errors import StorageError
from sizzle.lake.storage import Store
from sizzle.temporary import remove_stale_files, temporary_root
from sizzle_pipelines.run.state import Cause
from sizzle_pipelines.settings.run import RunSettings

HEARTBEAT_S = 10.0


class VideoError(Exception):
    """Ends the work on one video, and on no other."""

    def __init__(self, cause: Cause, message: str) -> None:
        super().__init__(cause, message)
        self.cause, self.message = cause, message


@contextmanager
def attempt(store: Store, marker: str, settings: RunSettings) -> Iterator[Callable[[], None]]:
    """Yields a function to call on any progress. Without a call for `stall_timeout`, this process is ended.

    The file `marker` in the lake outlives only an attempt that dies, and has a word for each death. Python reports a
    crash or a hang in a local file, from which the next attempt takes that word. A death with no report came from
    outside, as a kill for memory does.
    """
    _remove_old_reports()
    report = temporary_root() / f"sizzle-{digest(store.uri, marker)}.fault"
    deaths = store.read(marker).split() if store.stat(marker) else []
    if deaths and report.exists() and (text := report.read_text(errors="replace")):
        deaths[-1] = b"hung" if text.startswith("Timeout") else b"crashed"
    report.unlink(missing_ok=True)
    if len(deaths) >= settings.attempts:
        raise _given_up(deaths, settings)
    beat_at = 0.0

    def on_progress() -> None:
        nonlocal beat_at
        if time.monotonic() - beat_at > min(HEARTBEAT_S, settings.stall_timeout / 10):
            faulthandler.cancel_dump_traceback_later()  # The lake may be away, which is no hang.
            with suppress(*[StorageError] * bool(beat_at)):  # It is called from inside FFmpeg's reads.
                store.write(marker, b" ".join([*deaths, b"killed"]))  # The driver sees this as progress.
            os.utime(file.fileno())  # So that it does not pass for an old report.
            faulthandler.dump_traceback_later(settings.stall_timeout, exit=True, file=file)
            beat_at = time.monotonic()

    with report.open("x") as file:
        try:
            faulthandler.enable(file)
            on_progress()
            yield on_progress
        finally:
            faulthandler.cancel_dump_traceback_later()
            faulthandler.enable()
            report.unlink(missing_ok=True)
    store.delete([marker])


@cache
def _remove_old_reports() -> None:
    """A report stays behind when its run is killed, or the next attempt is on another node."""
    remove_stale_files(temporary_root(), r"sizzle-[0-9a-f]{12}\.fault")


def _given_up(deaths: list[bytes], settings: RunSettings) -> VideoError:
    """Only a crash is held against the file. A hang or a kill may be the machine's doing."""
    each = f"in each of {len(deaths)} attempts"
    if set(deaths) == {b"crashed"}:
        return VideoError("bad_file", f"The file crashed its worker {each}.")
    if b"hung" in deaths:
        return VideoError("temporary", f"Its worker hung for {settings.stall_timeout:g} s {each}.")
    return VideoError("temporary", f"Its worker was killed or lost {each}, as when a machine is short of memory.")
