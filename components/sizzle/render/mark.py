"""The mark by which a run knows an MP4 of Sizzle's own, under any name, and does not take it for footage.

It is a last `free` box, which players skip. Its padding gives every such file the same size modulo 4096, so a listing
clears all but one in 4,096 of other files with no read.
"""

import io
from pathlib import Path

from sizzle.lake.storage import Entry, Store

_MARK = b"Cut by Sizzle; not footage."
_MODULUS, _REMAINDER = 4096, 1531
_HEADER_BYTES = 8


def mark_as_export(path: Path) -> None:
    with path.open("ab") as file:
        padding = (_REMAINDER - file.tell() - _HEADER_BYTES - len(_MARK)) % _MODULUS
        body = bytes(padding) + _MARK
        file.write((_HEADER_BYTES + len(body)).to_bytes(4) + b"free" + body)


def is_export(store: Store, entry: Entry) -> bool:
    """Raises StorageError or OSError for a file that may be one and cannot be read."""
    if entry.size_bytes % _MODULUS != _REMAINDER:
        return False
    with store.open(entry) as file:
        file.seek(-len(_MARK), io.SEEK_END)
        return file.read(len(_MARK)) == _MARK
