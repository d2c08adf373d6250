"""One worker's part in fitting a highlight model: its share of each epoch, and of the validation after it."""

from collections.abc import Iterator, Sequence

import numpy as np

from sizzle.highlights.examples import Examples
from sizzle.highlights.recipe import RecipeSettings
from sizzle.highlights.training import Trainer
from sizzle.highlights.workers import Workers
from sizzle_pipelines.training.feed import Arrays, Feed, Read, example_of
from sizzle_pipelines.training.scorecard import Metrics, ranking_metrics


class Fitting:
    """Every worker shuffles all the videos alike and takes every nth, so batches do not depend on their number."""

    def __init__(self, learning: RecipeSettings, feed: Feed, read: Read, workers: Workers) -> None:
        self._feed, self._read, self._workers = feed, read, workers
        self.trainer = Trainer(learning, Examples(lambda: map(example_of, self._share(range(feed.n_train)))), workers)

    def epochs(self) -> Iterator[Metrics]:
        """Train to the end. Yields `epoch`, `loss` and, if any validation video can be judged, `validation_map`."""
        while not self.trainer.done:
            order = self.trainer.shuffled(range(self._feed.n_train))
            loss = self.trainer.train_epoch(map(example_of, self._share(order)))
            yield {"epoch": self.trainer.epoch, "loss": loss} | self._validate()

    def _share(self, positions: Sequence[int]) -> Iterator[Arrays]:
        return self._read(positions[self._workers.rank :: self._workers.count])

    def _validate(self) -> Metrics:
        model = self.trainer.model()
        if model.network:
            model.network.to(self._workers.device)
        precisions = []
        for arrays in self._share(range(self._feed.n_train, len(self._feed.videos))):
            scores = model.score(example_of(arrays)).scores
            if (metrics := ranking_metrics(scores, arrays["ratings"])) is not None:
                precisions.append(metrics[0])
        precisions = self._workers.joined(precisions)
        return {"validation_map": float(np.mean(precisions))} if precisions else {}
