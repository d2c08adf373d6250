"""A bounded sample of the reviewed clips. It is the same for any order of videos and any number of workers."""

import hashlib
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sizzle.highlights.clips import Clips
from sizzle.highlights.examples import Example, Floats, Widths
from sizzle.highlights.workers import Workers
from sizzle.labels.targets import POSITIVE

MOST_CLIPS = 16_384


class Sample(NamedTuple):
    """Clips with their labels. Those of one video are next to each other."""

    clips: Clips
    target: Floats  # (clips,), as is the rest.
    weight: Floats
    video: NDArray[np.int64]  # Its video's `key_of`.

    @classmethod
    def of(cls, clips: Clips, targets: Floats, reviewed: NDArray[np.bool_], key: int, most: int) -> "Sample":
        """Of one video."""
        chosen, weights = thinned(clip_weights(targets, reviewed), most)
        return cls(clips.at(chosen), targets[chosen].astype(np.float64), weights, np.full(len(chosen), key))

    @classmethod
    def joined(cls, parts: Sequence["Sample"]) -> "Sample":
        clips, *labels = zip(*parts, strict=True)
        return cls(Clips.joined(clips), *map(np.concatenate, labels))


def clip_weights(targets: Floats, reviewed: NDArray[np.bool_]) -> NDArray[np.float64]:
    """For one video. Neighbours with one label say much the same, so n of them count as √n."""
    runs = np.cumsum(np.diff(np.where(reviewed, targets >= POSITIVE, -1), prepend=-2) != 0)
    return reviewed / np.sqrt(np.bincount(runs)[runs])


def thinned(weights: Floats, most: int, offset: float = 0.5) -> tuple[NDArray[np.intp], Floats]:
    """Up to `most` of the places that have weight, spread evenly by it, and the weight that each then stands for."""
    if np.count_nonzero(weights) <= most:
        return (chosen := np.flatnonzero(weights)), weights[chosen]
    reached = weights.cumsum()
    step = reached[-1] / most
    chosen, times = np.unique(reached.searchsorted((np.arange(most) + offset) * step), return_counts=True)
    return chosen, times * step


def key_of(example: Example) -> int:
    """Tells videos apart by their features, and puts them in an arbitrary but fixed order."""
    hashed = hashlib.sha256()
    for part in (example.visual, example.audio):
        if part is not None:
            hashed.update(np.ascontiguousarray(part).data)
    return int.from_bytes(hashed.digest()[:7])


def draw_sample(examples: Iterable[Example], widths: Widths, workers: Workers, most: int = MOST_CLIPS) -> Sample:
    """Reads this worker's `examples` twice. Every worker gets the same sample, of every worker's videos."""
    sizes = workers.joined([(key_of(example), int(_reviewed(example).sum())) for example in examples])
    sizes = sorted(sizes)[: most // 4]
    last_key, most_of_each = sizes[-1][0], even_share([size for _, size in sizes], most)
    parts = []
    for example in examples:
        if (key := key_of(example)) <= last_key:
            targets = np.zeros(example.n_clips) if example.targets is None else example.targets
            parts.append(Sample.of(Clips.of(example, widths), targets, _reviewed(example), key, most_of_each))
    return Sample.joined(sorted(workers.joined(parts), key=lambda part: part.video[0]))


def _reviewed(example: Example) -> NDArray[np.bool_]:
    return np.ones(example.n_clips, bool) if example.reviewed is None else example.reviewed


def even_share(sizes: list[int], total: int) -> int:
    """The most that each may have, where the small ones leave their rest to the others."""
    for done, size in enumerate(sorted(sizes)):
        if size > (share := total // (len(sizes) - done)):
            return share
        total -= size
    return max(sizes)
