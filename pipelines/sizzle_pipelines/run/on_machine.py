"""The executor for a small job: worker processes on this machine, which start in a fraction of Ray's time."""

import queue
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from sizzle.ingest.probing import Probed
from sizzle_pipelines.run.executor import InProcess, Spans, VideoStage, costed, extracted
from sizzle_pipelines.run.stages import Stages
from sizzle_pipelines.run.state import Event
from sizzle_pipelines.run.worker_process import WorkerDiedError, WorkerProcess
from sizzle_pipelines.settings.run import RunSettings

NODE = "local"  # In the run record.
Piece = Callable[[], Iterable[Any]]


class OnMachine:
    """Each worker has a thread here that waits for it. A worker is started when no other is free."""

    def __init__(self, stages: Stages, is_out_of_time: Callable[[], bool], workers: int) -> None:
        assert stages.limits
        self.stages, self.is_out_of_time, self.workers = stages, is_out_of_time, workers
        self._attempts = stages.limits.attempts
        self._threads = ThreadPoolExecutor(workers)
        self._started: list[WorkerProcess] = []
        self._free = queue.LifoQueue[WorkerProcess]()  # The last to be used has its networks loaded.
        self._is_closed = False

    def map(self, stage: VideoStage, videos: Iterable[Any], *, beside_extraction: bool = False) -> Iterator[Any]:
        return self._results(
            video if isinstance(video, Event) else partial(self._in_worker, costed, stage, video, NODE)
            for video in videos
        )

    def extract(self, videos: Mapping[str, Probed], spans: Spans) -> Iterator[Event]:
        piece = partial(self._in_worker, extracted, needs_time=True)
        has_spare_core = len(spans) < self.workers
        return self._results(partial(piece, videos[each], span, has_spare_core, NODE) for each, span in spans)

    def close(self) -> None:
        self._is_closed = True
        for worker in list(self._started):
            worker.kill()
        self._threads.shutdown(cancel_futures=True)
        for worker in self._started:
            worker.close()

    def _results(self, pieces: Iterable[Piece | Event]) -> Iterator[Any]:
        """One piece more than there are workers is handed out, so that none waits for the driver."""
        running = set[Future[Iterable[Any]]]()

        def finished(*, most_left: int) -> Iterator[Any]:
            while done := wait(running, None if len(running) > most_left else 0, FIRST_COMPLETED).done:
                running.difference_update(done)
                for future in done:
                    yield from future.result()

        for piece in pieces:
            if isinstance(piece, Event):
                yield piece
            else:
                running.add(self._threads.submit(piece))
            yield from finished(most_left=self.workers)
        yield from finished(most_left=0)

    def _in_worker(self, function: Callable[..., Any], *arguments: Any, needs_time: bool = False) -> Iterable[Any]:
        """The stages count deaths, and the last call here reports them. With no result, the video comes round again."""
        for _ in range(self._attempts + 1):
            if needs_time and self.is_out_of_time():
                break
            try:
                worker = self._free.get_nowait()
            except queue.Empty:
                self._started.append(worker := WorkerProcess(self.stages))
            if self._is_closed:  # `close` may not have seen this worker, and would wait for its call.
                break
            try:
                results = worker.call(function, *arguments)
            except WorkerDiedError:
                worker.close()
            else:
                self._free.put(worker)
                return results
        return ()


@dataclass
class WithHelpers(InProcess):
    """In this process, but for a video of several spans, which workers extract."""

    limits: RunSettings = field(kw_only=True)  # For the workers. A hang would end this process too.

    def extract(self, videos: Mapping[str, Probed], spans: Spans) -> Iterator[Event]:
        if min(len(spans), self.workers) == 1:
            yield from super().extract(videos, spans)
            return
        stages = replace(self.stages, limits=self.limits, threads=1)
        with closing(OnMachine(stages, self.is_out_of_time, self.workers)) as helpers:
            yield from helpers.extract(videos, spans)
