"""From a path or an `s3://` address, as a user gives it, to its store."""

import os
import re
from pathlib import Path

from sizzle.errors import UsageError
from sizzle.lake.local import LocalStore
from sizzle.lake.storage import PATIENCE_S, Store


def canonical_uri(location: str | Path) -> str:
    """One spelling for each place, since ids derive from it."""
    text = str(location)
    if not text.strip():
        raise UsageError("A source or lake is an empty string. Give a path or an s3:// address.")
    if scheme := re.match(r"([A-Za-z][A-Za-z0-9+.-]+)://", text):
        rest = text[scheme.end() :].strip("/")
        if scheme[1].lower() != "s3" or not rest:
            raise UsageError(f"Cannot use {scheme[0]}...: give a local path or s3://BUCKET/PREFIX.")
        if re.search("[:@]", rest.partition("/")[0]):
            raise UsageError(
                "An s3:// address takes no key or secret. Give s3://BUCKET/PREFIX, and put the credentials in "
                "AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY or in an AWS profile."
            )
        return f"s3://{rest}"
    return os.path.realpath(Path(text).expanduser())


def open_store(location: str | Path, patience_s: float = PATIENCE_S) -> Store:
    """`patience_s` is how long an object store may be away before a request gives up."""
    uri = canonical_uri(location)
    if uri.startswith("s3://"):
        from sizzle.lake.s3.store import S3Store

        return S3Store(uri, patience_s)
    return LocalStore(uri)
