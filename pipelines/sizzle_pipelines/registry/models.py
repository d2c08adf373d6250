"""From a reference such as `champion` or `3` to a registered model's name and files. This module is quick to import."""

import hashlib
import json
import shlex
import shutil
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
from sizzle_pipelines.registry.families import plain_name, topic_of

CHAMPION = "champion"
LABEL_FREE = "label-free"
PROMPTS = "prompts"  # What scores a topic that has no champion.
SPACES_TAG = "sizzle.spaces"
CATEGORY_TAG = "sizzle.category"
RECIPE_TAG = "sizzle.recipe"
METRICS_TAG = "sizzle.metrics"
PRIOR_TAG = "sizzle.corrects_prior"  # Its scores start from the label-free ones, or from its topic's prompts.
CHECKSUMS_TAG = "sizzle.checksums"  # Models that Sizzle 0.1.0 registered have none.
FILES = "files"  # The MLflow model's one artifact: the folder that `load` takes.
SEEN_FILE = "seen.json"  # In it: the `content_id`s whose labels the model was trained on and chosen on.
VIDEOS_FILE = "videos.json"  # Among its run's artifacts: the name, `content_id` and split of each video.
Tensors = Mapping[str, tuple[str, tuple[int, ...]]]  # A model's inputs or outputs: type and shape, by name.


def spaces_for(family: str, spaces: Spaces) -> dict[str, str]:
    """The part of a lake's spaces that a family's model depends on."""
    if family == "saliency":
        return {"perceptual": spaces.perceptual or "none"}
    return {"visual": spaces.visual, "audio": spaces.audio, "clips": f"{spaces.clip_s:g} s"}


def untrained_name(family: str) -> str:
    """Of what scores where the family has no champion."""
    return PROMPTS if topic_of(family) else LABEL_FREE


def _way_back(family: str) -> str:
    """The command that leaves the family with no champion."""
    topic = topic_of(family)
    return f"sizzle models promote {untrained_name(family)}" + (f" --topic {shlex.quote(topic)}" if topic else "")


def checksums(folder: Path) -> dict[str, str]:
    return {file.name: hashlib.sha256(file.read_bytes()).hexdigest() for file in folder.iterdir() if file.is_file()}


@dataclass(frozen=True)
class ResolvedModel:
    address: Address
    family: str
    version: Version

    @property
    def name(self) -> str:
        return f"{self.family}/{self.version.number}"

    @property
    def key(self) -> str:
        """Tells apart two models of one name, as there are after a lake has changed its registry."""
        return digest(self.version.run_id, self.version.source)

    @property
    def uri(self) -> str:
        """For `mlflow.pyfunc.load_model`."""
        return f"models:/{self.address.model_name(self.family)}/{self.version.number}"

    @cached_property
    def folder(self) -> Path:
        """Its files on this machine, fetched on first use, and again if this machine's copy is damaged."""
        folder = cached_folder(f"{plain_name(self.family)}-{self.key}", self._fetch)
        if self._damaged_file(folder):
            shutil.rmtree(folder, ignore_errors=True)
            return cached_folder(folder.name, self._fetch)
        return folder

    def seen(self, how: str) -> set[str]:
        """The `content_id`s that it was `trained_on` or `chosen_on`."""
        return set(json.loads((self.folder / SEEN_FILE).read_bytes())[how])

    def check_spaces(self, spaces: Spaces) -> None:
        own, other = json.loads(self.version.tags[SPACES_TAG]), spaces_for(self.family, spaces)
        if own != other:
            trained, given = (", ".join(f"{kind} {space}" for kind, space in one.items()) for one in (own, other))
            raise UsageError(
                f"The model {self.name} was trained on other features ({trained}) than those in use ({given}). "
                f"Go back to those features, train a new model, or run `{_way_back(self.family)}`."
            )

    def _fetch(self, folder: Path) -> None:
        files = f"{self.version.source}/artifacts/{FILES}"
        # MLflow's address is absolute, and the lake may have moved since.
        store, path = self.address.lake.store, EMBEDDED_ARTIFACTS + files.rpartition(f"/{EMBEDDED_ARTIFACTS}")[2]
        try:
            if self.address.is_embedded or (not self.address.is_server and store.stat(f"{path}/{SEEN_FILE}")):
                files = store.uri_of(path)
                for entry in store.list(path):
                    (folder / entry.path.rpartition("/")[2]).write_bytes(store.read(entry.path))
            else:
                from sizzle_pipelines.registry.artifacts import fetch_artifacts
                from sizzle_pipelines.registry.connection import mlflow_client

                with mlflow_client(self.address) as client:
                    fetch_artifacts(client, files, folder)
            damaged = self._damaged_file(folder)
            trouble = damaged and f"{files}/{damaged} is missing or damaged"
        except OSError as error:
            trouble = f"{files} cannot be read ({error})"
        if trouble:
            raise StorageError(
                f"The model {self.name} cannot be used: {trouble}. Restore it, or choose another model with "
                f"`sizzle models rollback` or `{_way_back(self.family)}` and train again."
            )

    def _damaged_file(self, folder: Path) -> str | None:
        try:
            json.loads((folder / SEEN_FILE).read_bytes())
        except (OSError, ValueError):
            return SEEN_FILE
        wanted, found = json.loads(self.version.tags.get(CHECKSUMS_TAG, "{}")), checksums(folder)
        return next((name for name in wanted if found.get(name) != wanted[name]), None)


def resolve(lake: Lake, family: str, ref: str | None = None) -> ResolvedModel | None:
    """`ref` is a version (`3`, `highlights/3`), `latest` or an alias. None stands for `untrained_name`.

    With no `ref`, this is the champion if there is one. A registry that cannot be read is an error.
    """
    if ref in (LABEL_FREE, untrained_name(family)):
        return None
    if not (address := recorded_address(lake)):
        if ref:
            raise UsageError(f"There is no model {ref!r}: this lake has none yet. `sizzle train` makes one.")
        return None
    catalogue = read_catalogue(address, family)
    if not ref and CHAMPION not in catalogue.aliases:
        return None
    wanted = (ref or CHAMPION).removeprefix(f"{family}/").removeprefix("@")
    known = {str(number): number for number in catalogue.versions} | catalogue.aliases
    known["latest"] = max(catalogue.versions, default=0)
    if not (version := catalogue.versions.get(known.get(wanted, 0))):
        raise UsageError(f"There is no {family} model {ref or CHAMPION!r}. `sizzle models list` shows those there are.")
    if SPACES_TAG not in version.tags:
        raise UsageError(f"{family}/{version.number} was not registered by Sizzle, so its features are unknown.")
    return ResolvedModel(address, family, version)
