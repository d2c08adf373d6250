"""How a video's `features_version` records `run --redo`.

A redo has a random token. The version is `redo-TOKEN` until the video has been decoded again, so that any run finishes
the job. From then on it is `HASH-TOKEN`, so that nothing that was derived from the earlier features passes for current.
"""

import secrets

from sizzle.lake.schemas import Row

OWED = "redo"


def new_token() -> str:
    return secrets.token_hex(4)


def token_of(video: Row) -> str:
    """Of its latest redo, owed or done. Empty if it has had none."""
    return (video["features_version"] or "").partition("-")[2]


def hash_of(video: Row) -> str:
    """The version less its token."""
    return (video["features_version"] or "").partition("-")[0]


def owed_token(video: Row) -> str:
    return token_of(video) if hash_of(video) == OWED else ""


def with_token(version: str, token: str) -> str:
    return f"{version}-{token}" if token else version
