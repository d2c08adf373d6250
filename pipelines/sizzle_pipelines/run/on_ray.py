"""The executor for Ray: tasks for the stages that take a video, and Ray Data for the spans."""

import math
import queue
import threading
import time
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

import pyarrow as pa
import ray

from sizzle.encoders.batching import GPU_WINDOWS
from sizzle.errors import SizzleError
from sizzle.extraction import Decoded
from sizzle.ingest.probing import Probed
from sizzle.lake.layout import STAGING
from sizzle.media.windows import Span
from sizzle_pipelines.cluster.gpus import Reserved, seats_beside, take_seat
from sizzle_pipelines.cluster.ray_internals import stop_dataset
from sizzle_pipelines.cluster.resources import EXTRACTORS_PER_SCORER, Watchdog, count_workers, memory_to_reserve
from sizzle_pipelines.cluster.session import log_ray_to_file
from sizzle_pipelines.run.dataset_rows import SPANS, from_rows, to_rows
from sizzle_pipelines.run.executor import Spans, VideoStage, costed
from sizzle_pipelines.run.stages import Stages
from sizzle_pipelines.run.state import Cost, Event

MANY_SPANS_PER_ACTOR = 16
POLL_S = 0.5
_END = object()
_loaded: dict[str, Stages] = {}  # In a worker, by their reference's id.


class OnRay:
    def __init__(
        self, stages: Stages, is_out_of_time: Callable[[], bool], most_cpus: int | None, gpus: Reserved | None = None
    ) -> None:
        assert stages.limits
        self.stages, self.is_out_of_time, self._most_cpus = stages, is_out_of_time, most_cpus
        self._shared, self._gpus = ray.put(stages), gpus
        self._store, self._stall_s = stages.features.store, stages.limits.stall_timeout
        self._datasets: list[Any] = []
        self._has_told_workers_to_stop = False

    @property
    def workers(self) -> int:
        return count_workers(self._most_cpus)

    def map(self, stage: VideoStage, videos: Iterable[Any], *, beside_extraction: bool = False) -> Iterator[Any]:
        """A thread takes `videos` and starts their tasks, since they may come from a dataset that is still running."""
        # Scoring takes a few percent of the time. A CPU of its own would idle, and on a small machine there is none.
        at_once = math.ceil(self.workers / EXTRACTORS_PER_SCORER) if beside_extraction else 2 * self.workers
        call = ray.remote(num_cpus=int(not beside_extraction), max_retries=-1, scheduling_strategy="SPREAD")(_call)
        results, room, abandoned = queue.SimpleQueue[Any](), threading.Semaphore(at_once), threading.Event()

        def on_done(future: Any) -> None:
            error = future.exception()
            if not isinstance(error, ray.exceptions.OutOfMemoryError):  # Then its video comes round again.
                results.put(error or future.result())
            room.release()

        def feed() -> None:
            try:
                for video in videos:
                    if isinstance(video, Event):
                        results.put([video])
                    elif room.acquire() and not abandoned.is_set():
                        call.remote([self._shared], stage, video).future().add_done_callback(on_done)
                for _ in range(at_once):
                    room.acquire()
                results.put(_END)
            except Exception as error:
                results.put(error)

        threading.Thread(target=feed, daemon=True).start()
        try:
            yield from self._collect(results)
        finally:
            abandoned.set()
            while self._datasets:
                stop_dataset(self._datasets.pop())

    def close(self) -> None:
        if self._has_told_workers_to_stop:
            self._store.delete([_stop_marker(self.stages)])

    def _collect(self, results: queue.SimpleQueue[Any]) -> Iterator[Any]:
        watchdog = Watchdog(lambda: set(self._store.list(STAGING)), self._stall_s, self.stages.method.device != "cpu")
        while True:
            if self.is_out_of_time() and not self._has_told_workers_to_stop:
                self._store.write(_stop_marker(self.stages), b"")
                self._has_told_workers_to_stop = True
            try:
                result = results.get(timeout=POLL_S)
            except queue.Empty:
                if watchdog.gives_up(is_out_of_time=self.is_out_of_time()):
                    return
                continue
            if result is _END:
                return
            if isinstance(result, Exception):
                raise _cause_of(result)
            yield from result
            watchdog.note_progress()

    def extract(self, videos: Mapping[str, Probed], spans: Spans) -> Iterator[Event]:
        import ray.data

        log_ray_to_file()
        options = ray.data.DataContext.get_current()
        options.enable_progress_bars = options.print_on_execution_start = False
        options.raise_original_map_exception = True
        options.max_errored_blocks, options.wait_for_min_actors_s = 0, -1
        gpus, workers = self._gpus, self.workers
        seats = seats_beside(gpus.cards, workers) if gpus and not self.stages.method.speed.exact else []
        # Workers with a seat come on top of one for each CPU, so each asks for a little less than one.
        cpus_each = 100 * workers // (workers + len(seats)) / 100
        actors = min(count_workers(self._most_cpus, cpus_each), len(spans))
        given = ([self._shared, ray.put(videos), seats],)
        # A span in waiting keeps an actor busy, but of a few spans, the first actor to start would take too many.
        in_flight = 2 if len(spans) >= MANY_SPANS_PER_ACTOR * actors else 1
        rows = [{"video_id": video_id, "first": span.first, "stop": span.stop} for video_id, span in spans]
        dataset = ray.data.from_arrow([pa.Table.from_pylist([row], SPANS) for row in rows]).map_batches(
            Decode if gpus else DecodeAndEncode,
            batch_size=None,
            batch_format="pyarrow",
            compute=ray.data.ActorPoolStrategy(size=actors, max_tasks_in_flight_per_actor=in_flight),
            num_cpus=cpus_each,
            memory=memory_to_reserve(),
            fn_constructor_args=given,
        )
        if gpus:
            warnings.filterwarnings("ignore", "`ray_remote_args` is deprecated")  # Nothing else takes a placement.
            pool = ray.data.ActorPoolStrategy(size=min(len(gpus.cards), len(spans)))
            dataset = dataset.map_batches(
                Encode,
                batch_size=GPU_WINDOWS,
                batch_format="pyarrow",
                compute=pool,
                num_cpus=0,
                num_gpus=1,
                scheduling_strategy=gpus.placement,
                fn_constructor_args=given,
            )
        self._datasets.append(dataset)
        for block in dataset.iter_batches(batch_size=None, batch_format="pyarrow", prefetch_batches=0):
            yield from from_rows(block)


class _Actor:
    def __init__(self, references: list[Any]) -> None:
        self.stages: Stages = ray.get(references[0])
        self.videos: Mapping[str, Probed] = ray.get(references[1])

    def spans(self, block: pa.Table) -> Iterator[tuple[Probed, Span]]:
        for row in block.to_pylist():
            if not self.stages.features.store.stat(_stop_marker(self.stages)):
                yield self.videos[row["video_id"]], Span(row["first"], row["stop"])


class DecodeAndEncode(_Actor):
    def __call__(self, block: pa.Table) -> pa.Table:
        started = time.process_time()
        events = [event for video, span in self.spans(block) for event in self.stages.extract(video, span)]
        return to_rows([*events, _cost("extract", started, block)])


class Decode(_Actor):
    def __init__(self, references: list[Any]) -> None:
        super().__init__(references)
        self._seat = take_seat(references[2])
        self._beside_gpu = self.stages.beside_gpu() if self._seat else None

    def __call__(self, block: pa.Table) -> Iterator[pa.Table]:
        started = time.process_time()
        for video, span in self.spans(block):
            if self._beside_gpu and self._beside_gpu.has_died_on(video, span):
                self._beside_gpu = None  # The GPU's driver may be at fault, and would then end a worker for each span.
            for result in (self._beside_gpu or self.stages).decode(video, span):
                yield to_rows([(video.video_id, result) if isinstance(result, Decoded) else result])
        yield to_rows([_cost("extract", started, block)])


class Encode(_Actor):
    def __call__(self, block: pa.Table) -> pa.Table:
        started, items = time.process_time(), list(from_rows(block))
        done = self.stages.encode([(self.videos[each[0]], each[1]) for each in items if isinstance(each, tuple)])
        others = (each for each in items if not isinstance(each, tuple))
        return to_rows([*done, *others, _cost("encode", started, block)])


def _cost(stage: str, started: float, block: pa.Table) -> Cost:
    return Cost(stage, time.process_time() - started, block["video_id"].drop_null().to_pylist(), _node())


def _call(shared: list[Any], stage: VideoStage, video: Any) -> tuple[Any, Cost]:
    return costed(_stages_of(*shared), stage, video, _node())


def _stages_of(reference: Any) -> Stages:
    """A worker keeps its loaded models from one task to the next. If it kept the reference, Ray could never end it."""
    if reference.hex() not in _loaded:
        _loaded.clear()
        _loaded[reference.hex()] = ray.get(reference)
    return _loaded[reference.hex()]


def _node() -> str:
    return ray.get_runtime_context().get_node_id()[:8]


def _stop_marker(stages: Stages) -> str:
    """Workers learn from this file that time is up, since their clocks may differ from the driver's."""
    return f"{STAGING}/{stages.run_id}.stop"


def _cause_of(error: BaseException) -> BaseException:
    """Sizzle's own error where a worker raised one."""
    if isinstance(cause := getattr(error, "cause", None), SizzleError):
        return cause
    if isinstance(error, ray.exceptions.RayError):
        return SizzleError(f"Ray could not go on: {str(error)[:1000]}")
    return error
