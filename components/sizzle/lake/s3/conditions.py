"""Finding out whether a store honours conditional writes, on which a lake's lock and tables rest.

Some stores refuse them, and some, as Google's, answer 200 and write regardless. Ceph and DigitalOcean Spaces honour
them, but find that a quoted ETag never matches.
"""

import uuid
from collections.abc import Callable
from contextlib import suppress
from typing import Literal, Protocol

from sizzle.cache import digest
from sizzle.errors import ConflictError, StorageError, UsageError
from sizzle.lake.local import LOCKS
from sizzle.lake.s3.refusals import UnsupportedError
from sizzle.lake.storage import Store

EtagForm = Literal["quoted", "bare"]
_FORMS: tuple[EtagForm, ...] = ("quoted", "bare")


class ConditionalPut(Protocol):
    def __call__(self, path: str, data: bytes, **condition: str) -> None: ...


def spelt(etag: str, form: EtagForm) -> str:
    return f'"{etag}"' if form == "quoted" else etag


def note_path(store: Store, endpoint: str) -> str:
    """Where a lake keeps what was found. A lake that is copied to another store has no note for that one."""
    return f"{LOCKS}/conditional-writes-{digest(endpoint, store.uri)}"


def checked_etag_form(store: Store, endpoint: str, put: ConditionalPut) -> EtagForm:
    """The form of ETag that the store's `If-Match` takes. Raises UsageError if it cannot hold a lake."""
    note = note_path(store, endpoint)
    with suppress(FileNotFoundError, KeyError):
        return {form.encode(): form for form in _FORMS}[store.read(note)]

    def unfit(fault: str) -> Exception:
        return UsageError(
            f"The store at {endpoint} cannot hold the lake {store.uri}: it {fault}, and without conditional writes "
            "two writers would lose each other's work. Keep the lake in a folder or on another store. "
            "This one can still hold sources and exports."
        )

    store.write(trial := f"{note}.{uuid.uuid4().hex}", b"trial")
    try:
        form = _try_out(store, trial, put, unfit)
    finally:
        with suppress(StorageError):
            store.delete([trial])
    store.write(note, form.encode())
    return form


def _try_out(store: Store, path: str, put: ConditionalPut, unfit: Callable[[str], Exception]) -> EtagForm:
    """`path` is a file that exists. Each write gives it the bytes that it has, so one that is repeated does no harm."""

    def outcome(**condition: str) -> Literal["written", "held back", "unsupported"]:
        try:
            put(path, b"trial", **condition)
        except ConflictError:
            return "held back"
        except UnsupportedError:
            return "unsupported"
        return "written"

    if (found := outcome(IfNoneMatch="*")) != "held back":
        raise unfit(f"{'ignores' if found == 'written' else 'does not implement'} If-None-Match")
    fault = "does not implement If-Match"
    for form in _FORMS:
        if (found := outcome(IfMatch=spelt("0" * 32, form))) == "written":
            fault = "ignores If-Match"
        elif found == "held back":
            if (entry := store.stat(path)) and outcome(IfMatch=spelt(entry.version, form)) == "written":
                return form
            fault = "refuses If-Match even with the right ETag"
    raise unfit(fault)
