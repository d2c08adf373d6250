"""Choosing a run's executor, and giving it the stages with their networks and models."""

import importlib
import logging
import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from sizzle.gpu import Gpu, NoGpuError
from sizzle.highlights.label_free import label_free_scorer
from sizzle.lake.features import FeatureStore
from sizzle.lake.layout import RECORD
from sizzle.lake.storage import Store
from sizzle.text.networks import converted_word_vectors
from sizzle.text.on_gpu import CUBLAS_PACKAGE
from sizzle.topics.finding import TopicScorer
from sizzle.topics.prompt_scorer import prompt_scorer
from sizzle_pipelines.cluster.session import cluster_address, given_address, ray_log_folder, ray_session
from sizzle_pipelines.cluster.shipping import Shipment
from sizzle_pipelines.run.executor import Executor, InProcess
from sizzle_pipelines.run.on_machine import OnMachine
from sizzle_pipelines.run.plan import Plan
from sizzle_pipelines.run.record import RunRecord
from sizzle_pipelines.run.stages import Scoring, Stages
from sizzle_pipelines.run.versions import Versions

if TYPE_CHECKING:
    from sizzle_pipelines.cluster.gpus import Reserved

log = logging.getLogger(__name__)
IN_PROCESS_MEDIA_S = 10 * 3600
VIDEO_OVERHEAD_S = 60  # Scoring a video costs as much as this many more seconds of it.
# A worker's share of a small job, which takes it a minute or so: this much to read, or this much to score again.
SMALL_JOB_BYTES, SMALL_JOB_MEDIA_S = 500_000_000, 20 * 3600
FILE_OVERHEAD_BYTES = 5_000_000
GATES = "sizzle_pipelines.gates.checks"


def stages_for(store: Store, versions: Versions, run_id: str, *, decodes: bool, scores: bool) -> Stages:
    """Fetches the weights and models, or raises. `with_networks` then prepares the encoders for their device."""
    settings, scoring = versions.settings, None
    if decodes:
        versions.method.fetch_weights()
    if scores:
        hears = any(each.topic.is_in_speech for each in versions.topics)
        scoring = Scoring(
            label_free_scorer(settings.features, settings.highlights),
            settings.highlights,
            settings.summaries,
            {"model": versions.model_name, "summary_model": versions.summary_model_name},
            list(map(_shipment, versions.model_folders())),
            reels=settings.reel.reels,
            topics=[
                TopicScorer(each.topic, prompt_scorer(each.topic, each.visual_encoder), each.model_name, each.version)
                for each in versions.topics
            ],
            topic_models=[_shipment(each.model.folder if each.model else None) for each in versions.topics],
            word_vectors=_shipment(converted_word_vectors() if hears else None),
        )
    return Stages(
        run_id, FeatureStore(store, versions.spaces), versions.method, scoring, settings.storage.storage_patience
    )


def _shipment(folder: Path | None) -> Shipment | None:
    return Shipment.of(folder, to_other_nodes=False) if folder else None


def _for_other_nodes(scoring: Scoring) -> Scoring:
    def sent(shipment: Shipment | None) -> Shipment | None:
        return shipment and Shipment.of(shipment.unpack(), to_other_nodes=True)

    models, topic_models = (list(map(sent, each)) for each in (scoring.models, scoring.topic_models))
    return replace(scoring, models=models, topic_models=topic_models, word_vectors=sent(scoring.word_vectors))


def with_networks(stages: Stages, gpus: Sequence[Gpu] = (), *, to_other_nodes: bool = False) -> Stages:
    method = stages.method
    if gpus:
        method = replace(method, device=gpus[0].device, has_bfloat16=all(each.has_bfloat16 for each in gpus))
    networks = {kind: Shipment.of(each, to_other_nodes=to_other_nodes) for kind, each in method.prepare().items()}
    return replace(stages, method=method, networks=networks)


def needs_workers(plan: Plan) -> bool:
    """A little scoring takes less time than starting them. A file's decoder may crash, so it never runs here."""
    settings = plan.versions.settings
    renders = settings.reel.reels and not all(each.topics_only for each in plan.to_score)
    return bool(plan.to_read or given_address(settings.cluster) or renders or _stored_s(plan) > IN_PROCESS_MEDIA_S)


def _stored_s(plan: Plan) -> float:
    return sum(each.row["duration_s"] + VIDEO_OVERHEAD_S for each in plan.to_score)


def workers_without_ray(plan: Plan) -> int | None:
    """How many, if the job is so small that starting Ray would be a good part of it, and nothing else calls for Ray."""
    import ray

    from sizzle_pipelines.cluster.machine import local_workers
    from sizzle_pipelines.cluster.ray_internals import machine_has_gpu

    cluster = plan.versions.settings.cluster
    if given_address(cluster) or ray.is_initialized() or (plan.to_read and machine_has_gpu()):
        return None
    workers, to_read = local_workers(cluster.cpus), [task.file.entry.size_bytes for task in plan.to_read]
    shares = (sum(to_read) + FILE_OVERHEAD_BYTES * len(to_read)) / SMALL_JOB_BYTES + _stored_s(plan) / SMALL_JOB_MEDIA_S
    return workers if shares <= workers else None


@contextmanager
def open_executor(stages: Stages, plan: Plan, record: RunRecord) -> Iterator[Executor]:
    settings = plan.versions.settings
    if not needs_workers(plan):
        yield InProcess(with_networks(stages) if plan.to_read else stages, record.is_out_of_time)
    elif workers := workers_without_ray(plan):
        with record.timing("prepare"):
            stages = replace(with_networks(stages) if plan.to_read else stages, limits=settings.run)
        _import_ahead(GATES)
        with closing(OnMachine(stages, record.is_out_of_time, workers)) as on_machine:
            yield on_machine
    else:
        with _on_ray(stages, plan, record) as on_ray:
            yield on_ray


@contextmanager
def _on_ray(stages: Stages, plan: Plan, record: RunRecord) -> Iterator[Executor]:
    settings = plan.versions.settings
    with ray_session(settings.cluster, extracts=bool(plan.to_read)), ExitStack() as held:
        import ray

        from sizzle_pipelines.cluster import resources
        from sizzle_pipelines.run.on_ray import OnRay

        record.ray_logs = str(ray_log_folder())
        if to_other_nodes := bool(cluster_address(settings.cluster)) or len(ray.nodes()) > 1:
            one_of_each = {task.file.store.uri: (task.file.store, task.file.name) for task in plan.to_read}
            resources.check_nodes_see([(stages.features.store, RECORD), *one_of_each.values()])
            if stages.scoring:
                stages = replace(stages, scoring=_for_other_nodes(stages.scoring))
        reserved = None
        if plan.to_read:
            with record.timing("prepare"):
                reserved = _reserve_gpus(held, stages) if resources.gpu_count() else None
                gpus = [card.gpu for card in reserved.cards] if reserved else []
                stages = with_networks(stages, gpus, to_other_nodes=to_other_nodes)
        _import_ahead("ray.data", GATES)
        with closing(
            OnRay(replace(stages, limits=settings.run), record.is_out_of_time, settings.cluster.cpus, reserved)
        ) as on_ray:
            yield on_ray


def _reserve_gpus(held: ExitStack, stages: Stages) -> "Reserved | None":
    from sizzle_pipelines.cluster.gpus import ENCODER_BYTES, reserved_gpus

    try:
        reserved = held.enter_context(reserved_gpus(ENCODER_BYTES))
    except NoGpuError as cause:
        log.warning("This run uses no GPU: %s.", cause)
        return None
    log.info("Using %s.", ", ".join(card.gpu.name for card in reserved.cards))
    if stages.method.speech.speech and not all(card.can_transcribe for card in reserved.cards):
        log.warning("Speech is transcribed on CPUs. For the GPU, run `pip install %s` on its node.", CUBLAS_PACKAGE)
    return reserved


def _import_ahead(*modules: str) -> None:
    """These take seconds to import, which pass while the workers are busy."""
    threading.Thread(target=lambda: list(map(importlib.import_module, modules)), daemon=True).start()
