"""The text of a file that a user supplied."""

from pathlib import Path

import chardet

from sizzle.errors import UsageError

# What editors and spreadsheets save. Each further candidate is one more way to misread a short file.
ENCODINGS = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1250", "cp1251", "cp1252", "cp1253", "cp1254", "cp1255", "cp1256", "cp1257", "cp1258"),
    *("cp874", "cp932", "cp949", "gb18030", "big5hkscs", "koi8-r", "euc_jis_2004"),
)


def read_start(path: Path, size_bytes: int, name: str) -> bytes:
    """At most `size_bytes`, so that a huge file is refused quickly. `name` is for the error message."""
    try:
        with path.open("rb") as file:
            return file.read(size_bytes)
    except OSError as error:
        raise UsageError(f"Cannot read {name}: {error.strerror}.") from error


def decode_text(data: bytes, name: str) -> str:
    """Decode `data` in whatever encoding it was saved. `name` is for the error message."""
    encoding = chardet.detect(data, include_encodings=ENCODINGS, max_bytes=len(data) + 1)["encoding"]
    try:
        return data.decode(encoding or "undefined")
    except UnicodeError as error:
        raise UsageError(f"{name} is not a text file, or is cut off within a character. Save it as UTF-8.") from error
