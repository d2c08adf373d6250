"""What a trial of each task computes. The features are read once, into Ray's object store, without the test videos."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import ray
from threadpoolctl import threadpool_limits

from sizzle_pipelines.settings.training import SweepSettings
from sizzle_pipelines.training.dataset import Splits
from sizzle_pipelines.training.scorecard import Metrics
from sizzle_pipelines.tuning.search_space import Values, changed


class HighlightObjective:
    def __init__(self, task: Any, splits: Splits, sweep: SweepSettings) -> None:
        self._learning, self._feed, self._sweep = task.settings, task.feed(splits), sweep
        self._stored = [ray.put(arrays) for arrays in self._feed.read_here(range(len(self._feed.videos)))]

    def __call__(self, values: Values) -> Iterator[tuple[float, Metrics]]:
        from sizzle.highlights.workers import Workers
        from sizzle_pipelines.training.fitting import Fitting

        if (learning := changed(self._learning, values)).resolved_recipe().network_share:
            import torch

            torch.set_num_threads(self._sweep.trial_cpus)
        arrays = ray.get(self._stored)  # Shared by the node's actors, not copied.
        workers = Workers(device="cuda" if self._sweep.trial_gpus else "cpu")
        fitting = Fitting(learning, self._feed, lambda at: (arrays[i] for i in at), workers)
        for metrics in fitting.epochs():
            yield metrics["validation_map"], metrics


class SaliencyObjective:
    """A trial is one epoch. Each actor fits the classifier once, and searches it once for each k."""

    def __init__(self, task: Any, splits: Splits, sweep: SweepSettings) -> None:
        self._summaries, self._threads = task.settings, sweep.trial_cpus
        self._train, self._validation = task.examples(splits.train), task.examples(splits.validation)
        self._classifier: Any = None
        self._confidences: dict[int, list[Any]] = {}

    def __call__(self, values: Values) -> Iterator[tuple[float, Metrics]]:
        from sizzle.summary.classifier import SaliencyClassifier
        from sizzle.summary.evaluation import evaluate

        threadpool_limits(self._threads, "blas")
        self._classifier = self._classifier or SaliencyClassifier.fit(self._train, self._summaries)
        summaries = changed(self._summaries, values)
        if (k := summaries.saliency_neighbours) not in self._confidences:
            classifier = replace(self._classifier, neighbours=k)
            self._confidences[k] = [classifier.confidences(one.perceptual, one.words) for one in self._validation]
        roc = evaluate(self._validation, self._confidences[k], self._classifier.fusion.overridden_by(summaries)).both
        assert roc is not None
        yield roc.auc, {"validation_auc_both": roc.auc}
