"""Reading a lake as its users do."""

import os

import duckdb
import pyarrow.dataset

from sizzle.lake.lake import Lake
from sizzle.lake.schemas import TABLES

QUICK = {"visual_encoder": "resnet18", "audio_encoder": "whisper", "speech": False}
QUICK_FLAGS = ("--visual-encoder", "resnet18", "--audio-encoder", "whisper", "--no-speech")
_OF_ONE_RUN = {"run_id", "processed_at", "first_seen_at", "summary_uri"}


def query(lake, sql):
    """Rows, with `@` standing for the lake's folder."""
    connection = duckdb.connect(config={"autoinstall_known_extensions": False})
    return connection.sql(sql.replace("@", str(lake))).to_arrow_table().to_pylist()


def videos(lake):
    return {row["name"]: row for row in Lake(lake).read("videos").to_pylist()}


def table_files(lake):
    return {path: path.read_bytes() for table in TABLES for path in (lake / table).iterdir()}


def read_glob(lake, table):
    """With Arrow alone, from a folder or a bucket."""
    files = pyarrow.fs.S3FileSystem(endpoint_override=os.environ["AWS_ENDPOINT_URL"]) if "://" in str(lake) else None
    return pyarrow.dataset.dataset(f"{str(lake).removeprefix('s3://')}/{table}", filesystem=files).to_table()


def contents(lake):
    """Every table, less what differs from one run to the next."""
    tables = {}
    for name, schema in TABLES.items():
        rows = Lake(lake).read(name, [column for column in schema.names if column not in _OF_ONE_RUN])
        tables[name] = rows.sort_by(
            [(key, "ascending") for key in schema.metadata[b"key"].decode().split()]
        ).to_pylist()
    return tables


def assert_sound(lake):
    """Each file is whole, and no key comes twice. A file is fetched in one request, so no replacement falls in it."""
    for name, schema in TABLES.items():
        rows = Lake(lake).read(name)
        if len(rows):
            assert len(rows.group_by(schema.metadata[b"key"].decode().split()).aggregate([])) == len(rows), name
