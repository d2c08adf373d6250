"""The identities of videos, their content, highlights and runs."""

import hashlib
import secrets
from collections.abc import Callable
from datetime import UTC, datetime
from typing import BinaryIO

from sizzle.errors import StorageError

CONTENT_ID_LENGTH = 32
LEGACY_ID_LENGTH = 24
READ_BYTES = 1 << 22


def video_id_of(uri: str) -> str:
    return hashlib.sha256(uri.encode()).hexdigest()[:20]


def highlight_id_of(video_id: str, start_s: float, end_s: float) -> str:
    return f"{video_id}-{round(start_s * 1000)}-{round(end_s * 1000)}"


def content_id_of(file: BinaryIO, on_read: Callable[[], object] = lambda: None) -> str:
    """A hash of every byte of the file."""
    hashed = hashlib.sha256()
    try:
        file.seek(0)
        while data := file.read(READ_BYTES):
            hashed.update(data)
            on_read()
    except OSError as error:
        raise StorageError(f"The file could not be read: {error.strerror}.") from error
    return hashed.hexdigest()[:CONTENT_ID_LENGTH]


def is_legacy_id(content_id: str | None) -> bool:
    """Whether it is one of lake format 1, which hashed only a sample of a file's bytes."""
    return len(content_id or "") == LEGACY_ID_LENGTH


def new_run_id() -> str:
    return f"{datetime.now(UTC):%Y%m%dT%H%M%S%f}Z-{secrets.token_hex(2)}"
