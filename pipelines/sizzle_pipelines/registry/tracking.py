"""A lake's experiment in MLflow: its runs, and registering what they made."""

import json
import time
import warnings
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any, Self

import numpy as np
from mlflow import MlflowClient, pyfunc
from mlflow.entities import Metric, Param
from mlflow.exceptions import MlflowException
from mlflow.models import ModelSignature
from mlflow.types import ParamSchema, ParamSpec, Schema, TensorSpec

from sizzle.cache import digest
from sizzle.highlights.examples import CUES
from sizzle.lake.lake import Lake
from sizzle.temporary import temporary_folder
from sizzle_pipelines.registry.address import Address, address_for_training, artifacts_uri
from sizzle_pipelines.registry.artifacts import upload_artifacts
from sizzle_pipelines.registry.catalogue import Version
from sizzle_pipelines.registry.champions import open_for_writing
from sizzle_pipelines.registry.connection import connect
from sizzle_pipelines.registry.families import task_of_family
from sizzle_pipelines.registry.models import (
    CHECKSUMS_TAG,
    FILES,
    PRIOR_TAG,
    SPACES_TAG,
    ResolvedModel,
    Tensors,
    checksums,
    spaces_for,
)
from sizzle_pipelines.registry.rollbacks import LABELS_TAG, labels_digest

# Sizzle itself is left out: pip would take whatever has that name on its index.
REQUIREMENTS = {
    "highlights": ("numpy", "safetensors", "scipy", "torch"),
    "saliency": ("numpy", "safetensors"),
}
# A tensor cannot be optional, so what a correction can do without is given as parameters.
_CURVES = ParamSchema([ParamSpec(name, "double", [], (-1,)) for name in ("prior", *CUES)])


@dataclass(frozen=True)
class Run:
    """As a context, it ends with the status that fits how the block ends."""

    client: MlflowClient
    run_id: str

    def log_parameters(self, values: Mapping[str, Any]) -> None:
        texts = {key: value if isinstance(value, str) else json.dumps(value) for key, value in values.items()}
        self.client.log_batch(self.run_id, params=[Param(key, text) for key, text in texts.items()])

    def log_metrics(self, epochs: Iterable[Mapping[str, float]]) -> None:
        """The value of `epoch`, where there is one, is the step of the others."""
        now_ms = int(time.time() * 1000)
        points = [(key, one[key], int(one.get("epoch", 0))) for one in epochs for key in one if key != "epoch"]
        self.client.log_batch(self.run_id, metrics=[Metric(key, value, now_ms, step) for key, value, step in points])

    def log_files(self, folder: Path) -> None:
        upload_artifacts(self.client, self.run_id, folder)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        if error is None:
            return self.client.set_terminated(self.run_id)
        with suppress(MlflowException):  # It must not hide the first error.
            self.client.set_terminated(self.run_id, "FAILED" if isinstance(error, Exception) else "KILLED")


@dataclass(frozen=True)
class Experiment:
    address: Address
    family: str
    client: MlflowClient
    experiment_id: str
    labels: str  # Their `labels_digest` when training began.

    def start_run(self, name: str, parent: Run | None = None, started_s: float | None = None) -> Run:
        tags = {"mlflow.parentRunId": parent.run_id} if parent else {}
        started_ms = int((started_s or time.time()) * 1000)
        return Run(self.client, self.client.create_run(self.experiment_id, started_ms, tags, name).info.run_id)

    def reopen_run(self, run_id: str) -> Run | None:
        """None if it has been deleted, or is of another registry."""
        with suppress(MlflowException):
            self.client.update_run(run_id, "RUNNING")
            return Run(self.client, run_id)
        return None

    def register(self, run: Run, files: Path, inputs: Tensors, outputs: Tensors, tags: dict[str, Any]) -> ResolvedModel:
        """Log the folder `files` as an MLflow model, and only then make it the next version."""
        task = task_of_family(self.family)
        # MLflow advises on inferring a signature, whatever the warning filters say.
        with temporary_folder() as scratch, warnings.catch_warnings(record=True):
            pyfunc.save_model(
                scratch / "model",
                python_model=str(Path(__file__).with_name("mlflow_model.py")),
                artifacts={FILES: str(files)},
                model_config={"task": task},
                signature=ModelSignature(_schema(inputs), _schema(outputs), _CURVES if PRIOR_TAG in tags else None),  # type: ignore[arg-type]
                pip_requirements=[f"{name}=={version(name).partition('+')[0]}" for name in REQUIREMENTS[task]],
            )
            run.log_files(scratch)
        spaces = spaces_for(self.family, self.address.lake.spaces)
        tags = {key: value for key, value in tags.items() if value}
        tags |= {SPACES_TAG: json.dumps(spaces), CHECKSUMS_TAG: json.dumps(checksums(files)), LABELS_TAG: self.labels}
        source = f"{self.client.get_run(run.run_id).info.artifact_uri}/model"
        made = self.client.create_model_version(self.address.model_name(self.family), source, run.run_id, tags)
        return ResolvedModel(self.address, self.family, Version.of(made))


@contextmanager
def open_experiment(lake: Lake, family: str) -> Iterator[Experiment]:
    """The first call gives the lake its registry."""
    address, labels = address_for_training(lake), labels_digest(lake, family)
    if not lake.record.registry:
        connect(address)
    # An experiment's artifact folder is fixed, so a lake that has moved, or been copied, starts another.
    name = (
        address.experiment_folder
        + f"sizzle-{lake.uri.rpartition('/')[2][:100]}-{digest(lake.record.lake_id, lake.uri, length=8)}"
    )
    with open_for_writing(address, family) as client:
        try:  # A server has a place of its own for artifacts.
            experiment_id = client.create_experiment(name, None if address.is_server else artifacts_uri(lake))
        except MlflowException:
            if not (experiment := client.get_experiment_by_name(name)):
                raise
            if experiment.lifecycle_stage == "deleted":
                client.restore_experiment(experiment.experiment_id)
            experiment_id = experiment.experiment_id
        yield Experiment(address, family, client, experiment_id, labels)


def _schema(tensors: Tensors) -> Schema:
    return Schema([TensorSpec(np.dtype(kind), shape, name) for name, (kind, shape) in tensors.items()])
