"""Training and judging the saliency classifier behind the audio summaries."""

import json
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from sizzle.errors import UsageError
from sizzle.highlights.examples import Floats
from sizzle.highlights.metrics import area_under_roc
from sizzle.labels.targets import frame_targets
from sizzle.labels.videos import LabelledVideo
from sizzle.lake.lake import Lake
from sizzle.perceptual.features import FEATURE_NAMES
from sizzle.summary.classifier import SaliencyClassifier
from sizzle.summary.evaluation import Evaluation, Roc, evaluate, held_out_confidences
from sizzle.summary.examples import Layer, SaliencyExample
from sizzle.summary.fusion import Confidences, Fusion, label_free_confidences
from sizzle.summary.settings import SummarySettings
from sizzle.summary.text_knn import COLUMNS
from sizzle_pipelines.registry.models import LABEL_FREE
from sizzle_pipelines.training.dataset import Splits
from sizzle_pipelines.training.plots import plot_roc
from sizzle_pipelines.training.scorecard import Score, by_category
from sizzle_pipelines.training.task import Fitted, OnEpoch


class SaliencyTask:
    name, metric, metric_label, baseline, needs_labels = "saliency", "auc_both", "AUC", LABEL_FREE, True
    family, is_quick, ranked_share = name, True, 0.0
    topic: str | None = None

    def __init__(self, lake: Lake, summaries: SummarySettings) -> None:
        if not lake.spaces.perceptual:
            raise UsageError("This lake holds an imported data set, which has no sound to find saliency in.")
        self._lake, self.settings, self._fusion = lake, summaries, Fusion().overridden_by(summaries)
        self._left_out: dict[str, Floats] = {}
        self.parameters = {
            "saliency_neighbours": summaries.saliency_neighbours,
            "summary_text_weight": self._fusion.text_weight,
            "summary_median_s": self._fusion.median_s,
        }

    def takes(self, video: LabelledVideo) -> bool:
        return video.row["has_audio"]

    def require_enough(self, splits: Splits) -> None:
        splits.require_enough()

    def examples(self, videos: Sequence[LabelledVideo]) -> list[SaliencyExample]:
        examples = []
        for video in videos:
            features = self._lake.features.read(video.row, ("perceptual", "words"))
            assert features.perceptual is not None
            audio, semantic = (
                Layer(*frame_targets(video.labels, len(features.perceptual), layer)) for layer in ("audio", "semantic")
            )
            examples.append(SaliencyExample(features.perceptual, features.words, audio, semantic, video.group))
        return examples

    def fit(self, splits: Splits, files: Path, artifacts: Path, on_epoch: OnEpoch) -> Fitted:
        examples = self.examples(splits.train)
        classifier = SaliencyClassifier.fit(examples, self.settings)
        classifier.save(files)
        curves = {}
        if len({video.group or video.content_id for video in splits.train}) > 1:
            (held_out,) = held_out_confidences(examples, [classifier.neighbours], classifier.audio).values()
            fused = zip(splits.train, map(classifier.fusion.fuse, held_out), strict=True)
            self._left_out = {video.content_id: curve for video, curve in fused}
            curves = _curves(evaluate(examples, held_out, classifier.fusion))
            plot_roc(artifacts / "plots/roc.png", curves)
            (artifacts / "roc.json").write_text(json.dumps({name: asdict(roc) for name, roc in curves.items()}))
        return Fitted(
            {"perceptual": ("float32", (-1, len(FEATURE_NAMES))), "words": ("float64", (-1, 2 + len(COLUMNS)))},
            {"saliency": ("float32", (-1,))},
            {f"leave_one_out_auc_{name}": roc.auc for name, roc in curves.items()},
        )

    def ratings(self, video: LabelledVideo) -> NDArray[np.float32]:
        (example,) = self.examples([video])
        layer = example.audio_semantic
        return np.where(layer.reviewed, layer.salient, np.nan).astype(np.float32)[None]

    def within_video(self, curve: Floats, ratings: NDArray[np.float32]) -> float | None:
        salient = ratings[0, reviewed := np.isfinite(ratings[0])] > 0
        return area_under_roc(curve[reviewed], salient) if salient.any() and not salient.all() else None

    def curves(self, files: Path, videos: Sequence[LabelledVideo]) -> list[Floats]:
        classifier, examples = SaliencyClassifier.load(files), self.examples(videos)
        return [classifier.fusion.fuse(classifier.confidences(one.perceptual, one.words)) for one in examples]

    def baseline_curves(self, splits: Splits, videos: Sequence[LabelledVideo]) -> list[Floats]:
        return [self._fusion.fuse(label_free_confidences(one.perceptual, one.words)) for one in self.examples(videos)]

    def cross_validated(self, videos: Sequence[LabelledVideo], folds: list[list[int]]) -> dict[str, Floats]:
        """`fit` has left out each video or group in turn, which is better than any folds."""
        return {video.content_id: self._left_out[video.content_id] for video in videos}

    def score_model(self, files: Path, videos: Sequence[LabelledVideo]) -> list[Score]:
        classifier, examples = SaliencyClassifier.load(files), self.examples(videos)
        confidences = [classifier.confidences(one.perceptual, one.words) for one in examples]
        return _scores(videos, examples, confidences, classifier.fusion)

    def score_baseline(self, splits: Splits, videos: Sequence[LabelledVideo]) -> list[Score]:
        examples = self.examples(videos)
        confidences = [label_free_confidences(one.perceptual, one.words) for one in examples]
        return _scores(videos, examples, confidences, self._fusion)

    def score_random(self, videos: Sequence[LabelledVideo]) -> list[Score]:
        generator, examples = np.random.default_rng(0), self.examples(videos)
        confidences = [Confidences(*generator.random((2, len(one.perceptual)), np.float32)) for one in examples]
        return _scores(videos, examples, confidences, Fusion(median_s=0))


def _curves(evaluation: Evaluation) -> dict[str, Roc]:
    return {name: roc for name, roc in vars(evaluation).items() if roc}


def _scores(
    videos: Sequence[LabelledVideo],
    examples: Sequence[SaliencyExample],
    confidences: Sequence[Confidences],
    fusion: Fusion,
) -> list[Score]:
    scores = []
    for category, positions in by_category(videos).items():
        evaluation = evaluate([examples[i] for i in positions], [confidences[i] for i in positions], fusion)
        scores += [Score(category, f"auc_{name}", roc.auc, len(positions)) for name, roc in _curves(evaluation).items()]
    return scores
