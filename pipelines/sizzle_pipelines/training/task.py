"""What training, evaluating and tuning need to know about each kind of model that `--task` can name."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from sizzle.highlights.examples import Floats
from sizzle.labels.videos import LabelledVideo
from sizzle_pipelines.registry.models import Tensors
from sizzle_pipelines.training.dataset import Splits
from sizzle_pipelines.training.scorecard import Metrics, Score

OnEpoch = Callable[[Metrics], object]


@dataclass(frozen=True)
class Fitted:
    inputs: Tensors
    outputs: Tensors
    metrics: Metrics  # What was measured on the training videos alone.
    tags: dict[str, str] = field(default_factory=dict)  # For its version in the registry.


class Task(Protocol):
    name: str
    topic: str | None  # Whose labels it learns from. None stands for highlights in general.
    family: str  # In the registry.
    metric: str  # What models are chosen by; higher is better.
    metric_label: str
    baseline: str  # What a model must beat where there is no champion.
    ranked_share: float  # Unless this share of the videos have something to rank, models are compared by agreement.
    needs_labels: bool
    is_quick: bool  # Whether cross-validation costs so little that it is done even without --promote.
    settings: Any  # Its own group, which a sweep changes.
    parameters: dict[str, Any]  # The values that shape the model.

    def takes(self, video: LabelledVideo) -> bool:
        """Whether the video has the features and the kinds of label that this task learns from."""

    def require_enough(self, splits: Splits) -> None:
        """Raises TooFewLabelsError."""

    def fit(self, splits: Splits, files: Path, artifacts: Path, on_epoch: OnEpoch) -> Fitted:
        """Train. The model goes into `files`, and plots into `artifacts`."""

    def ratings(self, video: LabelledVideo) -> NDArray[np.float32]:
        """(annotators, steps), with NaN on what was not reviewed. A curve has a score for each of those steps."""

    def within_video(self, curve: Floats, ratings: NDArray[np.float32]) -> float | None:
        """`metric` for one video. None where it has nothing to rank."""

    def curves(self, files: Path, videos: Sequence[LabelledVideo]) -> list[Floats]: ...

    def baseline_curves(self, splits: Splits, videos: Sequence[LabelledVideo]) -> list[Floats]: ...

    def cross_validated(self, videos: Sequence[LabelledVideo], folds: list[list[int]]) -> dict[str, Floats]:
        """By `content_id`, the curves of each fold's videos from a model that is trained on the others."""

    def score_model(self, files: Path, videos: Sequence[LabelledVideo]) -> list[Score]: ...

    def score_baseline(self, splits: Splits, videos: Sequence[LabelledVideo]) -> list[Score]: ...

    def score_random(self, videos: Sequence[LabelledVideo]) -> list[Score]: ...
