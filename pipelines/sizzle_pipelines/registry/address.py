"""Where a lake's models are registered: in an SQLite file of its own, or wherever MLFLOW_TRACKING_URI points."""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import parse_qsl, unquote, urlencode, urlsplit

from sizzle.cache import cached_folder, digest
from sizzle.errors import SizzleError, UsageError
from sizzle.lake.lake import Lake
from sizzle_pipelines.registry.families import plain_name

EMBEDDED = "mlflow/mlflow.db"  # What the lake records, so that it can be moved.
EMBEDDED_ARTIFACTS = "mlflow/artifacts"
VARIABLE = "MLFLOW_TRACKING_URI"
ALLOW_FOLDER = "MLFLOW_ALLOW_FILE_STORE"
_BARE_SCHEMES = ("databricks", "databricks-uc", "uc")  # MLflow takes these with no colon.
_WITHOUT_SERVER = ("file", "mssql", "mysql", "postgresql", "sqlite")
_SQLITE = re.compile(r"sqlite(?:\+\w+)?:///([^?]*)")
_LOGIN = re.compile(r"^([\w+.:-]+://)(?!/)(.*)@")
_SECRET_KEY = re.compile("pass|pwd|token|secret|key|sig", re.IGNORECASE)


class RegistryError(SizzleError):
    """The registry is missing, cannot be reached or refuses."""


@dataclass(frozen=True)
class Address:
    lake: Lake
    recorded: str  # Safe to store and show.
    uri: str = field(repr=False)  # May hold credentials.

    @classmethod
    def of(cls, lake: Lake, uri: str | None) -> "Address":
        """None is the lake's own SQLite file."""
        own = sqlite_uri(lake.store.uri_of(EMBEDDED))
        if uri and (file := _sqlite_file(uri)):
            uri = sqlite_uri(file.resolve())
        if uri in (None, own, EMBEDDED):
            if not lake.store.is_local and uri == EMBEDDED:
                return cls(lake, EMBEDDED, sqlite_uri(_copy_of_embedded(lake)))
            if not lake.store.is_local:
                raise UsageError(
                    f"A lake on S3 cannot hold its own model registry. Set {VARIABLE} to an MLflow server."
                )
            return cls(lake, EMBEDDED, own)
        assert uri
        if not _scheme(uri):
            uri = Path(uri).resolve().as_uri()
        if _scheme(uri) == "file" and os.environ.get(ALLOW_FOLDER, "").lower() not in ("true", "1"):
            raise UsageError(
                f"{VARIABLE} must be a server (https://...) or a database (sqlite:///...), not a folder. "
                f"MLflow takes a folder only with {ALLOW_FOLDER}=true."
            )
        return cls(lake, _without_credentials(uri), uri)

    @property
    def is_embedded(self) -> bool:
        return self.recorded == EMBEDDED

    @property
    def is_server(self) -> bool:
        """Whether it has a place of its own for artifacts, as Databricks and the services of MLflow's plug-ins do."""
        return _scheme(self.uri) not in _WITHOUT_SERVER

    @property
    def experiment_folder(self) -> str:
        """Databricks wants an experiment's name to be a path in its workspace."""
        return "/Shared/" if _scheme(self.uri) == "databricks" else ""

    @property
    def sqlite_file(self) -> Path | None:
        return _sqlite_file(self.uri)

    @property
    def shown(self) -> str:
        if self.is_embedded:
            return self.uri if self.lake.store.is_local else self.lake.store.uri_of(EMBEDDED)
        return self.recorded

    @property
    def login(self) -> tuple[str, str] | None:
        """That of an HTTP server."""
        if _scheme(self.uri) in ("http", "https") and (parts := urlsplit(self.uri)).username:
            return unquote(parts.username or ""), unquote(parts.password or "")
        return None

    def model_name(self, family: str, lake_id: str | None = None) -> str:
        """A family's registered model. It has the lake's id, so lakes that share a server share no champion."""
        return f"sizzle-{lake_id or self.lake.record.lake_id}-{plain_name(family)}"

    def error(self, cause: object) -> RegistryError:
        text = str(cause).replace(self.uri, self.shown)
        for secret in _secrets(self.uri):
            text = text.replace(secret, "***")
        cure = f"Bring it back (with any credentials in {VARIABLE} or MLflow's other variables), or name another with"
        if self.sqlite_file:
            cure = "If it is lost or damaged, restore it, or move it away and start one with no models by"
        return RegistryError(
            f"Cannot use the lake's model registry at {self.shown}: {' '.join(text.split())[:400].rstrip('.')}. "
            f"{cure} `sizzle models connect`."
        )


def named_address(lake: Lake) -> Address:
    """The registry that the environment asks for."""
    return Address.of(lake, os.environ.get(VARIABLE) or None)


def recorded_address(lake: Lake) -> Address | None:
    """The registry that the lake has, with the credentials of MLFLOW_TRACKING_URI if that names the same one."""
    if not (recorded := lake.record.registry):
        return None
    named = os.environ.get(VARIABLE, "")
    return Address.of(lake, named if named and _without_credentials(named) == recorded else recorded)


def address_for_training(lake: Lake) -> Address:
    recorded = recorded_address(lake)
    if recorded and not os.environ.get(VARIABLE):
        return recorded
    named = named_address(lake)
    if recorded and named.recorded != recorded.recorded:
        raise UsageError(
            f"The lake's models are in {recorded.shown}, but {VARIABLE} is {named.shown}. "
            "Unset it, or move the lake there with `sizzle models connect`."
        )
    return named


def artifacts_uri(lake: Lake) -> str:
    """Of the lake's own folder for them. MLflow would decode any `%` in a bare path."""
    uri = lake.store.uri_of(EMBEDDED_ARTIFACTS)
    return Path(uri).as_uri() if lake.store.is_local else uri


def _copy_of_embedded(lake: Lake) -> Path:
    """A lake that has moved to a bucket goes on reading the registry that it brought along, from a local copy."""
    if not (entry := lake.store.stat(EMBEDDED)):
        raise Address(lake, EMBEDDED, sqlite_uri(EMBEDDED)).error("the file is missing")
    name = f"registry-{digest(lake.uri, entry.version)}"
    return cached_folder(name, lambda folder: (folder / "copy.db").write_bytes(lake.store.read(EMBEDDED))) / "copy.db"


def sqlite_uri(file: Path | str) -> str:
    """SQLAlchemy decodes `%` and ends the path at `?`."""
    return "sqlite:///" + str(file).replace("%", "%25").replace("?", "%3F")


def _sqlite_file(uri: str) -> Path | None:
    return Path(unquote(match[1])) if (match := _SQLITE.match(uri)) else None


def _scheme(uri: str) -> str:
    """Less any database driver, and empty for a path. Which schemes exist is left to MLflow and its plug-ins."""
    if uri in _BARE_SCHEMES:
        return uri
    return match[1].lower() if (match := re.match(r"([a-zA-Z][\w.-]*)(\+\w+)?:", uri)) else ""


def _without_credentials(uri: str) -> str:
    place, _, query = _LOGIN.sub(r"\1", uri).partition("?")
    harmless = [pair for pair in parse_qsl(query) if not _SECRET_KEY.search(pair[0])]
    return place.rstrip("/") + (f"?{urlencode(harmless)}" if harmless else "")


def _secrets(uri: str) -> list[str]:
    """The password and the query's secret values, in the pieces and spellings that an error may quote."""
    password = login[2].partition(":")[2] if (login := _LOGIN.match(uri)) else ""
    values = [value for key, value in re.findall(r"[?&]([^=&]+)=([^&]+)", uri) if _SECRET_KEY.search(key)]
    pieces = [*re.split("[@/?#]", password), *values]
    return sorted({*pieces, *map(unquote, pieces)} - {""}, key=len, reverse=True)
