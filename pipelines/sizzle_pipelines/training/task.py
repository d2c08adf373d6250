"""What training, evaluating and tuning need to know about each kind of model that `--task` can name."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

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


class Task(Protocol):
    name: str
    topic: str | None  # Whose labels it learns from. None stands for highlights in general.
    family: str  # In the registry.
    metric: str  # What models are chosen by; higher is better.
    metric_label: str
    baseline: str  # What a model must beat where there is no champion.
    needs_labels: bool
    settings: Any  # Its own group, which a sweep changes.
    parameters: dict[str, Any]  # The values that shape the model.

    def takes(self, video: LabelledVideo) -> bool:
        """Whether the video has the features and the kinds of label that this task learns from."""

    def fit(self, splits: Splits, files: Path, artifacts: Path, on_epoch: OnEpoch) -> Fitted:
        """Train. The model goes into `files`, and plots into `artifacts`."""

    def score_model(self, files: Path, videos: Sequence[LabelledVideo]) -> list[Score]: ...

    def score_baseline(self, splits: Splits, videos: Sequence[LabelledVideo]) -> list[Score]: ...

    def score_random(self, videos: Sequence[LabelledVideo]) -> list[Score]: ...
