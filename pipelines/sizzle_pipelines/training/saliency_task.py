"""Training and judging the saliency classifier behind the audio summaries."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from sizzle.errors import UsageError
from sizzle.labels.targets import frame_targets
from sizzle.labels.videos import LabelledVideo
from sizzle.lake.lake import Lake
from sizzle.perceptual.features import FEATURE_NAMES
from sizzle.summary.classifier import SaliencyClassifier
from sizzle.summary.evaluation import Evaluation, Roc, evaluate, held_out_confidences
from sizzle.summary.examples import Layer, SaliencyExample
from sizzle.summary.fusion import Confidences, Fusion, label_free_confidences
from sizzle.summary.text_knn import COLUMNS
from sizzle_pipelines.registry.models import LABEL_FREE
from sizzle_pipelines.settings.groups import Settings
from sizzle_pipelines.training.dataset import Splits
from sizzle_pipelines.training.scorecard import Score, by_category
from sizzle_pipelines.training.task import Fitted

if TYPE_CHECKING:
    from sizzle_pipelines.registry.tracking import Run


class SaliencyTask:
    metric, metric_label, baseline, needs_labels = "auc_both", "AUC", LABEL_FREE, True

    def __init__(self, lake: Lake, settings: Settings) -> None:
        if not lake.spaces.perceptual:
            raise UsageError("This lake holds an imported data set, which has no sound to find saliency in.")
        self._lake, self._settings = lake, settings

    def takes(self, video: LabelledVideo) -> bool:
        return video.row["has_audio"]

    def parameters(self) -> dict[str, Any]:
        fusion = Fusion().overridden_by(self._settings.summaries)
        return {
            "saliency_neighbours": self._settings.summaries.saliency_neighbours,
            "summary_text_weight": fusion.text_weight,
            "summary_median_s": fusion.median_s,
        }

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

    def fit(self, splits: Splits, run: "Run", files: Path, plots: Path) -> Fitted:
        from sizzle_pipelines.training.plots import plot_roc

        examples = self.examples(splits.train)
        classifier = SaliencyClassifier.fit(examples, self._settings.summaries)
        classifier.save(files)
        curves = {}
        if len({video.group or video.content_id for video in splits.train}) > 1:
            (held_out,) = held_out_confidences(examples, [classifier.neighbours], classifier.audio).values()
            curves = _curves(evaluate(examples, held_out, classifier.fusion))
            plot_roc(plots / "roc.png", curves)
            run.client.log_dict(run.run_id, {name: asdict(roc) for name, roc in curves.items()}, "roc.json")
        return Fitted(
            {"perceptual": ("float32", (-1, len(FEATURE_NAMES))), "words": ("float64", (-1, 2 + len(COLUMNS)))},
            {"saliency": ("float32", (-1,))},
            {f"leave_one_out_auc_{name}": roc.auc for name, roc in curves.items()},
        )

    def score_model(self, files: Path, videos: Sequence[LabelledVideo]) -> list[Score]:
        classifier, examples = SaliencyClassifier.load(files), self.examples(videos)
        confidences = [classifier.confidences(one.perceptual, one.words) for one in examples]
        return _scores(videos, examples, confidences, classifier.fusion)

    def score_baseline(self, splits: Splits, videos: Sequence[LabelledVideo]) -> list[Score]:
        examples = self.examples(videos)
        confidences = [label_free_confidences(one.perceptual, one.words) for one in examples]
        return _scores(videos, examples, confidences, Fusion().overridden_by(self._settings.summaries))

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
