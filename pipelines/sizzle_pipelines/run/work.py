"""Doing what a plan says: on Ray in rounds, or in this process where that is quicker than starting Ray."""

import importlib
import itertools
import threading
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from sizzle.errors import OutageError
from sizzle.extraction import Method
from sizzle.highlights.label_free import label_free_scorer
from sizzle.lake.features import FeatureStore
from sizzle.lake.lake import Lake
from sizzle.lake.schemas import Row
from sizzle_pipelines.cluster.session import cluster_address, ray_log_folder, ray_session
from sizzle_pipelines.cluster.shipping import Shipment
from sizzle_pipelines.run.context import Context, Scoring
from sizzle_pipelines.run.ledger import Ledger
from sizzle_pipelines.run.plan import Plan, Task
from sizzle_pipelines.run.probing import Job, Piece
from sizzle_pipelines.run.progress import Progress
from sizzle_pipelines.run.record import RunRecord
from sizzle_pipelines.run.results import Result
from sizzle_pipelines.run.versions import Versions

ROUND_VIDEOS_PER_CPU = 500
IN_PROCESS_MEDIA_S = 10 * 3600
MAX_OUTAGES = 3


class Work:
    def __init__(self, lake: Lake, versions: Versions, plan: Plan, record: RunRecord) -> None:
        """Checks the weights and models, and changes nothing."""
        self._lake, self._versions, self._plan, self._record = lake, versions, plan, record
        self._settings = settings = versions.settings
        self._progress, self._outages = Progress(len(plan.to_read) + len(plan.to_score)), 0
        self._finished: set[str] = set()
        self._method = Method(settings.features, settings.speed, settings.words)
        if plan.to_read:
            self._method.fetch_weights()
        self._label_free = (
            label_free_scorer(settings.features, settings.highlights) if record.command != "extract" else None
        )
        self._model_folders = versions.model_folders()

    def do(self, ledger: Ledger) -> None:
        plan, is_joined = self._plan, bool(cluster_address(self._settings.cluster))
        stored_s = sum(row["duration_s"] + 60 for row in plan.to_score)  # Each video also has a fixed cost.
        self._progress.expect(len(plan.to_score), stored_s - 60 * len(plan.to_score))
        if not plan.to_read and not is_joined and stored_s < IN_PROCESS_MEDIA_S and not self._settings.reel.reels:
            from sizzle_pipelines.run.score_stage import ScoreStage

            with self._record.timing("score"):
                stage = ScoreStage(replace(self._context(to_other_nodes=False), is_driver=True))
                return self._take(map(stage, _stored_pieces(plan.to_score)), ledger)
        # After an error, a Ray Data stream that was left open would hang the process as it exits.
        with ray_session(self._settings.cluster), closing(self._on_ray(is_joined)) as results:
            self._record.ray_logs = str(ray_log_folder())
            self._take(results, ledger)

    def _context(self, *, to_other_nodes: bool) -> Context:
        def ship(folder: Path | None) -> Shipment | None:
            return Shipment.of(folder, to_other_nodes=to_other_nodes) if folder else None

        settings, versions, record, scoring = self._settings, self._versions, self._record, None
        if self._label_free:
            model, saliency_model = map(ship, self._model_folders)
            scoring = Scoring(self._label_free, versions.model_name, versions.summary_model_name, model, saliency_model)
        deadline = (
            None if settings.run.max_runtime is None else record.started_at.timestamp() + settings.run.max_runtime
        )
        features = FeatureStore(self._lake.store, versions.spaces)
        return Context(str(record.run_id), settings, features, scoring, deadline)

    def _on_ray(self, is_joined: bool) -> Generator[Result, None, None]:
        import ray

        from sizzle_pipelines.run import dataflow

        plan, record = self._plan, self._record
        to_other_nodes = is_joined or len(ray.nodes()) > 1
        context = self._context(to_other_nodes=to_other_nodes)
        if to_other_nodes:
            dataflow.check_nodes(self._lake.store, plan.to_read)
        if plan.to_read:
            with record.timing("prepare"):
                method = replace(self._method, device=dataflow.encoding_device())
                networks = {
                    kind: Shipment.of(each, to_other_nodes=to_other_nodes) for kind, each in method.prepare().items()
                }
                context = replace(context, method=method, networks=networks)
        queue = itertools.chain[Task | Row](plan.to_read, plan.to_score)
        while taken := list(itertools.islice(queue, ROUND_VIDEOS_PER_CPU * dataflow.usable_cpus(context))):
            # When a worker dies just after it has answered, Ray runs its piece again and drops the second answer.
            # That one may have finished a video, which then comes round once more and is found to be nearly done.
            for _ in range(self._settings.run.attempts):
                if context.is_out_of_time:
                    return
                if taken:
                    yield from self._round(context, taken)
                taken = [each for each in taken if _video_id(each) not in self._finished]

    def _round(self, context: Context, taken: Sequence[Task | Row]) -> Iterator[Result]:
        import ray

        from sizzle_pipelines.run import dataflow

        with self._record.timing("probe"):
            probing = dataflow.probe_all(context, [each for each in taken if isinstance(each, Task)])
            importlib.import_module("ray.data")  # It takes as long as the first probes.
            probed: list[tuple[Job | None, Result]] = ray.get(probing)
        jobs = [job for job, _ in probed if job]
        self._progress.expect(len(probed), sum(job.media.claimed_s or 0 for job in jobs if job.missing))
        yield from (result for _, result in probed)
        stored = _stored_pieces([each for each in taken if isinstance(each, dict)])
        if pieces := [*dataflow.cut_pieces(context, jobs, dataflow.usable_cpus(context)), *stored]:
            _import_gates()
            with self._record.timing("extract and score"):
                yield from dataflow.stream(context, pieces)

    def _take(self, results: Iterator[Result], ledger: Ledger) -> None:
        stored_s = {row["video_id"]: row["duration_s"] for row in self._plan.to_score}
        for result in results:
            self._record.note_work(result)
            if result.fatal:
                raise result.fatal
            ledger.add(result)
            if result.final:
                self._finished.add(result.video_id)
            self._progress.advance(result.final, result.decoded_s + stored_s.get(result.video_id, 0))
            if result.setback and result.setback.cause == "outage":
                self._outages += 1
                if self._outages == MAX_OUTAGES:  # Each further video would wait as long in vain.
                    ledger.publish()
                    raise OutageError(result.setback.message)
            elif result.decoded_s:
                self._outages = 0
        ledger.publish()


def _video_id(each: Task | Row) -> str:
    return each.file.video_id if isinstance(each, Task) else each["video_id"]


def _stored_pieces(videos: Sequence[Row]) -> list[Piece]:
    return [Piece(Result(video["video_id"], final=False), stored=video) for video in videos]


def _import_gates() -> None:
    """Great Expectations takes seconds to import, which pass while the workers are busy."""
    threading.Thread(target=importlib.import_module, args=["sizzle_pipelines.gates.checks"], daemon=True).start()
