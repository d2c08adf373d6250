"""Reading a registered model's versions and aliases, always through MLflow's client.

Loading MLflow's SQL store takes longer than a whole run with nothing new. So this machine's cache keeps the last answer
from an SQLite file, and gives it again for as long as no byte of the file has changed.
"""

import hashlib
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel

from sizzle.cache import cache_root, digest
from sizzle.errors import StorageError
from sizzle.lake.location import open_store
from sizzle_pipelines.registry.address import Address
from sizzle_pipelines.registry.families import topic_of


class Version(BaseModel, frozen=True):
    number: int
    run_id: str
    source: str  # The URI of its MLflow model.
    created_ms: int
    tags: dict[str, str]

    @classmethod
    def of(cls, one: Any) -> Self:
        """From MLflow's `ModelVersion`."""
        run_id, source = one.run_id or "", one.source or ""
        return cls(number=one.version, run_id=run_id, source=source, created_ms=one.creation_timestamp, tags=one.tags)


class Catalogue(BaseModel, frozen=True):
    versions: dict[int, Version]
    aliases: dict[str, int]
    tags: dict[str, str]
    file_hash: str | None  # Of the SQLite file that it was read from.


def read_catalogue(address: Address, family: str) -> Catalogue:
    name, file_hash = address.model_name(family), _hash_of(address.sqlite_file)
    cache, path = open_store(cache_root()), f"registries/{digest(address.shown, name)}.json"
    with suppress(FileNotFoundError, StorageError, ValueError):
        if file_hash and (kept := Catalogue.model_validate_json(cache.read(path))).file_hash == file_hash:
            return kept
    catalogue = _from_mlflow(address, family, file_hash)
    if file_hash and file_hash == _hash_of(address.sqlite_file):  # Nobody wrote in the meantime.
        with suppress(StorageError):
            cache.write(path, catalogue.model_dump_json().encode())
    return catalogue


def _from_mlflow(address: Address, family: str, file_hash: str | None) -> Catalogue:
    from mlflow.exceptions import MlflowException

    from sizzle_pipelines.registry.connection import mlflow_client

    with mlflow_client(address) as client:
        try:
            model = client.get_registered_model(name := address.model_name(family))
        except MlflowException as error:
            if topic_of(family) and error.error_code == "RESOURCE_DOES_NOT_EXIST":  # It has never been trained.
                return Catalogue(versions={}, aliases={}, tags={}, file_hash=file_hash)
            raise
        versions = {int(one.version): Version.of(one) for one in client.search_model_versions(f"name = '{name}'")}
    return Catalogue(versions=versions, aliases=model.aliases, tags=model.tags, file_hash=file_hash)


def _hash_of(file: Path | None) -> str | None:
    """None where the file is unreadable, or a journal beside it holds a part of the database."""
    if file and not any(Path(f"{file}-{journal}").exists() for journal in ("journal", "wal")):
        with suppress(OSError), file.open("rb") as stream:
            return hashlib.file_digest(stream, "sha256").hexdigest()
    return None
