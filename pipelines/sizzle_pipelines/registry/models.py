"""From a reference such as `champion` or `3` to a registered model's name and files. This module is quick to import."""

import hashlib
import json
import shutil
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from sizzle.cache import cached_folder, digest
from sizzle.errors import StorageError, UsageError
from sizzle.lake.kinds import Spaces
from sizzle.lake.lake import Lake
from sizzle_pipelines.registry.address import EMBEDDED_ARTIFACTS, Address, recorded_address
from sizzle_pipelines.registry.catalogue import Version, read_catalogue

CHAMPION = "champion"
LABEL_FREE = "label-free"
SPACES_TAG = "sizzle.spaces"
CATEGORY_TAG = "sizzle.category"
RECIPE_TAG = "sizzle.recipe"
METRICS_TAG = "sizzle.metrics"
CHECKSUMS_TAG = "sizzle.checksums"  # Models that Sizzle 0.1.0 registered have none.
FILES = "files"  # The MLflow model's one artifact: the folder that `load` takes.
SEEN_FILE = "seen.json"  # In it: the `content_id`s whose labels the model was trained on and chosen on.
Tensors = Mapping[str, tuple[str, tuple[int, ...]]]  # A model's inputs or outputs: type and shape, by name.


def spaces_for(task: str, spaces: Spaces) -> dict[str, str]:
    """The part of a lake's spaces that a task's model depends on."""
    if task == "saliency":
        return {"perceptual": spaces.perceptual or "none"}
    return {"visual": spaces.visual, "audio": spaces.audio, "clips": f"{spaces.clip_s:g} s"}


def checksums(folder: Path) -> dict[str, str]:
    return {file.name: hashlib.sha256(file.read_bytes()).hexdigest() for file in folder.iterdir() if file.is_file()}


@dataclass(frozen=True)
class ResolvedModel:
    address: Address
    task: str
    version: Version

    @property
    def name(self) -> str:
        return f"{self.task}/{self.version.number}"

    @property
    def key(self) -> str:
        """Tells apart two models of one name, as there are after a lake has changed its registry."""
        return digest(self.version.run_id, self.version.source)

    @property
    def uri(self) -> str:
        """For `mlflow.pyfunc.load_model`."""
        return f"models:/{self.address.model_name(self.task)}/{self.version.number}"

    @cached_property
    def folder(self) -> Path:
        """Its files on this machine, fetched on first use, and again if this machine's copy is damaged."""
        folder = cached_folder(f"{self.task}-{self.key}", self._fetch)
        if self._damaged_file(folder):
            shutil.rmtree(folder, ignore_errors=True)
            return cached_folder(folder.name, self._fetch)
        return folder

    def seen(self, how: str) -> set[str]:
        """The `content_id`s that it was `trained_on` or `chosen_on`."""
        return set(json.loads((self.folder / SEEN_FILE).read_bytes())[how])

    def check_spaces(self, spaces: Spaces) -> None:
        own, other = json.loads(self.version.tags[SPACES_TAG]), spaces_for(self.task, spaces)
        if own != other:
            trained, given = (", ".join(f"{kind} {space}" for kind, space in one.items()) for one in (own, other))
            raise UsageError(
                f"The model {self.name} was trained on other features ({trained}) than those in use ({given}). "
                f"Go back to those features, train a new model, or run `sizzle models promote {LABEL_FREE}`."
            )

    def _fetch(self, folder: Path) -> None:
        files = f"{self.version.source}/artifacts/{FILES}"
        if self.address.is_embedded:  # MLflow's path is absolute, and the lake may have moved since.
            files = self.address.lake.store.uri_of(EMBEDDED_ARTIFACTS + files.rpartition(f"/{EMBEDDED_ARTIFACTS}")[2])
        try:
            if self.address.is_embedded:
                shutil.copytree(files, folder, dirs_exist_ok=True)
            else:
                from mlflow.artifacts import download_artifacts

                from sizzle_pipelines.registry.connection import mlflow_client

                with mlflow_client(self.address) as client, tempfile.TemporaryDirectory() as scratch:
                    fetched = download_artifacts(files, dst_path=scratch, tracking_uri=client.tracking_uri)
                    shutil.copytree(fetched, folder, dirs_exist_ok=True)
            damaged = self._damaged_file(folder)
            trouble = damaged and f"{files}/{damaged} is missing or damaged"
        except OSError as error:
            trouble = f"{files} cannot be read ({error})"
        if trouble:
            raise StorageError(
                f"The model {self.name} cannot be used: {trouble}. Restore it, or choose another model with "
                f"`sizzle models rollback` or `sizzle models promote {LABEL_FREE}` and train again."
            )

    def _damaged_file(self, folder: Path) -> str | None:
        try:
            json.loads((folder / SEEN_FILE).read_bytes())
        except (OSError, ValueError):
            return SEEN_FILE
        wanted, found = json.loads(self.version.tags.get(CHECKSUMS_TAG, "{}")), checksums(folder)
        return next((name for name in wanted if found.get(name) != wanted[name]), None)


def resolve(lake: Lake, task: str, ref: str | None = None) -> ResolvedModel | None:
    """`ref` is a version (`3`, `highlights/3`), `latest` or an alias. None stands for the label-free scorer.

    With no `ref`, this is the champion if there is one. A registry that cannot be read is an error.
    """
    if ref == LABEL_FREE:
        return None
    if not (address := recorded_address(lake)):
        if ref:
            raise UsageError(f"There is no model {ref!r}: this lake has none yet. `sizzle train` makes one.")
        return None
    catalogue = read_catalogue(address, task)
    if not ref and CHAMPION not in catalogue.aliases:
        return None
    wanted = (ref or CHAMPION).removeprefix(f"{task}/").removeprefix("@")
    known = {str(number): number for number in catalogue.versions} | catalogue.aliases
    known["latest"] = max(catalogue.versions, default=0)
    if not (version := catalogue.versions.get(known.get(wanted, 0))):
        raise UsageError(f"There is no {task} model {ref or CHAMPION!r}. `sizzle models list` shows those there are.")
    if SPACES_TAG not in version.tags:
        raise UsageError(f"{task}/{version.number} was not registered by Sizzle, so its features are unknown.")
    return ResolvedModel(address, task, version)
