"""Where a lake's models are registered: in an SQLite file of its own, or wherever MLFLOW_TRACKING_URI points."""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import parse_qsl, unquote, urlencode, urlsplit

from sizzle.errors import SizzleError, UsageError
from sizzle.lake.lake import Lake

EMBEDDED = "mlflow/mlflow.db"  # What the lake records, so that it can be moved.
EMBEDDED_ARTIFACTS = "mlflow/artifacts"
VARIABLE = "MLFLOW_TRACKING_URI"
_SQLITE = "sqlite:///"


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
        own = _SQLITE + lake.store.uri_of(EMBEDDED)
        if uri and uri.startswith(_SQLITE):
            uri = _SQLITE + os.path.realpath(uri.removeprefix(_SQLITE))
        if uri in (None, own, EMBEDDED):
            if not lake.store.is_local:
                raise UsageError(
                    f"A lake on S3 cannot hold its own model registry. Set {VARIABLE} to an MLflow server."
                )
            return cls(lake, EMBEDDED, own)
        if not uri or "://" not in uri or uri.startswith("file:"):
            raise UsageError(f"{VARIABLE} must be a server (https://...) or a database (sqlite:///...), not a folder.")
        return cls(lake, _without_credentials(uri), uri)

    @property
    def is_embedded(self) -> bool:
        return self.recorded == EMBEDDED

    @property
    def is_server(self) -> bool:
        return self.uri.startswith(("http://", "https://"))

    @property
    def sqlite_file(self) -> Path | None:
        return Path(self.uri.removeprefix(_SQLITE)) if self.uri.startswith(_SQLITE) else None

    @property
    def shown(self) -> str:
        return self.uri if self.is_embedded else self.recorded

    @property
    def login(self) -> tuple[str, str] | None:
        parts = urlsplit(self.uri)
        return (unquote(parts.username), unquote(parts.password or "")) if parts.username else None

    def model_name(self, task: str, lake_id: str | None = None) -> str:
        """The lake's id is in it, so lakes that share a server do not share a champion."""
        return f"sizzle-{lake_id or self.lake.record.lake_id}-{task}"

    def error(self, cause: object) -> RegistryError:
        text = " ".join(str(cause).replace(self.uri, self.shown).split())[:400].rstrip(".")
        return RegistryError(
            f"Cannot use the lake's model registry at {self.shown}: {text}. Bring it back (with any credentials in "
            f"{VARIABLE} or MLflow's other variables), or name another with `sizzle models connect`."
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


def _without_credentials(uri: str) -> str:
    place, _, query = re.sub(r"^([\w+]+://)(?!/).*@", r"\1", uri).partition("?")
    harmless = [pair for pair in parse_qsl(query) if not re.search("pass|pwd|token|secret|key|sig", pair[0].lower())]
    return place.rstrip("/") + (f"?{urlencode(harmless)}" if harmless else "")
