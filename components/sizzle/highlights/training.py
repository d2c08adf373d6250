"""The one training loop, which `benchmark`, `train` and `tune` all call."""

import copy
import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import TypeVar

import numpy as np
import torch
from torch import Tensor

from sizzle.errors import SizzleError, UsageError
from sizzle.highlights.blend import BlendedNetwork
from sizzle.highlights.examples import Batch, Example, Widths, padded
from sizzle.highlights.loss import ranking_loss, weighted_cross_entropy
from sizzle.highlights.model import HighlightModel
from sizzle.highlights.network import HighlightNetwork
from sizzle.highlights.pseudo_labels import PseudoLabeller
from sizzle.highlights.recipe import Recipe, RecipeSettings
from sizzle.highlights.sample import draw_sample
from sizzle.highlights.workers import ALONE, Workers

T = TypeVar("T")


@dataclass(frozen=True)
class Examples:
    """Examples that `read` gives afresh each time they are iterated, so that they need not fit in memory."""

    read: Callable[[], Iterator[Example]]

    def __iter__(self) -> Iterator[Example]:
        return self.read()


def _changed(examples: Iterable[Example], change: Callable[[Example], Example | None]) -> Examples:
    """Those for which `change` gives None are left out."""
    return Examples(lambda: filter(None, map(change, examples)))


class Trainer:
    """Trains one model, an epoch at a time.

    `examples` is this worker's share of the training videos. It is read a few times here, for statistics, so it must
    be a list or `Examples`. Shares may be uneven or empty; every worker makes the same
    calls. It keeps no more of their features than a bounded sample.
    """

    def __init__(self, settings: RecipeSettings, examples: Iterable[Example], workers: Workers = ALONE) -> None:
        if isinstance(examples, Iterator):
            raise TypeError("The examples are read more than once, which an iterator does not allow.")
        self.workers = workers
        recipe = settings.resolved_recipe()
        usable = _if_labelled if recipe.needs_labels else _unlabelled
        self.recipe, self.widths = _suited_to(recipe, _widths(_changed(examples, usable), workers))
        self._with_targets: Callable[[Example], Example | None] = usable
        if not recipe.needs_labels:
            self._with_targets = pseudo_labeller(examples, workers).labelled
        self.epoch = 0  # How many are finished.
        self.network = self._untrained(_changed(examples, self._with_targets)).to(workers.device)
        self._parameters = [parameter for parameter in self.network.parameters() if parameter.requires_grad]
        self._optimizer = torch.optim.Adam(self._parameters, self.recipe.learning_rate, fused=True)

    def _untrained(self, examples: Iterable[Example]) -> HighlightNetwork | BlendedNetwork:
        if not self.recipe.blended:
            torch.manual_seed(self.recipe.seed)
            return HighlightNetwork(self.recipe, self.widths)
        sample = draw_sample(examples, self.widths, self.workers)
        torch.manual_seed(self.recipe.seed)
        network = BlendedNetwork(self.recipe, self.widths, len(sample.video))
        if self.workers.rank == 0:  # One worker fits for all: a principal component's sign can differ by machine.
            network.fit(sample)
        for buffer in network.buffers():
            buffer.copy_(self.workers.total(buffer))
        return network

    @property
    def done(self) -> bool:
        return self.epoch >= self.recipe.epochs

    def shuffled(self, items: Sequence[T]) -> list[T]:
        """`items` in the coming epoch's order."""
        return [items[i] for i in np.random.default_rng([self.recipe.seed, self.epoch]).permutation(len(items))]

    def train_epoch(self, examples: Iterable[Example]) -> float:
        """One pass over this worker's `examples`, in their order. Gives the mean loss over every worker's videos."""
        torch.manual_seed(
            int(np.random.SeedSequence([self.recipe.seed, self.epoch, self.workers.rank]).generate_state(1)[0])
        )
        self.network.train()
        if self.recipe.blended:
            self._optimizer.param_groups[0]["lr"] = self.recipe.learning_rate * (1 - self.epoch / self.recipe.epochs)
        stream = iter(_changed(examples, self._with_targets))
        share = math.ceil(self.recipe.batch_videos / self.workers.count)
        total_loss, total_videos = 0.0, 0
        while True:
            loss, n_videos = self._gather_gradients(list(islice(stream, share)))
            if not n_videos:
                break
            if not math.isfinite(loss):
                raise SizzleError("The loss is no longer a number. Lower --learning-rate, or check the features.")
            self._optimizer.step()
            total_loss, total_videos = total_loss + loss, total_videos + n_videos
        self.epoch += 1
        return total_loss / total_videos

    def _gather_gradients(self, examples: list[Example]) -> tuple[float, int]:
        """Leave the gradient of the loss summed over every worker's videos. Gives that sum and their number."""
        self._optimizer.zero_grad()
        loss = torch.zeros((), device=self.workers.device)
        if examples:
            loss = self._loss(examples)
            loss.backward()
        if self.workers.all_reduce is None:
            return loss.item(), len(examples)
        gradients = [torch.zeros_like(p) if p.grad is None else p.grad for p in self._parameters]
        tally = loss.new_tensor([loss.item(), len(examples)])
        summed = self.workers.total(torch.cat([*(gradient.flatten() for gradient in gradients), tally]))
        for parameter, gradient in zip(
            self._parameters, summed[:-2].split([p.numel() for p in self._parameters]), strict=True
        ):
            parameter.grad = gradient.view_as(parameter)
        return summed[-2].item(), round(summed[-1].item())

    def _loss(self, examples: list[Example]) -> Tensor:
        device = torch.device(self.workers.device)
        batch = Batch.of(examples, self.widths, device)
        targets = padded([example.targets for example in examples if example.targets is not None], device)
        reviewed = padded([np.ones(e.n_clips) if e.reviewed is None else e.reviewed for e in examples], device)
        mixed = self.recipe.train_precision == "bfloat16"
        if self.recipe.train_precision == "auto" and device.type == "cuda":
            mixed = torch.cuda.is_bf16_supported(including_emulation=False)
        with torch.autocast(device.type, torch.bfloat16, enabled=mixed):
            logits, _ = self.network(batch)
        losses = weighted_cross_entropy(logits.float(), targets, reviewed, self.recipe.w_p)
        if self.recipe.blended:  # Each video counts alike, whatever its length.
            losses = losses / reviewed.sum(1) + ranking_loss(logits.float(), targets, reviewed)
        return losses.sum()

    def model(self) -> HighlightModel:
        """The model as it stands, on the CPU. Further training does not change it."""
        return HighlightModel(copy.deepcopy(self.network).cpu(), self.recipe, self.widths, {})

    def state(self) -> dict[str, Tensor]:
        """A checkpoint, ready for `safetensors.torch.save_file`. It is the same on every worker."""
        state = {f"network/{key}": value for key, value in self.network.state_dict().items()}
        for index, moments in self._optimizer.state_dict()["state"].items():
            state |= {f"optimizer/{index}/{key}": value for key, value in moments.items()}
        state["epoch"] = torch.tensor(self.epoch)
        return {key: value.to("cpu", copy=True).contiguous() for key, value in state.items()}

    def load_state(self, state: Mapping[str, Tensor]) -> None:
        def part(prefix: str) -> dict[str, Tensor]:
            return {key.removeprefix(prefix): value.clone() for key, value in state.items() if key.startswith(prefix)}

        self.network.load_state_dict(part("network/"))
        moments = {index: found for index in range(len(self._parameters)) if (found := part(f"optimizer/{index}/"))}
        self._optimizer.load_state_dict(self._optimizer.state_dict() | {"state": moments})
        self.epoch = int(state["epoch"])


def fit(settings: RecipeSettings, examples: Sequence[Example], workers: Workers = ALONE) -> HighlightModel:
    """Train to the end on examples that fit in memory."""
    trainer = Trainer(settings, examples, workers)
    while not trainer.done:
        trainer.train_epoch(trainer.shuffled(examples))
    return trainer.model()


def pseudo_labeller(examples: Iterable[Example], workers: Workers = ALONE) -> PseudoLabeller:
    """What the self-supervised recipe learns from on these videos."""
    unlabelled = _changed(examples, _unlabelled)
    widths = _widths(unlabelled, workers)
    return PseudoLabeller(draw_sample(unlabelled, widths, workers), widths)


def _if_labelled(example: Example) -> Example | None:
    return example if example.targets is not None and (example.reviewed is None or example.reviewed.any()) else None


def _unlabelled(example: Example) -> Example:
    return replace(example, targets=None, reviewed=None)


def _widths(examples: Iterable[Example], workers: Workers) -> Widths:
    found = torch.zeros(workers.count, 2, dtype=torch.int64)
    for example in examples:
        for modality, features in enumerate((example.visual, example.audio)):
            if features is not None:
                found[workers.rank, modality] = features.shape[1]
    return Widths(*workers.total(found).amax(0).tolist())


def _suited_to(recipe: Recipe, widths: Widths) -> tuple[Recipe, Widths]:
    """Where no training video has sound, or none has pictures, the network has one branch, and takes nothing else."""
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
