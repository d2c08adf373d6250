"""One worker's part in fitting the highlight network: its share of each epoch, and of the validation after it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch

from sizzle.highlights.examples import Example
from sizzle.highlights.training import Trainer
from sizzle.highlights.workers import Workers
from sizzle.labels.targets import clip_targets
from sizzle_pipelines.training.feed import Job, Read
from sizzle_pipelines.training.scorecard import ranking_metrics

Point = dict[str, float]  # Of the curves: `epoch`, `loss` and, if any validation video can be judged, `validation_map`.


@dataclass(frozen=True)
class Examples:
    """Can be iterated again and again, as the trainer asks."""

    job: Job
    read: Read
    positions: Sequence[int]

    def __iter__(self) -> Iterator[Example]:
        for arrays in self.read(self.positions):
            targets, reviewed = clip_targets(arrays["ratings"]) if "ratings" in arrays else (None, None)
            yield Example(arrays.get("visual"), arrays.get("audio"), targets, reviewed, arrays.get("cue"))


class Fitting:
    """Every worker shuffles all the videos alike and takes every nth, so batches do not depend on their number."""

    def __init__(self, job: Job, read: Read, workers: Workers) -> None:
        self._job, self._read, self._workers = job, read, workers
        self.trainer = Trainer(job.settings.learning, Examples(job, read, self._share(range(job.n_train))), workers)

    def step(self) -> Point:
        order = self.trainer.shuffled(range(self._job.n_train))
        loss = self.trainer.train_epoch(Examples(self._job, self._read, self._share(order)))
        return {"epoch": self.trainer.epoch, "loss": loss} | self._validate()

    def _share(self, positions: Sequence[int]) -> Sequence[int]:
        return positions[self._workers.rank :: self._workers.count]

    def _validate(self) -> Point:
        model = self.trainer.model()
        model.network.to(self._workers.device)
        precisions = []
        for arrays in self._read(self._share(range(self._job.n_train, len(self._job.videos)))):
            scores = model.score(arrays.get("visual"), arrays.get("audio")).scores
            if (metrics := ranking_metrics(scores, arrays["ratings"])) is not None:
                precisions.append(metrics[0])
        total, count = self._workers.total(torch.tensor([np.sum(precisions), len(precisions)])).tolist()
        return {"validation_map": total / count} if count else {}
