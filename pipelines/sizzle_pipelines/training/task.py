"""What training, evaluating and tuning need to know about each of the two kinds of model."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

from sizzle.labels.videos import LabelledVideo
from sizzle.lake.lake import Lake
from sizzle_pipelines.settings.groups import Settings
from sizzle_pipelines.training.dataset import Splits
from sizzle_pipelines.training.scorecard import Score

if TYPE_CHECKING:
    from sizzle_pipelines.registry.tracking import Run

Tensors = Mapping[str, tuple[str, tuple[int, ...]]]  # The NumPy type and the shape of each, by name.


@dataclass(frozen=True)
class Fitted:
    inputs: Tensors
    outputs: Tensors
    metrics: dict[str, float] = field(default_factory=dict)  # What was measured on the training videos alone.


class Task(Protocol):
    metric: str  # What models are chosen by; higher is better.
    metric_label: str
    baseline: str  # What stands in where there is no champion.
    needs_labels: bool

    def takes(self, video: LabelledVideo) -> bool:
        """Whether the video has the features and the kinds of label that this task learns from."""

    def parameters(self) -> dict[str, Any]:
        """The settings that shape the model."""

    def fit(self, splits: Splits, run: "Run", files: Path, plots: Path) -> Fitted:
        """Train, and fill the two folders."""

    def score_model(self, files: Path, videos: Sequence[LabelledVideo]) -> list[Score]: ...

    def score_baseline(self, splits: Splits, videos: Sequence[LabelledVideo]) -> list[Score]: ...

    def score_random(self, videos: Sequence[LabelledVideo]) -> list[Score]: ...


def task_of(lake: Lake, settings: Settings) -> Task:
    if settings.target.task == "saliency":
        from sizzle_pipelines.training.saliency_task import SaliencyTask

        return SaliencyTask(lake, settings)
    from sizzle_pipelines.training.highlight_task import HighlightTask

    return HighlightTask(lake, settings)
