"""Making and migrating a registry's SQLite file, so that a kill at any moment leaves it as it was or as it should be.

MLflow does both in place, in dozens of transactions. So it is given a copy, which SQLite's backup then writes over the
file in one. This is the only module that uses MLflow's internals: no public function says which schema it needs.
pyproject.toml bounds its version, and tests/faults/test_registry.py migrates a database of an earlier schema.
"""

import sqlite3
from contextlib import closing
from functools import cache
from pathlib import Path

import mlflow.db
from alembic.util import CommandError
from filelock import FileLock
from mlflow.store.db.utils import _get_latest_schema_revision

from sizzle.temporary import temporary_folder
from sizzle_pipelines.registry.address import Address, sqlite_uri

BUSY_TIMEOUT_S = 20
_needed_schema = cache(_get_latest_schema_revision)


def prepare_database(address: Address, file: Path, *, create: bool) -> None:
    """Give the file the schema that the installed MLflow needs. Opening it also undoes a write that was cut short."""
    if create:
        file.parent.mkdir(parents=True, exist_ok=True)
    elif not file.is_file():
        raise address.error("the file is missing")
    with closing(sqlite3.connect(file, BUSY_TIMEOUT_S)) as database:
        if _first_value(database, "alembic_version") == _needed_schema():
            return
        with FileLock(f"{file}.lock"), temporary_folder() as folder:
            if _first_value(database, "alembic_version") != _needed_schema():  # Another command may have been first.
                _migrate(address, database, Path(folder, file.name), create=create)


def _migrate(address: Address, database: sqlite3.Connection, draft_file: Path, *, create: bool) -> None:
    in_use = any(_first_value(database, table) is not None for table in ("experiments", "registered_models"))
    if not in_use and not create:
        raise address.error("the file is empty")
    if in_use and not address.is_embedded:  # A server with an older MLflow may depend on it.
        raise address.error("its schema is of another MLflow, which `mlflow db upgrade` can change")
    with closing(sqlite3.connect(draft_file)) as draft:
        if in_use:
            database.backup(draft)
        try:
            mlflow.db.upgrade.callback(sqlite_uri(draft_file))  # type: ignore[misc]
        except CommandError:
            raise address.error(f"a newer MLflow than {mlflow.__version__} wrote it, so upgrade MLflow") from None
        draft.backup(database)


def _first_value(database: sqlite3.Connection, table: str) -> object:
    """None where the table is empty or missing."""
    if not database.execute("SELECT 1 FROM sqlite_master WHERE name = ?", [table]).fetchall():
        return None
    rows = database.execute(f"SELECT * FROM {table} LIMIT 1").fetchall()
    return rows[0][0] if rows else None
