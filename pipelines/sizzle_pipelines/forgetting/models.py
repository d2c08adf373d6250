"""The registered models that learned from some content, and what their MLflow runs say of it.

A model's own files are never changed: that would change its scores.
"""

import json
import logging
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING, Any

from sizzle.errors import SizzleError
from sizzle.lake.forgotten import IN_PLACE_OF_A_NAME
from sizzle.lake.lake import Lake
from sizzle.lake.storage import Store
from sizzle.temporary import temporary_folder
from sizzle_pipelines.registry.address import EMBEDDED_ARTIFACTS, Address, recorded_address
from sizzle_pipelines.registry.families import families_of
from sizzle_pipelines.registry.models import FILES, SEEN_FILE, VIDEOS_FILE

if TYPE_CHECKING:
    from mlflow import MlflowClient

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _InStore:
    """The artifacts of one MLflow run, whose paths in `store` start with `prefix`."""

    store: Store
    prefix: str = ""

    def read(self, path: str) -> bytes:
        return self.store.read(self.prefix + path)

    def plots(self) -> list[str]:
        return [entry.path.removeprefix(self.prefix) for entry in self.store.list(f"{self.prefix}plots")]

    def write(self, path: str, data: bytes) -> None:
        self.store.write(self.prefix + path, data)


@dataclass(frozen=True)
class _OnServer:
    client: "MlflowClient"
    run_id: str

    def read(self, path: str) -> bytes:
        folder = str(PurePosixPath(path).parent).strip(".") or None
        if path not in (each.path for each in self.client.list_artifacts(self.run_id, folder)):
            raise FileNotFoundError(path)
        with temporary_folder() as scratch:
            return Path(self.client.download_artifacts(self.run_id, path, str(scratch))).read_bytes()

    def plots(self) -> list[str]:
        return [each.path for each in self.client.list_artifacts(self.run_id, "plots")]

    def write(self, path: str, data: bytes) -> None:
        folder, _, name = path.rpartition("/")
        with temporary_folder() as scratch:
            (scratch / name).write_bytes(data)
            self.client.log_artifact(self.run_id, str(scratch / name), folder or None)


Artifacts = _InStore | _OnServer


def contents_by_model(lake: Lake) -> dict[str, set[str]]:
    """The `content_id`s that each registered model was trained or chosen on."""
    found = {}
    for name, artifacts in _registered(address) if (address := recorded_address(lake)) else ():
        seen, listed = (_json(artifacts, path) for path in (f"model/artifacts/{FILES}/{SEEN_FILE}", VIDEOS_FILE))
        if seen is None and listed is None:
            log.warning("The files of the model %s are lost, so it may or may not have been trained on these.", name)
        found[name] = {each for ids in (seen or {}).values() for each in ids}
        found[name] |= {video["content_id"] for video in listed or () if video["split"] != "test"}
    return found


def erase_from_mlflow_runs(lake: Lake, content_ids: Collection[str]) -> None:
    """From every run in the lake's `mlflow/`, and from those of its models on a server."""
    for entry in list(lake.store.list(EMBEDDED_ARTIFACTS, follow_links=False)):
        if match := re.fullmatch(rf"({EMBEDDED_ARTIFACTS}/[0-9a-f]{{32}}/artifacts/){VIDEOS_FILE}", entry.path):
            _erase_from(_InStore(lake.store, match[1]), content_ids)
    try:
        address = recorded_address(lake)
        for _, artifacts in _registered(address) if address and address.is_server else ():
            _erase_from(artifacts, content_ids)
    except (SizzleError, OSError) as error:  # A server that refuses must not stop every later run.
        log.warning("The MLflow runs of the models still name the videos, in %s and plots/. %s", VIDEOS_FILE, error)


def _registered(address: Address) -> Iterator[tuple[str, Artifacts]]:
    """Those of removed topics too, which go by their names in MLflow."""
    from sizzle_pipelines.registry.artifacts import store_of
    from sizzle_pipelines.registry.connection import mlflow_client

    def artifacts(run_id: str, model_uri: str) -> Artifacts:
        if not address.is_server:
            return _InStore(address.lake.store, f"{EMBEDDED_ARTIFACTS}/{run_id}/artifacts/")
        return _InStore(store) if (store := store_of(model_uri.removesuffix("/model"))) else _OnServer(client, run_id)

    families, token = {address.model_name(family): family for family in families_of(address.lake)}, None
    with mlflow_client(address) as client:
        while True:
            page = client.search_model_versions(f"name LIKE '{address.model_name('')}%'", page_token=token)
            for each in page:
                if each.run_id:  # Sizzle registers none without a run.
                    yield (
                        f"{families.get(each.name, each.name)}/{each.version}",
                        artifacts(each.run_id, each.source or ""),
                    )
            if not (token := page.token):
                return


def _json(artifacts: Artifacts, path: str) -> Any:
    with suppress(FileNotFoundError, ValueError):
        return json.loads(artifacts.read(path))
    return None


def _erase_from(artifacts: Artifacts, content_ids: Collection[str]) -> None:
    """The plots go first, since only the list of videos tells whose they are."""
    videos = _json(artifacts, VIDEOS_FILE) or []
    if not any(video["content_id"] in content_ids for video in videos):
        return
    plotted = [video for video in videos if video["split"] == "validation"] or videos
    theirs = {f"plots/attention-{n}.png" for n, video in enumerate(plotted, 1) if video["content_id"] in content_ids}
    for path in theirs.intersection(artifacts.plots()):
        artifacts.write(path, b"")
    blank = {"name": IN_PLACE_OF_A_NAME, "content_id": None}
    kept = [video | blank if video["content_id"] in content_ids else video for video in videos]
    artifacts.write(VIDEOS_FILE, json.dumps(kept, indent=1).encode())
