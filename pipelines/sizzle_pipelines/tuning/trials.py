"""The actors that run a sweep's trials. Each is reused, and takes the features from Ray's object store."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import ray
from ray import tune

from sizzle_pipelines.settings.groups import Settings
from sizzle_pipelines.training.feed import Job

if TYPE_CHECKING:
    from sizzle_pipelines.training.fitting import Fitting


class HighlightTrial(tune.Trainable):
    """A step is an epoch."""

    def setup(self, config: dict[str, Any], job: Job, arrays: Sequence[Any]) -> None:  # type: ignore[override]
        self._job, self._arrays = job, ray.get(list(arrays))  # Shared by the node's actors, not copied.
        self.reset_config(config)

    def reset_config(self, new_config: dict[str, Any]) -> bool:
        self._fitting: Fitting | None = None
        return True

    def step(self) -> dict[str, Any]:
        import torch

        from sizzle.highlights.workers import Workers
        from sizzle_pipelines.training.fitting import Fitting

        if self._fitting is None:
            settings = self._job.settings.changed(**self.config["settings"])
            torch.set_num_threads(settings.sweep.trial_cpus)
            self._fitting = Fitting(
                replace(self._job, settings=settings),
                lambda positions: (self._arrays[position] for position in positions),
                Workers(device="cuda" if settings.sweep.trial_gpus else "cpu"),
            )
        point = self._fitting.step()
        return {"score": point["validation_map"], "curves": point, "complete": self._fitting.trainer.done}


class SaliencyTrial(tune.Trainable):
    """A trial is one step. The classifier is fitted once for each actor, and searched once for each k."""

    def setup(self, config: dict[str, Any], settings: Settings, train: list[Any], validation: list[Any]) -> None:  # type: ignore[override]
        import faiss

        from sizzle.summary.classifier import SaliencyClassifier

        faiss.omp_set_num_threads(settings.sweep.trial_cpus)
        self._settings, self._validation = settings, validation
        self._classifier = SaliencyClassifier.fit(train, settings.summaries)
        self._confidences: dict[int, list[Any]] = {}

    def reset_config(self, new_config: dict[str, Any]) -> bool:
        return True

    def step(self) -> dict[str, Any]:
        from sizzle.summary.evaluation import evaluate

        settings = self._settings.changed(**self.config["settings"])
        if (k := settings.summaries.saliency_neighbours) not in self._confidences:
            classifier = replace(self._classifier, neighbours=k)
            self._confidences[k] = [classifier.confidences(one.perceptual, one.words) for one in self._validation]
        roc = evaluate(
            self._validation, self._confidences[k], self._classifier.fusion.overridden_by(settings.summaries)
        ).both
        assert roc is not None
        return {"score": roc.auc, "curves": {"validation_auc_both": roc.auc}, "complete": True}
