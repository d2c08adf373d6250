"""`sizzle train`: from a lake's labels to a registered model and, if it earns that, a new champion."""

import json
import logging
import tempfile
import warnings
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from sizzle.lake.lake import Lake
from sizzle_pipelines.registry.models import (
    CATEGORY_TAG,
    CHECKSUMS_TAG,
    FILES,
    METRICS_TAG,
    RECIPE_TAG,
    SEEN_FILE,
    SPACES_TAG,
    checksums,
    resolve,
    spaces_for,
)
from sizzle_pipelines.settings.groups import Settings
from sizzle_pipelines.training.dataset import Splits, labelled_splits, without_training_labels
from sizzle_pipelines.training.promotion import Verdict, promote_if_better
from sizzle_pipelines.training.scorecard import overall
from sizzle_pipelines.training.task import Fitted, Task, Tensors, task_of

if TYPE_CHECKING:
    from sizzle_pipelines.registry.tracking import Experiment, Run

log = logging.getLogger(__name__)

REQUIREMENTS = {"highlights": ("numpy", "safetensors", "torch"), "saliency": ("faiss-cpu", "numpy", "safetensors")}


@dataclass(frozen=True)
class Trained:
    model: str  # Such as "highlights/3".
    model_uri: str
    mlflow_run_id: str
    videos: dict[str, int]  # By split.
    metrics: dict[str, float]
    promoted: bool
    reason: str


def train(lake: Lake, settings: Settings) -> Trained:
    """It takes no lock, so it works during a run."""
    task = task_of(lake, settings)
    splits = checked_splits(lake, settings, task)
    from sizzle_pipelines.registry.tracking import open_experiment

    with open_experiment(lake, settings.target.task) as experiment:
        return train_in(experiment, settings, splits)


def checked_splits(lake: Lake, settings: Settings, task: Task) -> Splits:
    splits = labelled_splits(lake, task.takes, settings.fit.category)
    if task.needs_labels:
        splits.require_enough()
    else:
        splits = without_training_labels(lake, splits, settings.fit.category)
    if len(labels := splits.labels):
        from sizzle_pipelines.gates.checks import check_labels

        check_labels(lake, labels)
    log.info("Videos: %s.", ", ".join(f"{count} {split}" for split, count in splits.counts.items()))
    return splits


def train_in(experiment: "Experiment", settings: Settings, splits: Splits, sweep: "Run | None" = None) -> Trained:
    """`sweep` is the run of the search that chose the settings."""
    lake = experiment.address.lake
    task = task_of(lake, settings)
    name = settings.learning.recipe if settings.target.task == "highlights" else "knn"
    run = experiment.start_run(f"{settings.target.task} {name}", sweep)
    with run.running(), tempfile.TemporaryDirectory() as scratch:
        run.log_parameters(task.parameters() | describe_data(lake, settings, splits))
        files, logged = Path(scratch, FILES), Path(scratch, "logged")
        (logged / "plots").mkdir(parents=True)
        fitted = task.fit(splits, run, files, logged / "plots")
        metrics = fitted.metrics | {
            f"{split}_{metric}": value
            for split in ("validation", "test")
            for metric, value in overall(task.score_model(files, getattr(splits, split))).items()
        }
        run.log_metrics([metrics | {"epoch": task.parameters().get("epochs", 0)}])
        seen = {
            "trained_on": [video.content_id for video in splits.train if len(video.labels)],
            "chosen_on": [video.content_id for video in splits.validation],
        }
        (files / SEEN_FILE).write_text(json.dumps(seen))
        videos = [{"name": one.row["name"], "content_id": one.content_id, "split": one.split} for one in splits.videos]
        (logged / "videos.json").write_text(json.dumps(videos, indent=1))
        _save_mlflow_model(logged / "model", settings.target.task, files, fitted)
        run.log_folder(logged)

        tags = {SPACES_TAG: json.dumps(spaces_for(settings.target.task, lake.spaces)), METRICS_TAG: json.dumps(metrics)}
        tags[CHECKSUMS_TAG] = json.dumps(checksums(files))
        tags |= {RECIPE_TAG: name} | ({CATEGORY_TAG: settings.fit.category} if settings.fit.category else {})
        model = resolve(lake, settings.target.task, str(experiment.register(run, settings.target.task, "model", tags)))
        assert model is not None
        log.info("Registered %s.", model.name)
        verdict = (
            promote_if_better(lake, task, model) if settings.fit.promote else Verdict(False, "--promote was not given.")
        )
        run.client.set_tag(run.run_id, "sizzle.promotion", verdict.reason)
    return Trained(model.name, model.uri, run.run_id, dict(splits.counts), metrics, verdict.promoted, verdict.reason)


def describe_data(lake: Lake, settings: Settings, splits: Splits) -> dict[str, object]:
    return {
        "task": settings.target.task,
        "category": settings.fit.category,
        "data_fingerprint": splits.fingerprint(),
        "sizzle_version": version("sizzle"),
        **{f"{kind}_space": space for kind, space in spaces_for(settings.target.task, lake.spaces).items()},
        **{f"{split}_videos": count for split, count in splits.counts.items()},
    }


def _save_mlflow_model(folder: Path, task: str, files: Path, fitted: Fitted) -> None:
    from mlflow import pyfunc
    from mlflow.models import ModelSignature
    from mlflow.types import Schema, TensorSpec

    def schema(tensors: Tensors) -> Schema:
        return Schema([TensorSpec(np.dtype(kind), shape, name) for name, (kind, shape) in tensors.items()])

    with warnings.catch_warnings(record=True):  # MLflow advises on inferring a signature, whatever the filters say.
        pyfunc.save_model(
            folder,
            python_model=str(Path(__file__).parents[1] / "registry" / "mlflow_model.py"),
            artifacts={FILES: str(files)},
            model_config={"task": task},
            signature=ModelSignature(schema(fitted.inputs), schema(fitted.outputs)),
            # Sizzle itself is left out: pip would take whatever has that name on its index.
            pip_requirements=[f"{name}=={version(name).partition('+')[0]}" for name in REQUIREMENTS[task]],
        )
