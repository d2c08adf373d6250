"""A folder in the lake for Ray's checkpoints and state, which every node can reach."""

import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any

from pyarrow import fs

from sizzle.lake.lake import Lake

FOLDER = "training"
ABANDONED_AFTER = timedelta(days=14)


@dataclass(frozen=True)
class Scratch:
    folder: str  # Below the lake.
    run_config: dict[str, Any]  # The arguments of a Ray `RunConfig` that put a run there.


@contextmanager
def ray_scratch(lake: Lake) -> Iterator[Scratch]:
    """Its name is new each time: under a name that it knows, Ray would hand back the earlier run's result."""
    name = uuid.uuid4().hex
    filesystem, path = _filesystem(lake), f"{lake.uri.removeprefix('s3://')}/{FOLDER}"
    long_ago = datetime.now(UTC) - ABANDONED_AFTER
    lake.store.delete([entry.path for entry in lake.store.list(FOLDER) if entry.modified_at < long_ago])
    try:
        yield Scratch(f"{FOLDER}/{name}", {"name": name, "storage_path": path, "storage_filesystem": filesystem})
    finally:
        with suppress(OSError):
            filesystem.delete_dir(f"{path}/{name}")


def _filesystem(lake: Lake) -> fs.FileSystem:
    if lake.store.is_local:
        return fs.LocalFileSystem()
    import boto3

    s3 = boto3.session.Session().client("s3").meta  # So that Arrow goes where the lake's own client goes.
    own_endpoint = None if s3.endpoint_url.endswith(".amazonaws.com") else s3.endpoint_url
    region = "us-east-1" if s3.region_name in (None, "aws-global") else s3.region_name
    if not own_endpoint:
        region = fs.resolve_s3_region(lake.uri.removeprefix("s3://").partition("/")[0])
    return fs.S3FileSystem(region=region, endpoint_override=own_endpoint)
