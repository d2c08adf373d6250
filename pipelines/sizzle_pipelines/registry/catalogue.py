"""Reading a task's versions and aliases from the registry.

Importing MLflow takes longer than a whole run with nothing new, so an SQLite file and a server are asked directly.
Other databases, and servers that want more than a password or a token, are asked through MLflow.
"""

import os
import sqlite3
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sizzle_pipelines.registry.address import Address

TIMEOUT_S = 20


@dataclass(frozen=True)
class Version:
    number: int
    run_id: str
    source: str  # The URI of its MLflow model.
    created_ms: int
    tags: dict[str, str]


@dataclass(frozen=True)
class Catalogue:
    versions: dict[int, Version]
    aliases: dict[str, int]


def read_catalogue(address: Address, task: str) -> Catalogue:
    name = address.model_name(task)
    if address.sqlite_file:
        return _from_sqlite(address, address.sqlite_file, name)
    return (address.is_server and _from_server(address, name)) or _through_mlflow(address, name)


def _from_sqlite(address: Address, file: Path, name: str) -> Catalogue:
    if not file.is_file():
        raise address.error("the file is missing")
    try:
        with closing(sqlite3.connect(f"{file.as_uri()}?mode=ro", TIMEOUT_S, uri=True)) as database:
            database.execute("BEGIN")

            def select(what: str, condition: str = "") -> list[Any]:
                return database.execute(f"SELECT {what} WHERE name = ? {condition}", [name]).fetchall()

            if not select("1 FROM registered_models"):
                raise address.error(f"it has no model {name}")
            rows = select(
                "version, run_id, source, creation_time FROM model_versions", "AND current_stage != 'Deleted_Internal'"
            )
            versions = {number: Version(number, run_id, source, made, {}) for number, run_id, source, made in rows}
            for number, key, value in select("version, key, value FROM model_version_tags"):
                if number in versions:
                    versions[number].tags[key] = value
            return Catalogue(versions, dict(select("alias, version FROM registered_model_aliases")))
    except sqlite3.Error as error:
        raise address.error(error) from error


def _from_server(address: Address, name: str) -> Catalogue | None:
    """None where the server wants more than this can give: MLflow then tries, with its plugins and retries."""
    import requests

    session = requests.Session()
    user, password = (os.environ.get(f"MLFLOW_TRACKING_{part}") for part in ("USERNAME", "PASSWORD"))
    session.auth = address.login or ((user, password) if user and password else None)
    if token := os.environ.get("MLFLOW_TRACKING_TOKEN"):
        session.headers["Authorization"] = f"Bearer {token}"
    session.verify = os.environ.get("MLFLOW_TRACKING_SERVER_CERT_PATH") or True
    session.cert = os.environ.get("MLFLOW_TRACKING_CLIENT_CERT_PATH")

    def get(path: str, **query: str) -> Any:
        response = session.get(f"{address.recorded}/api/2.0/mlflow/{path}", params=query, timeout=TIMEOUT_S)
        response.raise_for_status()
        return response.json()

    versions, page_token = {}, ""
    try:
        with session:
            aliases = get("registered-models/get", name=name)["registered_model"].get("aliases", [])
            while True:
                page = get("model-versions/search", filter=f"name = '{name}'", page_token=page_token)
                for one in page.get("model_versions", []):
                    tags = {tag["key"]: tag.get("value", "") for tag in one.get("tags", [])}
                    number, made_ms = int(one["version"]), int(one["creation_timestamp"])
                    versions[number] = Version(number, one.get("run_id", ""), one["source"], made_ms, tags)
                if not (page_token := page.get("next_page_token")):
                    break
    except (OSError, KeyError):
        return None
    return Catalogue(versions, {alias["alias"]: int(alias["version"]) for alias in aliases})


def _through_mlflow(address: Address, name: str) -> Catalogue:
    from sizzle_pipelines.registry.connection import mlflow_client

    with mlflow_client(address) as client:
        aliases = client.get_registered_model(name).aliases
        versions = [
            Version(int(one.version), one.run_id or "", one.source or "", one.creation_timestamp, one.tags)
            for one in client.search_model_versions(f"name = '{name}'")
        ]
    return Catalogue({one.number: one for one in versions}, {alias: int(number) for alias, number in aliases.items()})
