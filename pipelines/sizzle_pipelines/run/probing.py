"""The first step for a file: what it is, and which of its features are still to be made."""

import time
from dataclasses import dataclass, replace

from sizzle.cache import digest
from sizzle.errors import MediaError, StorageError, UsageError
from sizzle.lake.features import FeatureStore, Kind, MissingFeaturesError, Stamp, kinds_of
from sizzle.lake.ids import content_id_of
from sizzle.lake.schemas import Row
from sizzle.media.container import open_container
from sizzle.media.probe import Media, keyframe_times_s, probe
from sizzle.media.spans import entry_windows
from sizzle.media.windows import Span
from sizzle.text.subtitles import Cue, check_size, embedded_cues, read_cues
from sizzle.timeline import Grid
from sizzle_pipelines.run.context import Context
from sizzle_pipelines.run.plan import Task
from sizzle_pipelines.run.results import Result, blaming_the_video
from sizzle_pipelines.run.sources import SourceFile
from sizzle_pipelines.run.staging import NOT_BEGUN, Progress, Staging
from sizzle_pipelines.settings.groups import Settings


@dataclass(frozen=True)
class Job:
    """A file that can be decoded."""

    file: SourceFile
    content_id: str
    media: Media
    cues: list[Cue]
    remark: str  # What is wrong with its subtitles.
    entries: list[int]  # The windows at which a span may start.
    missing: tuple[Kind, ...] = ()
    progress: Progress = NOT_BEGUN
    replaces: Row | None = None

    @property
    def kinds(self) -> list[Kind]:
        return kinds_of(has_video=self.media.has_video, has_audio=self.media.has_audio)

    def inputs(self, kind: Kind) -> str:
        return "" if kind == "visual" else digest(self.media.audio_streams, self.cues if kind == "words" else None)

    def stamp(self, kind: Kind) -> Stamp:
        return Stamp(self.content_id, self.file.entry.version, self.inputs(kind))

    def staging(self, features: FeatureStore) -> Staging:
        made_from = (self.content_id, self.file.entry.version, self.media.audio_streams, features.spaces.clip_s)
        wanted = [(features.spaces.of(kind), self.inputs(kind)) for kind in self.missing]
        return Staging(features.store, self.file.video_id, digest(made_from, wanted), digest(made_from))


@dataclass(frozen=True)
class Piece:
    """What passes through the stages: a span of a job, a job with nothing left to decode, or a stored video."""

    result: Result
    job: Job | None = None
    span: Span | None = None
    stored: Row | None = None


def probe_task(context: Context, task: Task) -> tuple[Job | None, Result]:
    """Without a job, the result is final unless time has run out."""
    job, result, started = None, Result(task.file.video_id, final=False), time.process_time()
    if not context.is_out_of_time:
        with result.catching(), context.attempt(task.file.video_id, "probe"):
            with blaming_the_video():
                try:
                    opened = open_file(context.settings, task.file)
                except MediaError:
                    task.file.require_unchanged()  # It may still be arriving.
                    raise
            job = _compared_with_lake(context.features, opened, task)
    result.cpu_s["probe"] = time.process_time() - started
    return job, result


def open_file(settings: Settings, file: SourceFile) -> Job:
    remark, cues = "", list[Cue]()
    with file.store.open(file.entry) as stream:
        try:
            content_id = content_id_of(stream, file.entry.size_bytes)
        except OSError as error:
            raise StorageError(f"The file could not be read: {error.strerror}.") from error
        with open_container(stream) as (container, _):
            media = probe(container, settings.features.audio_tracks)
            keyframes_s = keyframe_times_s(container, media)
            has_text = bool(container.streams.subtitles)
        try:
            if file.sidecar:
                check_size(file.sidecar.size_bytes, file.sidecar.path)
                cues = read_cues(file.store.read(file.sidecar.path), file.sidecar.path)
        except UsageError as error:
            remark = f"Its subtitles were not used: {error}"
        try:
            if has_text and not cues:
                with open_container(stream) as (container, _):
                    cues = embedded_cues(container, media.origin_s, settings.words)
        except UsageError as error:
            remark = remark or f"Its subtitles were not used: {error}"
    return Job(
        file,
        content_id,
        media,
        cues,
        remark,
        entry_windows(keyframes_s, media.claimed_s, Grid(settings.features.clip_s)),
    )


def _compared_with_lake(features: FeatureStore, job: Job, task: Task) -> Job:
    same = [each for each in task.namesakes if each.row["content_id"] == job.content_id]
    missing = []
    for kind in job.kinds:
        held = features.stamp(kind, job.file.video_id)
        if held and Stamp(held.content_id, held.source_version, held.inputs) == job.stamp(kind):
            continue
        if not any(_copy(features, kind, each.row["video_id"], job) for each in same):
            missing.append(kind)
    job = replace(job, missing=tuple(missing), replaces=next((each.row for each in same if each.has_vanished), None))
    return replace(job, progress=job.staging(features).progress()) if missing else job


def _copy(features: FeatureStore, kind: Kind, from_video_id: str, job: Job) -> bool:
    try:  # In one read, since another worker may be replacing these.
        table, held = features.table(kind, from_video_id, job.content_id)
    except MissingFeaturesError:
        return False
    if held.inputs != job.inputs(kind):
        return False
    features.write(kind, job.file.video_id, table, replace(held, source_version=job.file.entry.version))
    return True
