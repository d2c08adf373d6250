"""What runs the stages. `InProcess` is here, `OnMachine` in on_machine.py and `OnRay` in on_ray.py."""

import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from threadpoolctl import threadpool_limits

from sizzle.ingest.probing import Probed
from sizzle.media.windows import Span
from sizzle_pipelines.run.stages import Stages
from sizzle_pipelines.run.state import Cost, Event

VideoStage = Callable[[Stages, Any], Any]  # `Stages.probe` or `Stages.finish`.
Spans = Sequence[tuple[str, Span]]  # Each with its `video_id`.


class Executor(Protocol):
    stages: Stages

    def is_out_of_time(self) -> bool: ...

    @property
    def workers(self) -> int:
        """How many spans it extracts at once."""

    def map(self, stage: VideoStage, videos: Iterable[Any], *, beside_extraction: bool = False) -> Iterator[Any]:
        """The stage's result for each video and its `Cost`, in any order. An `Event` passes through."""

    def extract(self, videos: Mapping[str, Probed], spans: Spans) -> Iterator[Event]:
        """Decode and encode the spans. None is started once time is up."""


def costed(stages: Stages, stage: VideoStage, video: Any, node: str | None = None) -> tuple[Any, Cost]:
    name, started = "probe" if stage is Stages.probe else "score", time.process_time()
    return stage(stages, video), Cost(name, time.process_time() - started, [video.video_id], node)


def extracted(stages: Stages, video: Probed, span: Span, has_spare_core: bool, node: str | None = None) -> list[Event]:
    started = time.process_time()
    results = list(stages.extract(video, span, sound_apart=has_spare_core))
    return [*results, Cost("extract", time.process_time() - started, [video.video_id], node)]


@dataclass
class InProcess:
    """One thing at a time, with no worker to start."""

    stages: Stages
    is_out_of_time: Callable[[], bool] = lambda: False
    workers: int = 1

    def map(self, stage: VideoStage, videos: Iterable[Any], *, beside_extraction: bool = False) -> Iterator[Any]:
        # As on a Ray worker. More threads round sums otherwise, and that can change what Whisper hears.
        with threadpool_limits(1, "blas"):
            for video in videos:  # Those that come from `extract` are extracted in this block.
                yield from [video] if isinstance(video, Event) else costed(self.stages, stage, video)

    def extract(self, videos: Mapping[str, Probed], spans: Spans) -> Iterator[Event]:
        for video_id, span in spans:
            if not self.is_out_of_time():
                yield from extracted(self.stages, videos[video_id], span, self.workers > 1)
