"""The Ray Data stage that decodes a span and stages its features."""

import random
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import ray

from sizzle.encoders.batching import Encoders
from sizzle.encoders.encoder import Columns, Prepared
from sizzle.errors import MediaError
from sizzle.extraction import Extractor, WindowFeatures
from sizzle.lake.features import Kind
from sizzle.media.windows import Span, Window
from sizzle_pipelines.run.context import Context
from sizzle_pipelines.run.probing import Job, Piece
from sizzle_pipelines.run.results import Result, blaming_the_video


class GpuEncoders:
    """The networks on one GPU. Several decoding actors send it their windows."""

    def __init__(self, context: Context) -> None:
        assert context.method
        folders = {kind: each.unpack() for kind, each in context.networks.items()}
        self._encoders = Encoders(context.method.encoders, context.method.runtime, folders)

    def encode(self, kind: Kind, prepared: Sequence[Prepared]) -> list[Columns]:
        return self._encoders.encode(kind, prepared)


class ExtractStage:
    def __init__(self, context: Context, gpus: Sequence[Any] = ()) -> None:
        """`gpus` are actors of `GpuEncoders`."""
        assert context.method
        self._context, self._gpus = context, gpus
        folders = {kind: each.unpack() for kind, each in context.networks.items() if kind == "words" or not gpus}
        self._extractor = Extractor(context.method, folders, encode=self._encode_on_gpu if gpus else None)

    def _encode_on_gpu(self, kind: Kind, prepared: Sequence[Prepared]) -> list[Columns]:
        return ray.get(random.choice(self._gpus).encode.remote(kind, prepared))

    def __call__(self, piece: Piece) -> Piece:
        context, job, span, result = self._context, piece.job, piece.span, piece.result
        if not job or not span:
            return piece
        failed, started = context.marker(result.video_id, "failed"), time.process_time()
        with result.catching():
            if context.is_out_of_time or context.features.store.stat(failed):
                return Piece(result)
            with context.attempt(result.video_id, f"span-{span.first}") as progress:
                self._extract(job, span, result, progress)
        if result.setback:
            with result.catching():
                context.features.store.write(failed, b"")  # Its other spans need not be tried.
        result.cpu_s["extract"] = time.process_time() - started
        return piece

    def _extract(self, job: Job, span: Span, result: Result, progress: Callable[[], None]) -> None:
        staging = job.staging(self._context.features)
        done = staging.progress()  # An attempt before this one may have come some way.
        while span.first in done.done and span.first != span.stop:
            span = replace(span, first=span.first + 1)
        if span.first == span.stop or (done.last is not None and span.first > done.last):
            return
        for window, features in self._windows(job, span, progress):
            if self._context.scoring:
                staging.write_sound(window)
            staging.write_window(features)
            result.decoded_s += window.end_s - window.start_s
            progress()

    def _windows(self, job: Job, span: Span, progress: Callable[[], None]) -> Iterator[tuple[Window, WindowFeatures]]:
        store, entry = job.file.store, job.file.entry
        with blaming_the_video():
            try:
                with store.open(entry) as file:
                    for each in self._extractor.windows(file, job.media, span, job.missing, job.cues, progress):
                        if store.is_local:  # An object store checks each read itself.
                            job.file.require_unchanged()
                        yield each
            except MediaError:
                job.file.require_unchanged()
                raise
