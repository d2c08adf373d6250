"""Rounding a network's weights for ONNX Runtime's integer products.

Plain rounding costs a transformer too much, since a few channels and tokens are far larger than the rest. So the inputs
of each layer are first evened out, by what a calibration run shows of their sizes.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from sizzle.encoders.networks.transformer import Transformer

LEVELS = 64  # Seven bits for weights, or sums would saturate on processors without VNNI.
UNEVEN_TOKENS = 1.5  # Where the largest token is this many times the usual one, each is scaled on its own.
DAMPING = 0.3  # Added to the covariance's diagonal, as a share of its mean, against overfitting the calibration run.
BLOCK = 64
PATCHES = "patches"  # The name of a layer that takes pixels.
ATTENDING = tuple(f"self_attn.{part}_proj" for part in "qkv")


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(_: Any, inputs: Tensor, weights: Tensor, steps: Tensor, bias: Tensor) -> Tensor:
        return inputs @ weights.float() * steps + bias

    @staticmethod
    def symbolic(graph: Any, inputs: Any, weights: Any, steps: Any, bias: Any) -> Any:
        zero = graph.op("Constant", value_t=torch.tensor(0, dtype=torch.int8))
        product = graph.op("com.microsoft::DynamicQuantizeMatMul", inputs, weights, steps, zero, bias)
        return product.setType(inputs.type().with_sizes([None] * 3))


@dataclass(frozen=True)
class InputStatistics:
    """The inputs of one layer in the calibration run."""

    mean: Tensor  # (channels,)
    deviations: Tensor  # (tokens, channels): from the mean.
    unevenness: float  # The largest token over the median one.


def round_transformer(
    tower: Transformer,
    names: Collection[str],
    blocks: Sequence[str],
    readers: Mapping[str, Sequence[str]],
    run: Callable[[], object],
) -> None:
    """Give the linear layers `names` eight-bit stand-ins. In each of `blocks`, `readers` tells what each norm feeds."""
    seen = _observe(tower, names, run)
    for block in blocks:
        for norm, fed in readers.items():
            _equalise_channels(tower, f"{block}.{norm}", [f"{block}.{name}" for name in fed], seen)
    for name in names:
        _round_layer(tower, name, seen[name], of_pixels=name == PATCHES)


def _observe(tower: Transformer, names: Collection[str], run: Callable[[], object]) -> dict[str, InputStatistics]:
    seen = {}

    def note(name: str, inputs: Tensor) -> Tensor:
        tokens = inputs.flatten(0, -2)
        sizes, mean = tokens.abs().amax(1), tokens.mean(0)
        seen[name] = InputStatistics(mean, tokens - mean, float(sizes.max() / sizes.median()))
        return inputs @ tower.tensor(f"{name}.weight").T + tower.tensor(f"{name}.bias")

    tower.stand_ins = {name: partial(note, name) for name in names}
    with torch.no_grad():
        run()
    tower.stand_ins = {}
    return seen


def _equalise_channels(tower: Transformer, norm: str, readers: Sequence[str], seen: dict[str, InputStatistics]) -> None:
    """Centre and rescale each channel that `norm` gives, and undo that in its readers (as in SmoothQuant)."""
    before = seen[readers[-1]]
    largest = torch.cat([tower.tensor(f"{name}.weight") for name in readers]).abs().amax(0)
    scales = (before.deviations.abs().amax(0).clamp(min=1e-2) / largest.clamp(min=1e-4)).sqrt()
    tower.tensor(f"{norm}.weight").div_(scales)
    tower.tensor(f"{norm}.bias").sub_(before.mean).div_(scales)
    for name in readers:
        tower.tensor(f"{name}.bias").add_(tower.tensor(f"{name}.weight") @ before.mean)
        tower.tensor(f"{name}.weight").mul_(scales)
        seen[name] = InputStatistics((seen[name].mean - before.mean) / scales, seen[name].deviations / scales, 1.0)


def _round_layer(tower: Transformer, name: str, seen: InputStatistics, *, of_pixels: bool) -> None:
    """The bias takes up the mean error. With `of_pixels`, the inputs are rows of RGB pixels."""
    weights = tower.tensor(f"{name}.weight")
    steps = weights.abs().amax(1, keepdim=True).clamp(min=1e-8) / (LEVELS - of_pixels)
    if of_pixels:
        rounded = _rounded_along((weights / steps).unflatten(1, (-1, 3)), 1).flatten(1)
    else:
        rounded = _rounded_for(weights / steps, seen.deviations)
    bias = tower.tensor(f"{name}.bias") + (weights - rounded * steps) @ seen.mean
    matrix, steps, no_bias = rounded.T.contiguous().to(torch.int8), steps[:, 0].clone(), torch.zeros_like(bias)

    def product(inputs: Tensor) -> Tensor:
        return _Product.apply(inputs, matrix, steps, bias)

    def product_by_token(inputs: Tensor) -> Tensor:
        sizes = inputs.amax(-1, keepdim=True).clamp(min=0.5)
        return _Product.apply(inputs * (1 / sizes), matrix, steps, no_bias) * sizes + bias

    tower.stand_ins[name] = product_by_token if seen.unevenness > UNEVEN_TOKENS and not of_pixels else product


def round_convolution(convolution: nn.Conv2d, inputs: tuple[Tensor]) -> None:
    """A hook for a calibration run. It moves the weights onto the grid that ONNX Runtime will give them."""
    weights, bias = convolution.weight, convolution.bias
    assert bias is not None
    exact = weights / (steps := weights.abs().amax((1, 2, 3), keepdim=True).clamp(min=1e-8) / LEVELS)
    rounded = _rounded_along(exact.flatten(2), 2).view_as(weights).clamp(-LEVELS, LEVELS)
    rounded = steps * torch.where(exact.abs() > LEVELS - 0.01, exact.round(), rounded)  # Keeps the scale.
    mean_input = inputs[0].mean(0, keepdim=True)
    bias += functional.conv2d(mean_input, weights - rounded, None, convolution.stride, convolution.padding).mean(
        (0, 2, 3)
    )
    weights.copy_(rounded)


def _rounded_along(values: Tensor, axis: int) -> Tensor:
    """Each error passes to the next value. Neighbouring pixels are alike, so the errors of their weights cancel."""
    sums = values.cumsum(axis).round()
    return sums.diff(dim=axis, prepend=torch.zeros_like(sums.narrow(axis, 0, 1)))


def _rounded_for(weights: Tensor, tokens: Tensor) -> Tensor:
    """Round input by input, and let the inputs still to come make up for each error (GPTQ, Frantar et al., 2023)."""
    sizes = tokens.abs().amax(1, keepdim=True)
    tokens = tokens / sizes.clamp(min=float(sizes.median()))  # Or a few large tokens would dominate.
    covariance = tokens.T @ tokens
    covariance.diagonal().add_(DAMPING * covariance.diagonal().mean())
    factor = torch.linalg.cholesky(covariance)
    shares, exact = (factor / factor.diagonal()).T.contiguous(), weights.T.contiguous()
    rounded, errors = torch.empty_like(exact), torch.empty_like(exact)
    for first in reversed(range(0, len(exact), BLOCK)):
        stop = min(first + BLOCK, len(exact))
        wanted = exact[first:stop] + shares[first:stop, stop:] @ errors[stop:]
        for row in reversed(range(first, stop)):
            best = wanted[row - first].addmv_(errors[row + 1 : stop].T, shares[row, row + 1 : stop])
            rounded[row] = best.round_().clamp_(-LEVELS, LEVELS)
            errors[row] = exact[row] - best
    return rounded.T
