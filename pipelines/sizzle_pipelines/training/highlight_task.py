"""Training and judging highlight models."""

import logging
import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from sizzle.errors import UsageError
from sizzle.gpu import NoGpuError, working_gpu
from sizzle.highlights.examples import Example, Floats
from sizzle.highlights.label_free import Prior
from sizzle.highlights.model import HighlightModel
from sizzle.highlights.recipe import RecipeSettings
from sizzle.highlights.ridge import Ridge
from sizzle.highlights.training import fit
from sizzle.highlights.workers import Workers
from sizzle.labels.targets import clip_targets
from sizzle.labels.videos import LabelledVideo
from sizzle.lake.lake import Lake
from sizzle_pipelines.cluster.session import cluster_address, ray_session
from sizzle_pipelines.registry.families import topic_family
from sizzle_pipelines.registry.models import PRIOR_TAG, spaces_for, untrained_name
from sizzle_pipelines.settings.run import ClusterSettings
from sizzle_pipelines.settings.training import FitSettings
from sizzle_pipelines.training.dataset import Splits, TooFewLabelsError
from sizzle_pipelines.training.feed import Cached, Feed, example_of
from sizzle_pipelines.training.fitting import Fitting
from sizzle_pipelines.training.plots import plot_attention
from sizzle_pipelines.training.scorecard import Metrics, Score, ranking_metrics, ranking_scores
from sizzle_pipelines.training.task import Fitted, OnEpoch

log = logging.getLogger(__name__)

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
        make_prior: Callable[[], Prior],
        topic: str | None = None,
    ) -> None:
        self._lake, self._fit, self._cluster, self._clip_s = lake, fit, cluster, lake.spaces.clip_s
        self.settings = learning
        self._make_prior = None if lake.record.imported else make_prior
        self._ridge: Ridge | None = None
        self.topic, self.family = topic, topic_family(topic) if topic else self.name
        self.baseline = "ridge regression" if lake.record.imported else untrained_name(self.family)
        self.ranked_share = math.inf if topic else 0.5
        self._recipe = recipe = self.settings.resolved_recipe()
        self.needs_labels, self.is_quick = recipe.needs_labels, not recipe.network_share
        values = recipe.model_dump(mode="json", exclude={"name"})
        self.parameters = {"recipe": recipe.name, **values, "workers": fit.workers}

    def takes(self, video: LabelledVideo) -> bool:
        kinds = set(video.labels["kind"].unique().to_pylist())
        return "highlight" in kinds or kinds == {"reviewed"}

    def require_enough(self, splits: Splits) -> None:
        """A correction can be learned from one yes and one no."""
        if self._recipe.name == "paper":
            return splits.require_enough()
        grades = {grade for video in splits.train for grade in np.unique(self.ratings(video)) if np.isfinite(grade)}
        if len(grades) < 2:
            lacking = "a yes and a no" if not grades else "a no" if max(grades) else "a yes"
            raise TooFewLabelsError(
                f"Too few labelled videos. Training needs one moment that is wanted and one that is not, and the "
                f"training videos lack {lacking}. `sizzle labels suggest` lists moments to judge. "
                "`--recipe self-supervised` needs no labels."
            )

    def feed(self, splits: Splits) -> Feed:
        make_prior = self._make_prior if self._recipe.name != "paper" else None
        return Feed(self._lake.features, [*splits.train, *splits.validation], len(splits.train), make_prior)

    def fit(self, splits: Splits, files: Path, artifacts: Path, on_epoch: OnEpoch) -> Fitted:
        def report(epoch: Metrics) -> None:
            judged = f", validation mAP {epoch['validation_map']:.3f}" if "validation_map" in epoch else ""
            if self._recipe.network_share:
                log.info("Epoch %d of %d: loss %.4g%s", epoch["epoch"], self._recipe.epochs, epoch["loss"], judged)
            on_epoch(epoch)

        if self._fit.workers == 1 and not cluster_address(self._cluster):
            model = self._fit_here(self.feed(splits), report)
        else:
            from sizzle_pipelines.training.distributed import fit_on_ray

            with ray_session(self._cluster):
                model = fit_on_ray(self._lake, self.feed(splits), self.settings, self._fit, report)
        model.spaces.update(spaces_for(self.name, self._lake.spaces))
        model.save(files)
        plotted = (splits.validation or splits.train)[:PLOTTED_VIDEOS]
        for number, (video, example) in enumerate(zip(plotted, self._examples(plotted, model), strict=True), 1):
            file, (targets, _) = artifacts / f"plots/attention-{number}.png", clip_targets(self.ratings(video))
            plot_attention(file, video.row["name"], self._clip_s, model.score(example), targets)
        inputs = {name: ("float32", (-1, width)) for name, width in model.widths._asdict().items() if width}
        return Fitted(inputs, {"score": ("float64", (-1,))}, {}, {PRIOR_TAG: "true"} if model.correction else {})

    def _fit_here(self, feed: Feed, on_epoch: OnEpoch) -> HighlightModel:
        fitting = Fitting(self.settings, feed, Cached(feed.read_here, self._fit.train_cache_mb), self._one_worker())
        for metrics in fitting.epochs():
            on_epoch(metrics)
        return fitting.trainer.model()

    def _one_worker(self) -> Workers:
        if not self._recipe.network_share:
            return Workers()
        import torch

        if self._cluster.cpus:
            torch.set_num_threads(self._cluster.cpus)
        try:
            return Workers() if self._fit.train_device == "cpu" else Workers(device=working_gpu().device)
        except NoGpuError as cause:
            if self._fit.train_device == "cuda":
                raise UsageError(f"--train-device cuda needs a GPU: {cause}.") from cause
            if torch.cuda.is_available():
                log.warning("Training uses no GPU: %s.", cause)
            return Workers()

    def _examples(self, videos: Sequence[LabelledVideo], model: HighlightModel | None = None) -> Iterator[Example]:
        """With the prior and the cues, unless they are for a model that takes none."""
        feed = Feed(self._lake.features, videos, 0, None if model and not model.correction else self._make_prior)
        return map(example_of, feed.read_here(range(len(videos))))

    def ratings(self, video: LabelledVideo) -> NDArray[np.float32]:
        return video.ratings(self._clip_s)

    def within_video(self, curve: Floats, ratings: NDArray[np.float32]) -> float | None:
        metrics = ranking_metrics(curve, ratings)
        return None if metrics is None else float(metrics[0])

    def curves(self, files: Path, videos: Sequence[LabelledVideo]) -> list[Floats]:
        model = HighlightModel.load(files)
        return [model.score(example).scores for example in self._examples(videos, model)]

    def baseline_curves(self, splits: Splits, videos: Sequence[LabelledVideo]) -> list[Floats]:
        if not videos or self._make_prior:
            return [example.prior for example in self._examples(videos) if example.prior is not None]
        if self._ridge is None:
            self._ridge = Ridge.fit(list(self._examples(splits.train)))
        return [self._ridge.score(example.visual, example.audio) for example in self._examples(videos)]

    def cross_validated(self, videos: Sequence[LabelledVideo], folds: list[list[int]]) -> dict[str, Floats]:
        if not self._make_prior:  # An imported set's baseline has learned from these videos too.
            return {}
        examples, curves = list(self._examples(videos)), dict[str, Floats]()
        for fold in folds:
            others = [example for position, example in enumerate(examples) if position not in fold]
            with suppress(UsageError):  # The others may lack a modality that --architecture asks for.
                model = fit(self.settings, others, self._one_worker())
                curves |= {videos[position].content_id: model.score(examples[position]).scores for position in fold}
        return curves

    def score_model(self, files: Path, videos: Sequence[LabelledVideo]) -> list[Score]:
        return self._scores(videos, self.curves(files, videos))

    def score_baseline(self, splits: Splits, videos: Sequence[LabelledVideo]) -> list[Score]:
        return self._scores(videos, self.baseline_curves(splits, videos))

    def score_random(self, videos: Sequence[LabelledVideo]) -> list[Score]:
        generator, means = np.random.default_rng(0), []
        for video in videos:
            ratings = video.ratings(self._clip_s)
            rankings = generator.random((RANDOM_RANKINGS, ratings.shape[1]))
            judged = [metrics for ranking in rankings if (metrics := ranking_metrics(ranking, ratings)) is not None]
            means.append(np.mean(judged, axis=0) if judged else None)
        return ranking_scores(videos, means)

    def _scores(self, videos: Sequence[LabelledVideo], curves: list[Floats]) -> list[Score]:
        return ranking_scores(videos, list(map(ranking_metrics, curves, map(self.ratings, videos))))
