"""Training and judging the highlight network."""

import logging
from collections.abc import Callable, Collection, Sequence
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray

from sizzle.errors import UsageError
from sizzle.highlights.label_free import Prior
from sizzle.highlights.model import HighlightModel
from sizzle.highlights.recipe import RecipeSettings
from sizzle.highlights.ridge import Ridge
from sizzle.highlights.workers import Workers
from sizzle.labels.targets import clip_targets
from sizzle.labels.videos import LabelledVideo
from sizzle.lake.features import VideoFeatures
from sizzle.lake.kinds import KINDS, Kind
from sizzle.lake.lake import Lake
from sizzle_pipelines.cluster.session import cluster_address, ray_session
from sizzle_pipelines.registry.families import topic_family
from sizzle_pipelines.registry.models import spaces_for, untrained_name
from sizzle_pipelines.settings.run import ClusterSettings
from sizzle_pipelines.settings.training import FitSettings
from sizzle_pipelines.training.dataset import Splits
from sizzle_pipelines.training.feed import Cached, Feed
from sizzle_pipelines.training.fitting import Fitting, example_of
from sizzle_pipelines.training.plots import plot_attention
from sizzle_pipelines.training.scorecard import Metrics, Score, ranking_metrics, ranking_scores
from sizzle_pipelines.training.task import Fitted, OnEpoch

log = logging.getLogger(__name__)

EMBEDDINGS: tuple[Kind, ...] = ("visual", "audio")
PLOTTED_VIDEOS = 4
RANDOM_RANKINGS = 50


class HighlightTask:
    name, metric, metric_label = "highlights", "map", "mAP"

    def __init__(
        self,
        lake: Lake,
        learning: RecipeSettings,
        fit: FitSettings,
        cluster: ClusterSettings,
        make_label_free: Callable[[], Prior],
        topic: str | None = None,
    ) -> None:
        self._lake, self.settings, self._fit, self._cluster = lake, learning, fit, cluster
        self._make_label_free, self._clip_s = make_label_free, lake.spaces.clip_s
        self.topic, self.family = topic, topic_family(topic) if topic else self.name
        self.baseline = "ridge regression" if lake.record.imported else untrained_name(self.family)
        self.needs_labels = (recipe := learning.resolved_recipe()).needs_labels
        values = recipe.model_dump(mode="json", exclude={"name"})
        self.parameters = {"recipe": recipe.name, **values, "workers": fit.workers}

    def takes(self, video: LabelledVideo) -> bool:
        kinds = set(video.labels["kind"].unique().to_pylist())
        return "highlight" in kinds or kinds == {"reviewed"}

    def feed(self, splits: Splits) -> Feed:
        return Feed(self._lake.features, [*splits.train, *splits.validation], len(splits.train), self._make_label_free)

    def fit(self, splits: Splits, files: Path, artifacts: Path, on_epoch: OnEpoch) -> Fitted:
        def report(epoch: Metrics) -> None:
            judged = f", validation mAP {epoch['validation_map']:.3f}" if "validation_map" in epoch else ""
            log.info("Epoch %d of %d: loss %.4g%s", epoch["epoch"], self.parameters["epochs"], epoch["loss"], judged)
            on_epoch(epoch)

        if self._fit.workers == 1 and not cluster_address(self._cluster):
            model = self._fit_here(self.feed(splits), report)
        else:
            from sizzle_pipelines.training.distributed import fit_on_ray

            with ray_session(self._cluster):
                model = fit_on_ray(self._lake, self.feed(splits), self.settings, self._fit, report)
        model.spaces.update(spaces_for(self.name, self._lake.spaces))
        model.save(files)
        for number, video in enumerate((splits.validation or splits.train)[:PLOTTED_VIDEOS], 1):
            features = self._lake.features.read(video.row, EMBEDDINGS)
            scored = model.score(features.visual_embeddings, features.audio_embeddings)
            targets, _ = clip_targets(video.ratings(self._clip_s))
            file = artifacts / f"plots/attention-{number}.png"
            plot_attention(file, video.row["name"], self._clip_s, scored, targets)
        inputs = {name: ("float32", (-1, width)) for name, width in model.widths._asdict().items() if width}
        return Fitted(inputs, {"score": ("float64", (-1,))}, {})

    def _fit_here(self, feed: Feed, on_epoch: OnEpoch) -> HighlightModel:
        if self._fit.train_device == "cuda" and not torch.cuda.is_available():
            raise UsageError("--train-device cuda needs a GPU, and torch finds none.")
        if self._cluster.cpus:
            torch.set_num_threads(self._cluster.cpus)
        workers = Workers(device="cuda" if self._fit.train_device != "cpu" and torch.cuda.is_available() else "cpu")
        fitting = Fitting(self.settings, feed, Cached(feed.read_here, self._fit.train_cache_mb), workers)
        for metrics in fitting.epochs():
            on_epoch(metrics)
        return fitting.trainer.model()

    def score_model(self, files: Path, videos: Sequence[LabelledVideo]) -> list[Score]:
        model = HighlightModel.load(files)
        return self._score(videos, lambda one: model.score(one.visual_embeddings, one.audio_embeddings).scores)

    def score_baseline(self, splits: Splits, videos: Sequence[LabelledVideo]) -> list[Score]:
        if not self._lake.record.imported:
            return self._score(videos, self._make_label_free().score, KINDS)
        ridge = Ridge.fit(list(map(example_of, self.feed(splits).read_here(range(len(splits.train))))))
        return self._score(videos, lambda one: ridge.score(one.visual_embeddings, one.audio_embeddings))

    def score_random(self, videos: Sequence[LabelledVideo]) -> list[Score]:
        generator, means = np.random.default_rng(0), []
        for video in videos:
            ratings = video.ratings(self._clip_s)
            rankings = generator.random((RANDOM_RANKINGS, ratings.shape[1]))
            judged = [metrics for ranking in rankings if (metrics := ranking_metrics(ranking, ratings)) is not None]
            means.append(np.mean(judged, axis=0) if judged else None)
        return ranking_scores(videos, means)

    def _score(
        self,
        videos: Sequence[LabelledVideo],
        scorer: Callable[[VideoFeatures], NDArray[np.floating]],
        kinds: Collection[Kind] = EMBEDDINGS,
    ) -> list[Score]:
        scores = (scorer(self._lake.features.read(video.row, kinds)) for video in videos)
        return ranking_scores(videos, list(map(ranking_metrics, scores, (one.ratings(self._clip_s) for one in videos))))
