"""A bounded sample of the training clips. It is the same for any order of videos and any number of workers."""

import hashlib
import heapq
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from sizzle.highlights.examples import Example, Widths
from sizzle.highlights.workers import Workers

MOST_CLIPS = 4096
MOST_VIDEOS = 512


class Sample(NamedTuple):
    """Clips, with those of each video next to each other."""

    visual: Tensor  # (clips, features), zero where the video lacks the modality
    audio: Tensor
    has_visual: Tensor  # (clips,), as is the rest
    has_audio: Tensor
    position: Tensor  # From 0 at the start of its video to 1 at the end.
    target: Tensor
    video: Tensor  # Counted from 0.
    keys: Tensor  # (videos,): each one's `key_of`.


def key_of(example: Example) -> int:
    """Tells videos apart by their features, and puts them in an arbitrary but fixed order. It is above 0."""
    hashed = hashlib.sha256()
    for part in (example.visual, example.audio, example.cue):
        if part is not None:
            hashed.update(np.ascontiguousarray(part).data)
    return 1 + int.from_bytes(hashed.digest()[:7])


def draw_sample(examples: Iterable[Example], widths: Widths, workers: Workers) -> Sample:
    """Reads this worker's `examples` twice. Every worker gets the same sample, of every worker's videos."""
    own = heapq.nsmallest(MOST_VIDEOS, ((key_of(example), index) for index, example in enumerate(examples)))
    offered = torch.zeros(workers.count, MOST_VIDEOS, 2, dtype=torch.int64)
    offered[workers.rank, : len(own)] = torch.tensor(own).reshape(-1, 2)
    offers = enumerate(workers.total(offered).tolist())
    chosen = sorted((key, rank, index) for rank, offer in offers for key, index in offer if key)[:MOST_VIDEOS]
    slots = {index: slot for slot, (_, rank, index) in enumerate(chosen) if rank == workers.rank}

    columns = [*widths, 1, 1, 1, 1]
    table = np.zeros((len(chosen), MOST_CLIPS // len(chosen), sum(columns)), np.float32)
    for index, example in enumerate(examples):
        if index in slots:
            clips = _spread(example, table.shape[1])
            parts = np.split(table[slots[index], : len(clips)], np.cumsum(columns[:-1]), axis=1)
            for modality, features in enumerate((example.visual, example.audio)):
                if features is not None and widths[modality]:
                    parts[modality][:], parts[2 + modality][:] = features[clips], 1
            parts[4][:, 0] = (clips + 0.5) / example.n_clips
            parts[5][:, 0] = 0 if example.targets is None else example.targets[clips]
    whole = workers.total(torch.from_numpy(table))
    filled = whole[..., -2] > 0
    visual, audio, has_visual, has_audio, position, target = whole[filled].split(columns, 1)
    keys, video = torch.tensor([key for key, _, _ in chosen]), filled.nonzero()[:, 0]
    return Sample(visual, audio, has_visual[:, 0] > 0, has_audio[:, 0] > 0, position[:, 0], target[:, 0], video, keys)


def _spread(example: Example, count: int) -> NDArray[np.intp]:
    """Up to `count` reviewed clips, spread over the video. Half go to its highlights, however rare those are."""
    clips = np.arange(example.n_clips) if example.reviewed is None else np.flatnonzero(example.reviewed)
    if len(clips) <= count:
        return clips
    weights = np.ones(len(clips))
    if example.targets is not None and np.ptp(targets := example.targets[clips].astype(float)):
        above, below = targets - targets.min(), targets.max() - targets
        weights = above / above.sum() + below / below.sum()
    reached = weights.cumsum()
    return clips[np.unique(reached.searchsorted((np.arange(count) + 0.5) / count * reached[-1]))]
