"""What a worker does to a video: probe, decode, encode, assemble and score. Executors decide where these run."""

import logging
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, field, replace
from functools import cache, cached_property, partial
from operator import call
from typing import BinaryIO

import pyarrow as pa

from sizzle.encoders.batching import Encoders
from sizzle.errors import DamageError, MediaError, OutageError, SizzleError, StorageError, UnavailableError
from sizzle.extraction import Decoded, Decoder, encode, side_by_side
from sizzle.highlights.label_free import LabelFreeScorer
from sizzle.highlights.settings import HighlightSettings
from sizzle.ingest.assembly import assemble, fingerprint_of
from sizzle.ingest.discovery import ToRead
from sizzle.ingest.probing import Probed, compared_with_lake, open_file
from sizzle.ingest.rendering import Renderer
from sizzle.ingest.rows import scored_tables, topic_tables
from sizzle.ingest.vitals import are_plausible, feature_vitals
from sizzle.lake.features import FeatureStore, VideoFeatures
from sizzle.lake.kinds import Kind
from sizzle.lake.layout import STAGING
from sizzle.lake.schemas import Row, audio_tracks_of
from sizzle.lake.source import open_source
from sizzle.makers import Method
from sizzle.media.hardware.spans import Hardware
from sizzle.media.windows import Span, Window
from sizzle.scoring import Moments, Scorer
from sizzle.summary.settings import SummarySettings
from sizzle.text.words import WordFinder, shared_finder
from sizzle.timeline import Grid
from sizzle.topics.finding import TopicScorer, find_topics
from sizzle.topics.prompt_scorer import KINDS_READ
from sizzle_pipelines.cluster.shipping import Shipment
from sizzle_pipelines.run.attempts import VideoError, attempt
from sizzle_pipelines.run.state import Finished, Setback, Stored, WindowDone
from sizzle_pipelines.settings.run import RunSettings

log = logging.getLogger(__name__)
OnProgress = Callable[[], None]


@dataclass(frozen=True)
class Scoring:
    label_free: LabelFreeScorer
    highlights: HighlightSettings
    summaries: SummarySettings
    names: Row  # The columns `model` and `summary_model`.
    models: Sequence[Shipment | None]  # The highlight model and the saliency model, where they are trained ones.
    renders: bool = True  # Whether summaries are written and the tables' rows made.
    reels: bool = False
    topics: Sequence[TopicScorer] = ()
    topic_models: Sequence[Shipment | None] = ()  # Each topic's champion, where it has one.
    word_vectors: Shipment | None = None  # For topics that are looked for in speech.


@dataclass(frozen=True)
class Stages:
    """It is sent to every worker, which loads each network when it first needs it."""

    run_id: str
    features: FeatureStore
    method: Method
    scoring: Scoring | None  # None for `extract`.
    patience_s: float
    networks: dict[Kind, Shipment] = field(default_factory=dict)
    limits: RunSettings | None = None  # On attempts and stalls, where a worker can be ended and replaced.
    threads: int = 1
    hardware: Hardware | None = None  # For a worker that has a seat beside a GPU.

    def probe(self, task: ToRead) -> Probed | Setback:
        try:
            with self._attempt(task.video_id, "probe") as on_progress:
                with _reading_the_source():
                    video = open_file(task, self.method.features, self.method.speech, on_progress, self._word_finder)
                return compared_with_lake(self.features, task, video)
        except Exception as error:
            return _setback(task.video_id, error)

    def decode(self, video: Probed, span: Span, *, sound_apart: bool = False) -> Iterator[Decoded | Setback]:
        """The windows of the span that no earlier attempt has staged. `sound_apart` takes a second core."""
        store, staging = self.features.store, video.staging(self.features)
        given_up = self._marker(video.video_id, "failed")
        try:
            if store.stat(given_up) or not (rest := staging.done().rest_of(span)):
                return
            with self._attempt(video.video_id, self._span_step(span)) as on_progress:
                windows_of = partial(self._windows, video, rest, on_progress)
                for window, decoded in (side_by_side if sound_apart else call)(windows_of, video.missing):
                    if self.scoring and self.scoring.renders:
                        staging.write_sound(window)
                    yield decoded
                    on_progress()
        except Exception as error:
            setback = _setback(video.video_id, error)
            store.write(given_up, b"")  # Its other spans need not be tried.
            yield setback

    def beside_gpu(self) -> "Stages":
        """For a worker that sees a GPU: it decodes pictures and transcribes there, as far as that works."""
        return replace(self, method=replace(self.method, speech_device=self.method.device), hardware=Hardware())

    def has_died_on(self, video: Probed, span: Span) -> bool:
        """Whether an earlier attempt at the span ended a worker like this one."""
        return bool(self.features.store.stat(self._marker(video.video_id, self._span_step(span))))

    def encode(self, windows: Sequence[tuple[Probed, Decoded]]) -> list[WindowDone | Setback]:
        """Windows of any videos go through the networks, and are staged."""
        try:
            encoded = encode(self._encoders, [decoded for _, decoded in windows])
        except Exception as error:
            if self.method.device != "cpu":  # Every further video would fail there too.
                raise SizzleError(
                    f"The encoders failed on the GPU: {error!r:.300}. CUDA_VISIBLE_DEVICES='' keeps a run off it."
                ) from error
            return [_setback(video.video_id, error) for video, _ in windows]
        done, window_s = list[WindowDone | Setback](), Grid(self.method.features.clip_s).window_s
        for (video, _), window in zip(windows, encoded, strict=True):
            video.staging(self.features).write_window(window)
            done.append(
                WindowDone(video.video_id, window.index, window.is_last, window.end_s - window.index * window_s)
            )
        return done

    def extract(self, video: Probed, span: Span, *, sound_apart: bool = False) -> Iterator[WindowDone | Setback]:
        """Decode and encode in one process, so that no picture is copied and no core waits for another."""
        for decoded in self.decode(video, span, sound_apart=sound_apart):
            yield from [decoded] if isinstance(decoded, Setback) else self.encode([(video, decoded)])

    def finish(self, video: Probed | Stored) -> Finished | Setback:
        """Assemble a video's features, or read the stored ones, and score them."""
        try:
            with self._attempt(video.video_id, "score") as on_progress:
                if isinstance(video, Stored) and video.topics_only:
                    return self._finish_topics(video.row, on_progress)
                if isinstance(video, Stored):
                    row, features = video.row, self.features.read(video.row)
                else:
                    row, features = assemble(video, self.features, self.method, on_progress)
                if features.duration_s <= 0:
                    raise VideoError("bad_file", "The file holds nothing that plays.")
                vitals = feature_vitals(video.video_id, features)
                if not (is_plausible := are_plausible(vitals)) and isinstance(
                    video, Probed
                ):  # Or a retry would reuse them.
                    self.features.store.delete(self.features.path(kind, video.video_id) for kind in video.missing)
                if is_plausible:
                    row = row | {"fingerprint": fingerprint_of(features)}
                if not self.scoring or not is_plausible:
                    return Finished(video.video_id, row, vitals, {}, None)
                row, moments = row | self.scoring.names | {"run_id": self.run_id}, self._scorer.score(features)
                tables = self._render(video, row, features, moments, on_progress) if self.scoring.renders else {}
                topics = find_topics(self._topic_scorers, features, self.scoring.highlights, on_progress)
                return Finished(video.video_id, row, vitals, tables | topic_tables(row, topics), moments, topics)
        except Exception as error:
            return _setback(video.video_id, error)

    def _finish_topics(self, row: Row, on_progress: OnProgress) -> Finished:
        """Prompts need only a small part of the features. The rest is read where a topic is present."""
        assert self.scoring
        whole = cache(lambda: self.features.read(row))
        features = whole() if any(self.scoring.topic_models) else self.features.read(row, KINDS_READ)
        topics = find_topics(self._topic_scorers, features, self.scoring.highlights, on_progress, whole)
        return Finished(row["video_id"], row, [], topic_tables(row, topics), None, topics)

    def _render(
        self, video: Probed | Stored, row: Row, features: VideoFeatures, moments: Moments, on_progress: OnProgress
    ) -> dict[str, pa.Table]:
        """Write the summaries and the reel, and give the video's rows in each table."""

        @contextmanager
        def source() -> Iterator[BinaryIO]:
            with _reading_the_source(), open_source(row, self.patience_s) as file:
                yield file

        audio_tracks = audio_tracks_of(row) or self.method.features.audio_tracks  # Older rows have none.
        renderer = Renderer(self.features.store, row, audio_tracks, source, on_progress)
        staging = video.staging(self.features) if isinstance(video, Probed) else None
        uris = renderer.summaries(moments.summaries, features, staging)
        if self.scoring and self.scoring.reels:
            renderer.reel(moments.highlights)
        return scored_tables(row, moments, features, uris)

    def _windows(
        self, video: Probed, span: Span, on_progress: OnProgress, kinds: Collection[Kind]
    ) -> Iterator[tuple[Window, Decoded]]:
        file, decoder = video.file, self._decoder
        with _reading_the_source():
            try:
                with file.open() as stream:
                    for each in decoder.windows(
                        stream, video.media, span, kinds, video.cues, on_progress, self.hardware
                    ):
                        if file.store.is_local:  # An object store checks each read itself.
                            file.require_unchanged()
                        yield each
            except MediaError:
                file.require_unchanged()
                raise

    def _span_step(self, span: Span) -> str:
        """Attempts on a GPU are counted apart, since a death there is not held against the file."""
        return f"span-{span.first}{'-gpu' if self.hardware else ''}"

    def _word_finder(self) -> WordFinder:
        return shared_finder(self.networks["words"].unpack(), self.method.speech, self.threads)

    def _marker(self, video_id: str, name: str) -> str:
        return f"{STAGING}/{video_id}/{self.run_id}.{name}"

    def _attempt(self, video_id: str, step: str) -> AbstractContextManager[OnProgress]:
        if not self.limits:
            return nullcontext(lambda: None)
        return attempt(self.features.store, self._marker(video_id, step), self.limits)

    @cached_property
    def _decoder(self) -> Decoder:
        own = {kind: each.unpack() for kind, each in self.networks.items() if kind not in self.method.encoders}
        return Decoder(self.method, own, self.threads)

    @cached_property
    def _encoders(self) -> Encoders:
        folders = {kind: self.networks[kind].unpack() for kind in self.method.encoders}
        return Encoders(self.method.encoders, self.method.runtime, folders, self.threads)

    @cached_property
    def _scorer(self) -> Scorer:
        scoring = self.scoring
        assert scoring
        folders = (model.unpack() if model else None for model in scoring.models)
        with _loading(scoring.names["model"]):
            return Scorer(scoring.label_free, scoring.highlights, scoring.summaries).with_models(*folders)

    @cached_property
    def _topic_scorers(self) -> list[TopicScorer]:
        assert self.scoring
        if self.scoring.word_vectors:
            self.scoring.word_vectors.unpack()
        scorers = []
        for scorer, model in zip(self.scoring.topics, self.scoring.topic_models, strict=True):
            with _loading(scorer.model_name):
                scorers.append(scorer.with_model(model.unpack() if model else None))
        return scorers


@contextmanager
def _loading(model: str) -> Iterator[None]:
    try:
        yield
    except SizzleError:
        raise
    except Exception as error:  # It would otherwise be taken for a fault of each video in turn.
        raise SizzleError(f"The model {model} cannot be loaded: {error!r:.300}.") from error


@contextmanager
def _reading_the_source() -> Iterator[None]:
    """Here a storage error costs one video. Elsewhere it is the lake's, and ends the run."""
    try:
        yield
    except MediaError as error:
        raise VideoError("bad_file", str(error)) from error
    except OutageError as error:
        raise VideoError("store_outage", str(error)) from error
    except UnavailableError as error:
        raise VideoError("deferred", str(error)) from error
    except FileNotFoundError as error:
        raise VideoError("deferred", "The file disappeared before it was read.") from error
    except StorageError as error:
        raise VideoError("temporary", str(error)) from error


def _setback(video_id: str, error: Exception) -> Setback:
    """What an error means for a video. One that would meet every video is raised again, and ends the run."""
    match error:
        case VideoError():
            return Setback(video_id, error.cause, error.message)
        case DamageError():
            return Setback(video_id, "temporary", str(error))
        case SizzleError():
            raise error
        case MemoryError():
            return Setback(video_id, "temporary", "Its worker ran out of memory.")
    log.error("Video %s", video_id, exc_info=error)
    return Setback(video_id, "temporary", f"It could not be processed: {error!r:.300}.")
