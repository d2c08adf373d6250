"""The Ray Data stage that joins a video's spans, stores its features, scores it and renders its summaries."""

import time
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property

import pyarrow as pa

from sizzle.errors import SizzleError
from sizzle.extraction import join
from sizzle.lake.features import KINDS, Kind, MissingFeaturesError, VideoFeatures
from sizzle.lake.schemas import Row
from sizzle.scoring import Scorer
from sizzle_pipelines.gates.vitals import feature_vitals
from sizzle_pipelines.run.context import Context
from sizzle_pipelines.run.probing import Job, Piece
from sizzle_pipelines.run.rendering import Renderer
from sizzle_pipelines.run.results import Result, Setback
from sizzle_pipelines.run.rows import file_row, scored_tables


class ScoreStage:
    def __init__(self, context: Context) -> None:
        self._context, self._features = context, context.features

    @cached_property
    def _scorer(self) -> Scorer:
        scoring, settings = self._context.scoring, self._context.settings
        assert scoring
        folders = (model.unpack() if model else None for model in (scoring.model, scoring.saliency_model))
        try:
            return Scorer(scoring.label_free, settings.highlights, settings.summaries).with_models(*folders)
        except SizzleError:
            raise
        except Exception as error:  # It would otherwise be taken for a fault of each video in turn.
            raise SizzleError(f"The model {scoring.model_name} cannot be loaded: {error!r:.300}.") from error

    def __call__(self, piece: Piece) -> Result:
        result, started = piece.result, time.process_time()
        if result.final or result.fatal:
            return result
        with result.catching():
            if self._is_due(piece):
                with self._context.attempt(result.video_id, "score") as progress:
                    self._finish(piece, progress)
                result.final = True
        result.cpu_s["score"] = time.process_time() - started
        return result

    def _is_due(self, piece: Piece) -> bool:
        """Of a video's spans, the first to find them all done goes on."""
        if piece.stored:
            return not self._context.is_out_of_time
        if not piece.job or not piece.span:
            return bool(piece.job)
        if not piece.job.staging(self._features).progress().is_complete:
            return False
        marker, me = self._context.marker(piece.result.video_id, "joiner"), str(piece.span.first).encode()
        self._features.store.update(marker, lambda held: None if held else me)
        return self._features.store.read(marker) == me

    def _finish(self, piece: Piece, progress: Callable[[], None]) -> None:
        result, scoring = piece.result, self._context.scoring
        try:
            if piece.job:
                video, features = self._assemble(piece.job, progress)
                result.replaces = piece.job.replaces
            else:
                assert piece.stored
                video, features = piece.stored, self._features.read(piece.stored)
        except MissingFeaturesError as error:
            raise Setback("passing", str(error)) from error
        result.vitals = feature_vitals(result.video_id, features)
        result.video = video | {"run_id": self._context.run_id}
        is_sound = all(row["rows"] == row["expected_rows"] and not row["not_finite"] for row in result.vitals)
        if not is_sound and (job := piece.job):  # The features gate says why. The next try must not find these.
            self._features.store.delete(self._features.path(kind, result.video_id) for kind in job.missing)
        if scoring and is_sound:
            result.video |= {"model": scoring.model_name, "summary_model": scoring.summary_model_name}
            moments = self._scorer.score(features)
            renderer = Renderer(self._context, video, progress)
            uris = renderer.summaries(
                moments.summaries, features, piece.job.staging(self._features) if piece.job else None
            )
            if self._context.settings.reel.reels:
                renderer.reel(moments.highlights)
            result.tables = scored_tables(result.video, moments, features.words, uris)
            result.cue_spread = moments.cue_spread

    def _assemble(self, job: Job, progress: Callable[[], None]) -> tuple[Row, VideoFeatures]:
        context, store, video_id = self._context, self._features, job.file.video_id
        tables, stamps = dict[Kind, pa.Table](), []
        for kind in job.kinds:
            if kind not in job.missing:
                tables[kind], stamp = store.table(kind, video_id, job.content_id)
                stamps.append(stamp)
        if job.missing:
            staging = job.staging(store)
            joined = join(list(staging.read_windows(progress)))
            assert context.method
            for kind, table in joined.tables.items():
                method = context.method.describe(kind)
                stamps.append(
                    replace(job.stamp(kind), duration_s=joined.duration_s, damage=joined.damage, method=method)
                )
                store.write(kind, video_id, table, stamps[-1])
            tables |= joined.tables
        store.store.delete(store.path(kind, video_id) for kind in KINDS if kind not in job.kinds)
        media, duration_s = job.media, stamps[-1].duration_s
        if duration_s <= 0:
            raise Setback("bad", "The file holds nothing that plays.")
        damage = media.damage or next((stamp.damage for stamp in stamps if stamp.damage), "")
        video = file_row(job.file) | {
            "content_id": job.content_id,
            "status": "partial" if damage else "ok",
            "error": f"{damage} {job.remark}".strip() or None,
            "duration_s": duration_s,
            **{
                name: getattr(media, name)
                for name in ("has_video", "has_audio", "width", "height", "frame_rate", "start_timecode")
            },
            "visual_encoder": context.settings.features.visual_encoder,
            "audio_encoder": context.settings.features.audio_encoder,
            "visual_space": store.spaces.visual,
            "audio_space": store.spaces.audio,
        }
        return video, VideoFeatures.from_tables(duration_s, store.spaces.clip_s, tables)
