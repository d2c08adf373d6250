"""The Ray side of a run: probing as tasks, then extraction and scoring as Ray Data stages sized from the cluster."""

import logging
import math
import pickle
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import pyarrow as pa
import ray

from sizzle.errors import UsageError
from sizzle.lake.lake import RECORD
from sizzle.lake.storage import Store
from sizzle.media.spans import cut_spans
from sizzle.media.windows import Span
from sizzle.timeline import Grid
from sizzle_pipelines.cluster.session import log_ray_to_file
from sizzle_pipelines.run.context import Context
from sizzle_pipelines.run.extract_stage import ExtractStage, GpuEncoders
from sizzle_pipelines.run.plan import Task
from sizzle_pipelines.run.probing import Job, Piece, probe_task
from sizzle_pipelines.run.results import Result

log = logging.getLogger(__name__)
EXTRACTORS_PER_SCORER = 8
MANY_PIECES_PER_ACTOR = 16


def usable_cpus(context: Context) -> int:
    cpus = int(ray.cluster_resources().get("CPU", 0))
    # A cluster that scales up from no workers is asked for `cpus`, or for one.
    return max(min(cpus, context.settings.cluster.cpus or cpus) if cpus else context.settings.cluster.cpus or 1, 1)


def gpu_count() -> int:
    return int(ray.cluster_resources().get("GPU", 0))


def _has_cuda() -> bool:
    import torch

    return torch.cuda.is_available()


def encoding_device() -> str:
    """A machine may have a GPU and a build of torch that cannot use it."""
    if not gpu_count():
        return "cpu"
    if ray.get(ray.remote(num_gpus=1, num_cpus=0)(_has_cuda).remote()):
        return "cuda"
    log.warning("There is a GPU, but this build of torch cannot use it. The encoders run on CPUs.")
    return "cpu"


def _cannot_see(store: Store, path: str) -> str | None:
    try:
        return None if store.stat(path) else "it is not there"
    except Exception as error:
        return str(error)


def check_nodes(lake: Store, tasks: Sequence[Task]) -> None:
    """Refuse a lake or source that some node cannot read."""
    from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

    files = {task.file.store.uri: (task.file.store, task.file.name) for task in tasks}
    seen_here = [each for each in [(lake, RECORD), *files.values()] if not _cannot_see(*each)]
    look = ray.remote(num_cpus=0)(_cannot_see)
    looks = [
        (
            node,
            store,
            look.options(scheduling_strategy=NodeAffinitySchedulingStrategy(node["NodeID"], True)).remote(store, path),
        )
        for node in ray.nodes()
        if node["Alive"]
        for store, path in seen_here
    ]
    for node, store, answer in looks:
        if cause := ray.get(answer):
            advice = (
                "Mount it at the same path on every node, or use s3://"
                if store.is_local
                else "Give every node the AWS settings"
            )
            raise UsageError(
                f"The node {node['NodeManagerHostname']} cannot see {store.uri}: {cause.rstrip('.')}. {advice}."
            )


def probe_all(context: Context, tasks: Sequence[Task]) -> list[Any]:
    """References to each task's job and result. The work goes on while the caller does other things."""
    remote, shared = ray.remote(max_retries=-1)(probe_task), ray.put(context)
    return [remote.remote(shared, task) for task in tasks]


def cut_pieces(context: Context, jobs: Sequence[Job], workers: int) -> list[Piece]:
    """In the order of `jobs`. Spans shrink towards the end, so that all workers finish together."""
    grid = Grid(context.settings.features.clip_s)
    pieces: list[Piece] = []
    later = 0  # Windows of the jobs that come after this one.

    def longest(after: int) -> int:
        most = int(context.settings.run.span_s // grid.window_s)
        return min(most, (later + after) // workers) if workers > 1 else most

    for job in reversed(jobs):
        count = grid.window_count(job.media.claimed_s or 0) if job.missing else 0
        spans = cut_spans(job.entries, count, longest, job.progress.done, job.progress.last) if count else []
        parts: Sequence[Span | None] = spans[::-1] if spans else [None]
        pieces += [Piece(Result(job.file.video_id, final=False), job, span) for span in parts]
        later += count
    return pieces[::-1]


def _block(item: object) -> pa.Table:
    return pa.table({"item": pa.array([pickle.dumps(item)], pa.large_binary())})


def _actor_class(name: str, make: Callable[[], Callable[[Piece], Piece | Result]]) -> type:
    """A class for Ray Data, which names each stage after its class."""

    def start(self: Any) -> None:
        self.stage, self.node = make(), ray.get_runtime_context().get_node_id()[:8]

    def call(self: Any, block: pa.Table) -> pa.Table:
        (piece,) = map(pickle.loads, block["item"].to_pylist())
        piece.result.nodes[name] = self.node
        return _block(self.stage(piece))

    return type(name, (), {"__init__": start, "__call__": call})


def _score_stage(context: Context) -> Callable[[Piece], Result]:
    from sizzle_pipelines.run.score_stage import ScoreStage

    return ScoreStage(context)


def stream(context: Context, pieces: Sequence[Piece]) -> Iterator[Result]:
    """One result for each piece, as it is ready."""
    import ray.data

    log_ray_to_file()
    options = ray.data.DataContext.get_current()
    options.enable_progress_bars = options.print_on_execution_start = False
    options.max_errored_blocks = 0
    options.wait_for_min_actors_s = -1

    def stage(dataset: Any, name: str, make: Callable[[], Any], actors: int, cpus: float) -> Any:
        # A piece in waiting keeps an actor busy, but of a few pieces, the first actor to start would take too many.
        in_flight = 2 if len(pieces) >= MANY_PIECES_PER_ACTOR * actors else 1
        pool = ray.data.ActorPoolStrategy(size=actors, max_tasks_in_flight_per_actor=in_flight)
        return dataset.map_batches(
            _actor_class(name, make), batch_size=None, batch_format="pyarrow", compute=pool, num_cpus=cpus
        )

    dataset, cpus = ray.data.from_arrow([_block(piece) for piece in pieces]), usable_cpus(context)
    spans, gpus = sum(piece.span is not None for piece in pieces), []
    if spans:
        if context.method and context.method.device != "cpu":
            on_gpu = ray.remote(num_gpus=1, num_cpus=0, max_restarts=-1, max_task_retries=-1)(GpuEncoders)
            gpus = [on_gpu.remote(context) for _ in range(min(gpu_count(), spans))]
        dataset = stage(dataset, "extract", lambda: ExtractStage(context, gpus), min(cpus, spans), 1)
        # Scoring takes a few percent of the time. A CPU of its own would idle, and on a small machine there is none.
        scorers = math.ceil(cpus * max(1 / EXTRACTORS_PER_SCORER, 1 - spans / len(pieces)))
    else:
        scorers = cpus
    dataset = stage(dataset, "score", lambda: _score_stage(context), min(scorers, len(pieces)), 0 if spans else 1)
    for block in dataset.iter_batches(batch_size=None, batch_format="pyarrow", prefetch_batches=0):
        yield from map(pickle.loads, block["item"].to_pylist())
