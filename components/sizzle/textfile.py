"""The text of a file that a user supplied."""

from charset_normalizer import from_bytes

from sizzle.errors import UsageError


def decode_text(data: bytes, name: str) -> str:
    """Decode `data` in whatever encoding it was saved. `name` is for the error message."""
    match = from_bytes(data).best()
    if match is None:
        raise UsageError(f"{name} is not a text file. Save it as UTF-8.")
    return str(match)
