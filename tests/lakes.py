"""Reading a lake as its users do."""

import itertools
import os

import duckdb
import pyarrow.dataset

from sizzle.lake.lake import Lake
from sizzle.lake.location import open_store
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


def copy_files(source, target):
    """From a folder or bucket to another, as `aws s3 sync` would."""
    source, target = open_store(source), open_store(target)
    for entry in source.list():
        target.write(entry.path, source.read(entry.path))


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
        tables[name] = _in_order(rows, schema)
    return tables


def plain_reads(lake, table):
    """The table as DuckDB and as Arrow read it. A read that meets a replacement may fail, and is then repeated."""
    readers = [lambda: read_glob(lake, table)]
    if "://" not in str(lake):  # DuckDB would download an extension for S3.
        readers.append(lambda: duckdb.connect().sql(f"FROM '{lake}/{table}/*.parquet'").to_arrow_table())
    for read in readers:
        for tries_left in reversed(range(5)):
            try:
                yield read()
                break
            except (OSError, pyarrow.ArrowInvalid, duckdb.Error):
                if not tries_left:
                    raise


def assert_no_wrong_rows(lake, expected):
    """Plain readers see each video's rows in a table once and whole, as in one of the `expected` contents, or none."""
    for name, schema in TABLES.items():
        columns = [column for column in schema.names if column not in _OF_ONE_RUN]
        allowed = [_by_video(each[name]) for each in expected]
        for rows in plain_reads(lake, name):
            rows = rows.select(columns).cast(pyarrow.schema(map(schema.field, columns)))
            for video_id, its_rows in _by_video(_in_order(rows, schema)).items():
                assert its_rows in [each.get(video_id) for each in allowed], name


def _by_video(rows):
    return {video_id: list(its) for video_id, its in itertools.groupby(rows, lambda row: row["video_id"])}


def _in_order(rows, schema):
    return rows.sort_by([(key, "ascending") for key in schema.metadata[b"key"].decode().split()]).to_pylist()
