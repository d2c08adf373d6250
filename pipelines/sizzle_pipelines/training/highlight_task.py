"""Training and judging the highlight network."""

import logging
from collections.abc import Callable, Collection, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from numpy.typing import NDArray

from sizzle.errors import UsageError
from sizzle.highlights.model import HighlightModel
from sizzle.highlights.workers import Workers
from sizzle.labels.targets import clip_targets
from sizzle.labels.videos import LabelledVideo
from sizzle.lake.features import VideoFeatures
from sizzle.lake.kinds import KINDS, Kind
from sizzle.lake.lake import Lake
from sizzle_pipelines.cluster.session import cluster_address, ray_session
from sizzle_pipelines.registry.models import LABEL_FREE, spaces_for
from sizzle_pipelines.settings.groups import Settings
from sizzle_pipelines.training.dataset import Splits
from sizzle_pipelines.training.feed import Cached, Job
from sizzle_pipelines.training.fitting import Examples, Fitting, Point
from sizzle_pipelines.training.scorecard import Score, ranking_metrics, ranking_scores
from sizzle_pipelines.training.task import Fitted

if TYPE_CHECKING:
    from sizzle_pipelines.registry.tracking import Run

log = logging.getLogger(__name__)

EMBEDDINGS: tuple[Kind, ...] = ("visual", "audio")
PLOTTED_VIDEOS = 4
RANDOM_RANKINGS = 50


class HighlightTask:
    metric, metric_label = "map", "mAP"

    def __init__(self, lake: Lake, settings: Settings) -> None:
        self._lake, self._settings, self._clip_s = lake, settings, lake.spaces.clip_s
        self._recipe = settings.learning.resolved_recipe()
        self.baseline = "ridge regression" if lake.record.imported else LABEL_FREE
        self.needs_labels = self._recipe.needs_labels

    def takes(self, video: LabelledVideo) -> bool:
        kinds = set(video.labels["kind"].unique().to_pylist())
        return "highlight" in kinds or kinds == {"reviewed"}

    def parameters(self) -> dict[str, Any]:
        values = self._recipe.model_dump(mode="json")
        return {"recipe": values.pop("name"), **values, "workers": self._settings.fit.workers}

    def job(self, splits: Splits) -> Job:
        return Job(self._lake.features, self._settings, [*splits.train, *splits.validation], len(splits.train))

    def fit(self, splits: Splits, run: "Run", files: Path, plots: Path) -> Fitted:
        def on_epoch(point: Point) -> None:
            judged = f", validation mAP {point['validation_map']:.3f}" if "validation_map" in point else ""
            log.info("Epoch %d of %d: loss %.4g%s", point["epoch"], self._recipe.epochs, point["loss"], judged)
            run.log_metrics([point])

        if self._settings.fit.workers == 1 and not cluster_address(self._settings.cluster):
            model = self._fit_here(self.job(splits), on_epoch)
        else:
            from sizzle_pipelines.training.distributed import fit_on_ray

            with ray_session(self._settings.cluster):
                model = fit_on_ray(self._lake, self.job(splits), on_epoch)
        model.spaces.update(spaces_for("highlights", self._lake.spaces))
        model.save(files)
        self._plot(model, (splits.validation or splits.train)[:PLOTTED_VIDEOS], plots)
        inputs = {name: ("float32", (-1, width)) for name, width in model.widths._asdict().items() if width}
        return Fitted(inputs, {"score": ("float64", (-1,))})

    def _fit_here(self, job: Job, on_epoch: Callable[[Point], object]) -> HighlightModel:
        device = self._settings.fit.train_device
        if device == "cuda" and not torch.cuda.is_available():
            raise UsageError("--train-device cuda needs a GPU, and torch finds none.")
        if self._settings.cluster.cpus:
            torch.set_num_threads(self._settings.cluster.cpus)
        workers = Workers(device="cuda" if device != "cpu" and torch.cuda.is_available() else "cpu")
        fitting = Fitting(job, Cached(job.read_here, self._settings.fit.train_cache_mb), workers)
        while not fitting.trainer.done:
            on_epoch(fitting.step())
        return fitting.trainer.model()

    def _plot(self, model: HighlightModel, videos: Sequence[LabelledVideo], plots: Path) -> None:
        from sizzle_pipelines.training.plots import plot_attention

        for number, video in enumerate(videos, 1):
            features = self._lake.features.read(video.row, EMBEDDINGS)
            scored = model.score(features.visual_embeddings, features.audio_embeddings)
            targets, _ = clip_targets(video.ratings(self._clip_s))
            plot_attention(plots / f"attention-{number}.png", video.row["name"], self._clip_s, scored, targets)

    def score_model(self, files: Path, videos: Sequence[LabelledVideo]) -> list[Score]:
        model = HighlightModel.load(files)
        return self._score(videos, lambda one: model.score(one.visual_embeddings, one.audio_embeddings).scores)

    def score_baseline(self, splits: Splits, videos: Sequence[LabelledVideo]) -> list[Score]:
        if self._lake.record.imported:
            from sizzle.highlights.ridge import Ridge

            job = self.job(splits)
            ridge = Ridge.fit(list(Examples(job, job.read_here, range(job.n_train))))
            return self._score(videos, lambda one: ridge.score(one.visual_embeddings, one.audio_embeddings))
        from sizzle.highlights.label_free import label_free_scorer

        return self._score(videos, label_free_scorer(self._settings.features, self._settings.highlights).score, KINDS)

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
