"""What every worker of a run is given."""

import time
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from sizzle.lake.features import FeatureStore, Kind
from sizzle_pipelines.cluster.shipping import Shipment
from sizzle_pipelines.run.attempts import attempt
from sizzle_pipelines.run.leftovers import STAGING
from sizzle_pipelines.settings.groups import Settings

if TYPE_CHECKING:
    from sizzle.extraction import Method
    from sizzle.highlights.label_free import LabelFreeScorer


@dataclass(frozen=True)
class Scoring:
    label_free: "LabelFreeScorer"
    model_name: str
    summary_model_name: str
    model: Shipment | None
    saliency_model: Shipment | None


@dataclass(frozen=True)
class Context:
    run_id: str
    settings: Settings
    features: FeatureStore
    scoring: Scoring | None  # None for `extract`.
    deadline: float | None  # On the wall clock.
    method: "Method | None" = None  # None for `score`, as are the networks.
    networks: dict[Kind, Shipment] = field(default_factory=dict)
    is_driver: bool = False

    @property
    def is_out_of_time(self) -> bool:
        return self.deadline is not None and time.time() > self.deadline

    def marker(self, video_id: str, name: str) -> str:
        return f"{STAGING}/{video_id}/{self.run_id}.{name}"

    def attempt(self, video_id: str, step: str) -> AbstractContextManager[Callable[[], None]]:
        if self.is_driver:
            return nullcontext(lambda: None)
        return attempt(self.features.store, self.marker(video_id, step), self.settings.run)
