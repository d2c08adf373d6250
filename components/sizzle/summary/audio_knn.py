"""The nearest-neighbour classifier of frames, on the paper's 81 audio features."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import faiss
import numpy as np
from numpy.typing import NDArray

from sizzle.errors import UsageError
from sizzle.perceptual.features import FEATURE_NAMES, LOUDNESS, ROUGHNESS, TEAGER
from sizzle.summary.examples import SaliencyExample
from sizzle.summary.saliency import audible

DIMENSIONS = 3 * len(FEATURE_NAMES)
PADDING = -DIMENSIONS % 8  # Zeros after each vector: faiss compares half-precision values eight at a time.
TEAGER_FLOOR = 1e-11  # Near the noise of 16-bit sound in one band.
MOST_FRAMES = 1_000_000  # Over four hours. More are thinned evenly, which bounds a model's size and search time.
PROBES = 8  # Cells searched for 64 neighbours.
_FRAMES_AT_ONCE = 1 << 14


def audio_features(perceptual: NDArray[np.float32], frames: NDArray[np.intp]) -> NDArray[np.float32]:
    """(frames, 81): the 27 features, their first derivatives over 3 frames and their second over 5.

    The scales are fixed. One unit is 15 dB of Teager energy, a doubling of loudness or 0.3 of roughness: about the
    spread of each in a sound track.
    """
    around = perceptual[np.clip(frames + np.arange(-2, 3)[:, None], 0, len(perceptual) - 1)]
    around[..., TEAGER] = np.log10(around[..., TEAGER] + TEAGER_FLOOR) / 1.5
    around[..., ROUGHNESS] /= 0.3
    around[..., LOUDNESS] = np.log2(around[..., LOUDNESS] + 1)
    return np.hstack([around[2], (around[3] - around[1]) / 2, (around[4] - 2 * around[2] + around[0]) / 4])


@dataclass(frozen=True)
class AudioKnn:
    """Training frames in an inverted-file index. Silent frames are not stored, and have a confidence of 0."""

    index: faiss.Index
    salient: NDArray[np.bool_]
    example: NDArray[np.int32]  # The position of each frame's video among those it was fitted on.

    @classmethod
    def fit(cls, examples: Sequence[SaliencyExample]) -> "AudioKnn":
        usable = [np.flatnonzero(each.audio.reviewed & audible(each.perceptual)) for each in examples]
        step = max(1, sum(map(len, usable)) / MOST_FRAMES)
        chosen = [frames[np.arange(0, len(frames), step).astype(int)] for frames in usable]
        labels = [each.audio.salient[frames] for each, frames in zip(examples, chosen, strict=True)]
        salient = np.concatenate([np.empty(0, bool), *labels])
        if salient.all() or not salient.any():
            raise UsageError(
                f"The saliency classifier needs both salient and other sound, but {salient.sum():,} of the "
                f"{len(salient):,} reviewed frames that have sound are labelled salient. Add labels of the kind "
                "`audio` or `highlight` that cover parts of videos with sound."
            )
        features = np.zeros((len(salient), DIMENSIONS + PADDING), np.float32)
        filled = 0
        for each, frames in zip(examples, chosen, strict=True):
            for part in _parts(frames):
                features[filled : filled + len(part), :DIMENSIONS] = audio_features(each.perceptual, part)
                filled += len(part)
        example = np.repeat(np.arange(len(examples), dtype=np.int32), [len(frames) for frames in chosen])
        return cls(_build_index(features), salient, example)

    def confidences(
        self, perceptual: NDArray[np.float32], neighbours: Sequence[int], without: Sequence[int] = ()
    ) -> NDArray[np.float32]:
        """(len(neighbours), frames): the share of salient frames among the k nearest, for each k.

        `without` names training videos, by position, whose frames do not count.
        """
        allowed = ~np.isin(self.example, without) if without else None
        available = len(self.salient) if allowed is None else int(allowed.sum())
        confidences = np.zeros((len(neighbours), len(perceptual)), np.float32)
        counts = np.minimum(neighbours, available)
        for part in _parts(np.flatnonzero(audible(perceptual))) if available else ():
            votes = self.salient[self._nearest(audio_features(perceptual, part), int(counts.max()), allowed)]
            confidences[:, part] = [votes[:, :count].mean(axis=1) for count in counts]
        return confidences

    def _nearest(
        self, queries: NDArray[np.float32], count: int, allowed: NDArray[np.bool_] | None
    ) -> NDArray[np.int64]:
        """(queries, count) training frames. A query whose cells hold too few is searched again in more of them."""
        search = faiss.SearchParametersIVF()
        search.nprobe = PROBES * math.ceil(math.sqrt(count / 64))
        if allowed is not None:
            bitmap = np.packbits(allowed, bitorder="little")
            selector = faiss.IDSelectorBitmap(len(bitmap), faiss.swig_ptr(bitmap))
            search.sel = selector
            search.nprobe *= 2  # The nearest cells are full of the video that is left out.
        queries = np.pad(queries, ((0, 0), (0, PADDING)))
        nearest = np.empty((len(queries), count), np.int64)
        short = np.arange(len(queries))
        while len(short):
            _, nearest[short] = self.index.search(queries[short], count, params=search)
            short = short[nearest[short, -1] < 0]
            search.nprobe *= 4
        return nearest


def _build_index(features: NDArray[np.float32]) -> faiss.Index:
    cells = max(1, min(len(features) // 200, round(2 * math.sqrt(len(features)))))
    width, half_precision = features.shape[1], faiss.ScalarQuantizer.QT_fp16
    index = faiss.IndexIVFScalarQuantizer(faiss.IndexFlatL2(width), width, cells, half_precision, faiss.METRIC_L2)
    index.by_residual = False
    index.cp.niter, index.cp.max_points_per_centroid, index.cp.min_points_per_centroid = 8, 32, 1
    index.train(features)
    index.add(features)
    return index


def _parts(frames: NDArray[np.intp]) -> Iterator[NDArray[np.intp]]:
    return (frames[first : first + _FRAMES_AT_ONCE] for first in range(0, len(frames), _FRAMES_AT_ONCE))
