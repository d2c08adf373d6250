"""One publisher at a time: `flock` in a folder, and a renewed lease on S3."""

import fcntl
import json
import os
import secrets
import socket
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import psutil
from filelock import FileLock, Timeout

from sizzle.errors import LakeBusyError, StorageError
from sizzle.lake.layout import LEASE
from sizzle.lake.local import LOCKS
from sizzle.lake.storage import Store

LEASE_S = 60.0
PROBE_S = 0.25  # A writer waits this long, as `is_held` takes the lock for an instant.


@contextmanager
def writer_lock(store: Store, lease_s: float = LEASE_S) -> Iterator[Callable[[], None]]:
    """Hold the lake, or raise LakeBusyError at once. Yields a function that raises if the hold has been lost."""
    if store.is_local:
        lock = FileLock(Path(store.uri) / LOCKS / "writer", timeout=PROBE_S, thread_local=False)
        try:
            lock.acquire()
        except Timeout:
            raise LakeBusyError(f"Another run holds the lake at {store.uri}. Try again when it has ended.") from None
        except OSError as error:
            raise StorageError(f"Cannot write to the lake at {store.uri}: {error.strerror}.") from error
        try:
            yield lambda: None  # Even a paused process keeps its flock.
        finally:
            lock.release()
        return

    lease = _Lease(store, lease_s)
    lease.take()
    ended = threading.Event()
    threading.Thread(target=lease.renew_until, args=[ended], daemon=True).start()
    try:
        yield lease.check
    finally:
        ended.set()
        with suppress(LakeBusyError, StorageError):  # It then runs out by itself.
            lease.release()


def is_held(store: Store) -> bool:
    """Whether a living writer holds the lake. It needs no right to write."""
    if not store.is_local:
        return bool(store.stat(LEASE)) and _Lease(store, LEASE_S).left_s(_parsed(store.read(LEASE))) > 0
    try:
        with (Path(store.uri) / LOCKS / "writer").open("rb") as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    except FileNotFoundError:
        pass
    except OSError as error:
        raise StorageError(f"Cannot read the lock of the lake at {store.uri}: {error.strerror}.") from error
    return False


def _machine() -> str:
    """Names the set of processes that this one can see."""
    seen = Path("/proc/self/ns/pid")
    return f"{socket.gethostname()} {psutil.boot_time():.0f} {seen.readlink() if seen.exists() else ''}"


def _is_running(pid: int) -> bool:
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def _parsed(data: bytes | None) -> dict[str, Any]:
    """A damaged lease holds nothing."""
    try:
        return json.loads(data or b"")
    except ValueError:
        return {}


class _Lease:
    """Its times are by the store's clock, which is the only one that all writers share."""

    def __init__(self, store: Store, lease_s: float) -> None:
        self._store, self._lease_s = store, lease_s
        self._token = secrets.token_hex(8)
        self._writing = threading.Lock()
        self._clock_offset_s = store.now().timestamp() - time.monotonic()

    def _now_s(self) -> float:
        return time.monotonic() + self._clock_offset_s

    def _held_for(self, seconds: float) -> bytes:
        holder = {"token": self._token, "machine": _machine(), "pid": os.getpid(), "lease_s": self._lease_s}
        return json.dumps(holder | {"expires_at": self._now_s() + seconds}).encode()

    def left_s(self, held: dict[str, Any]) -> float:
        """How much longer the stored lease holds. That of a dead process on this machine has ended."""
        written = self._store.stat(LEASE) if held else None
        if not written or (held["machine"] == _machine() and not _is_running(held["pid"])):
            return 0
        latest_s = written.modified_at.timestamp() + 1 + held.get("lease_s", LEASE_S)  # Whatever it claims.
        return min(held["expires_at"], latest_s) - self._now_s()

    def take(self) -> None:
        def claim(data: bytes | None) -> bytes:
            if (left_s := self.left_s(held := _parsed(data))) > 0:
                raise LakeBusyError(
                    f"Another run holds the lake at {self._store.uri} (process {held['pid']} on "
                    f"{held['machine'].split()[0]}). If it has died, the lake is free in {left_s:.0f} s."
                )
            return self._held_for(self._lease_s)

        self._store.update(LEASE, claim)

    def _require_mine(self, data: bytes | None) -> None:
        if _parsed(data).get("token") != self._token:
            raise LakeBusyError(f"This run's lease on {self._store.uri} ran out, and another run took the lake.")

    def _extend(self, seconds: float) -> None:
        def extend(data: bytes | None) -> bytes:
            self._require_mine(data)
            return self._held_for(seconds)

        self._store.update(LEASE, extend)

    def check(self) -> None:
        self._require_mine(self._store.read(LEASE))

    def renew_until(self, ended: threading.Event) -> None:
        with suppress(LakeBusyError):
            while not ended.wait(self._lease_s / 4):
                with self._writing, suppress(StorageError):
                    if not ended.is_set():
                        self._extend(self._lease_s)

    def release(self) -> None:
        with self._writing:
            self._extend(-self._lease_s)
