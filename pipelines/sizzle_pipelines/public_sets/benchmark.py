"""The published protocols of TVSum and YouTube Highlights, on a lake that holds one of them."""

import logging
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from sizzle.errors import UsageError
from sizzle.highlights.examples import Example
from sizzle.highlights.metrics import average_precision, mean_by_category, top5_average_precision
from sizzle.highlights.pseudo_labels import middle
from sizzle.highlights.recipe import RecipeSettings
from sizzle.highlights.ridge import Ridge
from sizzle.highlights.training import fit, pseudo_labeller
from sizzle.labels.targets import POSITIVE, clip_targets
from sizzle.labels.videos import lake_labels
from sizzle.lake.lake import Lake

log = logging.getLogger(__name__)

FOLDS = 5
Scores = NDArray[np.float64]
Scorer = Callable[[Example], Scores]
Learner = Callable[[list[Example]], Scorer]  # From training videos.
Fold = tuple[list[str], list[str]]  # The names of the videos to train on, and of those to score.

PREDICTIONS = pa.schema({"name": pa.string(), "clip_index": pa.int32(), "score": pa.float64(), "seed": pa.int64()})


@dataclass(frozen=True)
class Result:
    """One pass through the protocol."""

    scores: dict[str, Scores]  # By name.
    by_category: dict[str, float]  # The published metric, in percent.
    train_cpu_s: float

    @property
    def mean(self) -> float:
        return float(np.mean(list(self.by_category.values())))


class Benchmark:
    """Holds the set in memory. A learner is given the labels of its fold's training videos and no others."""

    def __init__(self, lake: Lake) -> None:
        if not lake.record.imported:
            raise UsageError(
                f"The lake at {lake.uri} holds no benchmark set. `sizzle import` makes one that does, and "
                "`sizzle evaluate` judges a model on your own labels."
            )
        self.name = lake.record.imported
        self.metric = "top-5 mAP" if self.name == "tvsum" else "mAP"
        videos = sorted(lake_labels(lake).videos, key=lambda video: video.row["name"])
        self._videos = {video.row["name"]: video for video in videos}
        self._ratings = {name: video.ratings(lake.spaces.clip_s) for name, video in self._videos.items()}
        self._unlabelled = {}
        for name, video in self._videos.items():
            features = lake.features.read(video.row)
            self._unlabelled[name] = Example(features.visual_embeddings, features.audio_embeddings)

    def folds(self, *, per_category: bool, training_only: bool = False) -> list[Fold]:
        """YouTube has one split. TVSum's videos are dealt into five folds within each category, in order of name.

        With `training_only`, YouTube's training videos are dealt likewise, and its reported videos play no part.
        """
        if training_only and self.name == "tvsum":
            raise UsageError("TVSum reports every video, so it has none to choose settings on.")
        categories = defaultdict(list)
        for name, video in self._videos.items():
            if not (training_only and video.split == "test"):
                categories[video.category].append(name)
        pools = [[names] for names in categories.values()] if per_category else [list(categories.values())]
        folds = []
        for pool in pools:
            everyone = [name for names in pool for name in names]
            if training_only or self.name == "tvsum":
                held_out = [[name for names in pool for name in names[fold::FOLDS]] for fold in range(FOLDS)]
            else:
                held_out = [[name for name in everyone if self._videos[name].split == "test"]]
            folds += [([name for name in everyone if name not in held], held) for held in held_out if held]
        if not folds:
            raise UsageError("The lake has no videos to report on. Import the set again, with its val split.")
        for training, held in folds:
            if not training:
                raise UsageError(f"The category {self._videos[held[0]].category!r} has no video to train on.")
        return folds

    def run(self, learner: Learner, folds: Sequence[Fold], *, labelled: bool = True) -> Result:
        scores, train_cpu_s = dict[str, Scores](), 0.0
        for training, held_out in folds:
            examples = [self._labelled(name) if labelled else self._unlabelled[name] for name in training]
            started_s = time.process_time()
            scorer = learner(examples)
            train_cpu_s += time.process_time() - started_s
            scores |= {name: scorer(self._unlabelled[name]) for name in held_out}
        measured = ((self._videos[name].category or "none", self.measure(name, scores[name])) for name in scores)
        return Result(dict(sorted(scores.items())), mean_by_category(measured), train_cpu_s)

    def run_recipe(self, settings: RecipeSettings, seeds: int, *, training_only: bool = False) -> dict[int, Result]:
        """A result for each of `seeds` seeds, counting up from that of the settings."""
        recipe, results = settings.resolved_recipe(), {}
        folds = self.folds(per_category=recipe.per_category, training_only=training_only)
        for seed in range(recipe.seed, recipe.seed + seeds):
            log.info("Seed %d: training %d %s.", seed, len(folds), "models" if len(folds) > 1 else "model")
            learner = recipe_learner(settings.model_copy(update={"seed": seed}))
            results[seed] = self.run(learner, folds, labelled=recipe.needs_labels)
            log.info("Seed %d: %s %.1f.", seed, self.metric, results[seed].mean)
        return results

    def run_baselines(self, *, labelled: bool, training_only: bool = False) -> Iterator[tuple[str, Result]]:
        """What a recipe with labels, or one without, has to beat."""
        folds = self.folds(per_category=False, training_only=training_only)
        learners: dict[str, Learner] = (
            {"ridge regression": ridge_learner} if labelled else {"pseudo-labels": _pseudo_labels}
        )
        for name, learner in (learners | {"position": lambda _: lambda video: middle(video.n_clips)}).items():
            yield name, self.run(learner, folds, labelled=labelled)

    def _labelled(self, name: str) -> Example:
        targets, reviewed = clip_targets(self._ratings[name])
        return replace(self._unlabelled[name], targets=targets, reviewed=reviewed)

    def measure(self, name: str, scores: Scores) -> float:
        if self.name == "tvsum":
            return 100 * top5_average_precision(scores, np.nan_to_num(self._ratings[name]).T)
        return 100 * average_precision(scores, clip_targets(self._ratings[name])[0] >= POSITIVE)


def predictions(results: dict[int, Result]) -> pa.Table:
    return pa.concat_tables(
        pa.table([[name] * len(scores), np.arange(len(scores)), scores, [seed] * len(scores)], schema=PREDICTIONS)
        for seed, result in results.items()
        for name, scores in result.scores.items()
    )


def recipe_learner(settings: RecipeSettings) -> Learner:
    def learn(examples: list[Example]) -> Scorer:
        model = fit(settings, examples)
        return lambda video: model.score(video).scores

    return learn


def _pseudo_labels(examples: list[Example]) -> Scorer:
    return pseudo_labeller(examples).targets


def ridge_learner(examples: list[Example]) -> Scorer:
    ridge = Ridge.fit(examples)
    return lambda video: ridge.score(video.visual, video.audio)
