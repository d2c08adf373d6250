"""Pointing the registry in a lake's `mlflow/` at its artifacts again after the lake has moved.

MLflow stores their addresses as absolute ones, and has no function that changes them. A version's `source` stays, since
it is a part of the model's identity: MLflow loads the model from its `storage_location`.
"""

import sqlite3
from contextlib import closing
from pathlib import Path

from sizzle.lake.lake import Lake
from sizzle.temporary import temporary_file
from sizzle_pipelines.registry.address import EMBEDDED, EMBEDDED_ARTIFACTS, Address, artifacts_uri

_ADDRESSES = {"experiments": "artifact_location", "runs": "artifact_uri", "model_versions": "storage_location"}


def readdress_artifacts(lake: Lake) -> None:
    """The caller holds the lake."""
    if lake.record.registry != EMBEDDED or not lake.store.stat(EMBEDDED):
        return
    try:
        if lake.store.is_local:
            _readdress(Path(lake.store.uri_of(EMBEDDED)), artifacts_uri(lake))
            return
        with temporary_file() as copy:
            copy.write_bytes(lake.store.read(EMBEDDED))
            _readdress(copy, artifacts_uri(lake))
            lake.store.write(EMBEDDED, copy)
    except sqlite3.Error as error:
        raise Address.of(lake, EMBEDDED).error(error) from None


def _readdress(file: Path, root: str) -> None:
    def moved(address: str | None) -> str | None:
        _, found, rest = (address or "").rpartition(f"/{EMBEDDED_ARTIFACTS}")
        return root + rest if found else address

    with closing(sqlite3.connect(file, timeout=20)) as database, database:
        database.create_function("moved", 1, moved)
        for table, column in _ADDRESSES.items():
            database.execute(f"UPDATE {table} SET {column} = moved({column}) WHERE {column} != moved({column})")
