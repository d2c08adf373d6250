"""The identities of videos, their content, highlights and runs."""

import hashlib
import secrets
from datetime import UTC, datetime
from typing import BinaryIO

SAMPLES = 8
SAMPLE_BYTES = 1 << 12


def video_id_of(uri: str) -> str:
    return hashlib.sha256(uri.encode()).hexdigest()[:20]


def highlight_id_of(video_id: str, start_s: float, end_s: float) -> str:
    return f"{video_id}-{round(start_s * 1000)}-{round(end_s * 1000)}"


def content_id_of(file: BinaryIO, size_bytes: int) -> str:
    """A hash of the size and of bytes sampled evenly from the first to the last."""
    hashed = hashlib.sha256(str(size_bytes).encode())
    for sample in range(SAMPLES):
        file.seek(max(size_bytes - SAMPLE_BYTES, 0) * sample // (SAMPLES - 1))
        hashed.update(file.read(SAMPLE_BYTES))
    return hashed.hexdigest()[:24]


def new_run_id() -> str:
    return f"{datetime.now(UTC):%Y%m%dT%H%M%S%f}Z-{secrets.token_hex(2)}"
