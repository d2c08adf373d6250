"""The one training loop, which `benchmark`, `train` and `tune` all call. Only a network needs torch."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, TypeVar

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from sizzle.errors import UsageError
from sizzle.highlights.correction import Correction
from sizzle.highlights.examples import Example, Examples, Widths
from sizzle.highlights.model import HighlightModel
from sizzle.highlights.pseudo_labels import PseudoLabeller
from sizzle.highlights.recipe import Recipe, RecipeSettings
from sizzle.highlights.sample import draw_sample
from sizzle.highlights.workers import ALONE, Workers

if TYPE_CHECKING:
    from sizzle.highlights.network_training import NetworkTrainer

T = TypeVar("T")


class Trainer:
    """Trains one model, an epoch at a time. A correction is solved at the start, and stays as it is.

    `examples` is this worker's share of the training videos. It is read a few times here, so it must be a list or
    `Examples`. Shares may be uneven or empty; every worker makes the same calls. It keeps no more of their features
    than a bounded sample.
    """

    def __init__(self, settings: RecipeSettings, examples: Iterable[Example], workers: Workers = ALONE) -> None:
        if isinstance(examples, Iterator):
            raise TypeError("The examples are read more than once, which an iterator does not allow.")
        recipe = settings.resolved_recipe()
        usable = _if_labelled if recipe.needs_labels else _unlabelled
        self.recipe, self.widths = _suited_to(recipe, _widths(_changed(examples, usable), workers))
        self._with_targets: Callable[[Example], Example | None] = usable
        if not recipe.needs_labels:
            self._with_targets = pseudo_labeller(examples, workers).labelled
        self.epoch = 0  # How many are finished.
        self._correction, self._correction_loss = None, 0.0
        if recipe.network_share < 1:
            sample = draw_sample(_changed(examples, self._with_targets), self.widths, workers)
            self._correction = Correction.fit(sample, self.recipe)
            errors = expit(self._correction.logits(sample.clips)) - sample.target
            self._correction_loss = float(np.average(errors**2, weights=sample.weight))
        self.network_trainer: NetworkTrainer | None = None
        if recipe.network_share:
            from sizzle.highlights import network_training

            self.network_trainer = network_training.NetworkTrainer(self.recipe, self.widths, workers)

    @property
    def done(self) -> bool:
        return self.epoch >= self.recipe.epochs

    def shuffled(self, items: Sequence[T]) -> list[T]:
        """`items` in the coming epoch's order."""
        return [items[i] for i in np.random.default_rng([self.recipe.seed, self.epoch]).permutation(len(items))]

    def train_epoch(self, examples: Iterable[Example]) -> float:
        """One pass over this worker's `examples`. Gives the network's loss, or else the correction's squared error."""
        loss = self._correction_loss
        if self.network_trainer:
            loss = self.network_trainer.train_epoch(_changed(examples, self._with_targets), self.epoch)
        self.epoch += 1
        return loss

    def model(self) -> HighlightModel:
        """The model as it stands, on the CPU. Further training does not change it."""
        network = self.network_trainer.snapshot() if self.network_trainer else None
        return HighlightModel(self.recipe, self.widths, {}, self._correction, network)

    def state(self) -> dict[str, NDArray]:
        """A checkpoint, ready for `safetensors.numpy.save_file`. It is the same on every worker."""
        return {"epoch": np.array([self.epoch])} | (self.network_trainer.state() if self.network_trainer else {})

    def load_state(self, state: Mapping[str, NDArray]) -> None:
        self.epoch = state["epoch"].item()
        if self.network_trainer:
            self.network_trainer.load_state(state)


def fit(settings: RecipeSettings, examples: Sequence[Example], workers: Workers = ALONE) -> HighlightModel:
    """Train to the end on examples that fit in memory."""
    trainer = Trainer(settings, examples, workers)
    while not trainer.done:
        trainer.train_epoch(trainer.shuffled(examples))
    return trainer.model()


def pseudo_labeller(examples: Iterable[Example], workers: Workers = ALONE) -> PseudoLabeller:
    """What the self-supervised recipe learns from on these videos."""
    unlabelled = _changed(examples, _unlabelled)
    return PseudoLabeller(unlabelled, _widths(unlabelled, workers), workers)


def _changed(examples: Iterable[Example], change: Callable[[Example], Example | None]) -> Examples:
    """Those for which `change` gives None are left out."""
    return Examples(lambda: filter(None, map(change, examples)))


def _if_labelled(example: Example) -> Example | None:
    return example if example.targets is not None and (example.reviewed is None or example.reviewed.any()) else None


def _unlabelled(example: Example) -> Example:
    return replace(example, targets=None, reviewed=None)


def _widths(examples: Iterable[Example], workers: Workers) -> Widths:
    own = {tuple(0 if part is None else part.shape[1] for part in (one.visual, one.audio)) for one in examples}
    return Widths(*np.max([(0, 0), *workers.joined(list(own))], axis=0).tolist())


def _suited_to(recipe: Recipe, widths: Widths) -> tuple[Recipe, Widths]:
    """Where no training video has sound, or none has pictures, the model takes only the other."""
    present = {name: width for name, width in widths._asdict().items() if width}
    if not present and recipe.needs_labels:
        raise UsageError("No training video has labels. Add some, or use --recipe self-supervised.")
    if not present:
        raise UsageError("There are no videos to train on.")
    if recipe.architecture not in Widths._fields and len(present) == 2:
        return recipe, widths
    only = recipe.architecture if recipe.architecture in Widths._fields else next(iter(present))
    if only not in present:
        raise UsageError(f"No training video has {only} features. Choose another --architecture.")
    return recipe.model_copy(update={"architecture": only}), Widths(0, 0)._replace(**{only: present[only]})
