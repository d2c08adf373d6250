"""Training the paper's network by gradient descent, on one worker or several."""

import copy
import math
from collections.abc import Iterable, Mapping
from itertools import islice

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from sizzle.errors import SizzleError
from sizzle.gpu import has_bfloat16
from sizzle.highlights.batch import Batch, padded
from sizzle.highlights.examples import Example, Widths
from sizzle.highlights.loss import weighted_cross_entropy
from sizzle.highlights.network import HighlightNetwork
from sizzle.highlights.recipe import Recipe
from sizzle.highlights.workers import Workers


class NetworkTrainer:
    def __init__(self, recipe: Recipe, widths: Widths, workers: Workers) -> None:
        self.recipe, self.widths, self.workers = recipe, widths, workers
        torch.manual_seed(recipe.seed)
        self.network = HighlightNetwork(recipe, widths).to(workers.device)
        self._parameters = [parameter for parameter in self.network.parameters() if parameter.requires_grad]
        self._optimizer = torch.optim.Adam(self._parameters, recipe.learning_rate, fused=True)

    def train_epoch(self, examples: Iterable[Example], epoch: int) -> float:
        """One pass over this worker's `examples`, in their order. Gives the mean loss over every worker's videos."""
        torch.manual_seed(
            int(np.random.SeedSequence([self.recipe.seed, epoch, self.workers.rank]).generate_state(1)[0])
        )
        self.network.train()
        stream = iter(examples)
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
        summed = torch.cat([*(gradient.flatten() for gradient in gradients), tally])
        self.workers.all_reduce(summed)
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
            mixed = has_bfloat16()
        with torch.autocast(device.type, torch.bfloat16, enabled=mixed):
            logits, _ = self.network(batch)
        return weighted_cross_entropy(logits.float(), targets, reviewed, self.recipe.w_p).sum()

    def snapshot(self) -> HighlightNetwork:
        return copy.deepcopy(self.network).cpu()

    def state(self) -> dict[str, NDArray]:
        state = {f"network/{key}": value for key, value in self.network.state_dict().items()}
        for index, moments in self._optimizer.state_dict()["state"].items():
            state |= {f"optimizer/{index}/{key}": value for key, value in moments.items()}
        return {key: value.to("cpu", copy=True).contiguous().numpy() for key, value in state.items()}

    def load_state(self, state: Mapping[str, NDArray]) -> None:
        def part(prefix: str) -> dict[str, Tensor]:
            return {key.removeprefix(prefix): torch.tensor(state[key]) for key in state if key.startswith(prefix)}

        self.network.load_state_dict(part("network/"))
        moments = {index: found for index in range(len(self._parameters)) if (found := part(f"optimizer/{index}/"))}
        self._optimizer.load_state_dict(self._optimizer.state_dict() | {"state": moments})
