"""The parts of a pre-norm transformer, on tensors that are named as the hub's checkpoints name them."""

from collections.abc import Callable
from pathlib import Path

import torch
from safetensors import safe_open
from torch import Tensor, nn
from torch.nn import functional

HEAD_WIDTH = 64


class Transformer(nn.Module):
    ATTENDS_HEAD_BY_HEAD = False  # For long sequences, where the scores of all heads would take much memory.

    def __init__(self, path: Path, *prefixes: str) -> None:
        """Holds the checkpoint's tensors whose names start with one of `prefixes`."""
        super().__init__()
        self.stand_ins: dict[str, Callable[[Tensor], Tensor]] = {}  # For linear layers, by name.
        with safe_open(path, "pt") as file:
            for name in file.keys():  # noqa: SIM118
                if name.startswith(prefixes):
                    self.register_buffer(name.replace(".", "/"), file.get_tensor(name).float().clone())

    def tensor(self, name: str) -> Tensor:
        return getattr(self, name.replace(".", "/"))

    def linear(self, name: str, states: Tensor) -> Tensor:
        if name in self.stand_ins:
            return self.stand_ins[name](states)
        weight, bias = self.tensor(f"{name}.weight"), getattr(self, f"{name}/bias".replace(".", "/"), None)
        if _is_mixed(states):
            return functional.linear(states, weight, bias)
        return states @ weight.T if bias is None else states @ weight.T + bias

    def norm(self, name: str, states: Tensor) -> Tensor:
        weight = self.tensor(f"{name}.weight")
        return functional.layer_norm(states, [len(weight)], weight, self.tensor(f"{name}.bias"))

    def attention(self, name: str, queries: Tensor, states: Tensor, *, causal: bool = False) -> Tensor:
        """(batch, queries, width) attend to (batch, states, width)."""
        width = len(self.tensor(f"{name}.q_proj.weight"))

        def heads(part: str, source: Tensor) -> Tensor:
            projected = self.linear(f"{name}.{part}_proj", source)
            return projected.reshape(source.shape[0], -1, width // HEAD_WIDTH, HEAD_WIDTH).transpose(1, 2)

        if _is_mixed(states):
            rounded = states.bfloat16()  # Once, and not for each projection.
            parts = heads("q", rounded if queries is states else queries), heads("k", rounded), heads("v", rounded)
            mixed = functional.scaled_dot_product_attention(*parts, is_causal=causal)
        else:
            parts = heads("q", queries), heads("k", states), heads("v", states)
            if self.ATTENDS_HEAD_BY_HEAD:
                each_head = ([part[:, head : head + 1] for part in parts] for head in range(width // HEAD_WIDTH))
                mixed = torch.cat([_attended(*head, causal=causal) for head in each_head], 1)
            else:
                mixed = _attended(*parts, causal=causal)
        return self.linear(f"{name}.out_proj", mixed.transpose(1, 2).reshape(queries.shape[0], -1, width))


def _attended(queries: Tensor, keys: Tensor, values: Tensor, *, causal: bool) -> Tensor:
    scores = queries @ keys.transpose(2, 3) * HEAD_WIDTH**-0.5
    if causal:
        scores = scores + torch.full_like(scores, -torch.inf).triu(1)
    return scores.softmax(-1) @ values


def _is_mixed(states: Tensor) -> bool:
    """In mixed precision, as on a GPU, the fused operations keep results in bfloat16. Graphs take the plain ones."""
    return torch.is_autocast_enabled(states.device.type)
