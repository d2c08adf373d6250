"""This machine's cache of weights and of what is derived from them."""

import hashlib
import json
import os
from collections.abc import Callable
from pathlib import Path

from filelock import FileLock

from sizzle.temporary import temporary_folder


def digest(*parts: object, length: int = 12) -> str:
    """A short, stable hash of JSON-like values."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True, default=str).encode()).hexdigest()[:length]


def cache_root() -> Path:
    default = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "sizzle"
    return Path(os.environ.get("SIZZLE_CACHE") or default).absolute()


def cached_folder(name: str, build: Callable[[Path], object]) -> Path:
    """The folder `name` in the cache, which `build` fills the first time. It appears whole or not at all.

    `name` must change with whatever the content depends on: other nodes keep their copies under the same name.
    """
    folder = cache_root() / "models" / name
    if not folder.exists():
        folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{folder}.lock"), temporary_folder(folder.parent) as scratch:
            if not folder.exists():
                draft = scratch / name
                draft.mkdir()
                build(draft)
                draft.rename(folder)
    return folder
