"""Bounding how often a piece of work may crash or hang its worker. Ray itself would try it for ever."""

import faulthandler
import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from sizzle.errors import StorageError
from sizzle.lake.storage import Store
from sizzle_pipelines.run.results import Setback
from sizzle_pipelines.settings.run import RunSettings


@contextmanager
def attempt(store: Store, marker: str, settings: RunSettings) -> Iterator[Callable[[], None]]:
    """Yields a function to call on any progress. Without a call for `stall_timeout`, this process is ended.

    The file `marker` outlives only an attempt that dies, and holds how each did.
    """
    try:
        deaths = store.read(marker).split()
    except FileNotFoundError:
        deaths = []
    if len(deaths) >= settings.attempts:
        how = f"hung its worker for {settings.stall_timeout:g} s" if deaths[-1] == b"hung" else "crashed its worker"
        raise Setback("bad", f"The file {how} in each of {len(deaths)} attempts.")
    store.write(marker, b" ".join([*deaths, b"crashed"]))
    ended, progressed_at = threading.Event(), [time.monotonic()]

    def watch() -> None:
        while True:
            # This ends the process if the hung code holds the interpreter's lock, and so stops this thread too.
            faulthandler.dump_traceback_later(2 * settings.stall_timeout, exit=True)
            if ended.wait(settings.stall_timeout / 10):
                return faulthandler.cancel_dump_traceback_later()
            if time.monotonic() - progressed_at[0] > settings.stall_timeout:
                with suppress(StorageError):
                    store.write(marker, b" ".join([*deaths, b"hung"]))
                faulthandler.dump_traceback()
                os._exit(1)

    def progress() -> None:
        progressed_at[0] = time.monotonic()

    (watchdog := threading.Thread(target=watch, daemon=True)).start()
    try:
        yield progress
    finally:
        ended.set()
        watchdog.join()
    store.delete([marker])
