"""Which GPUs are taken. torch is made to answer as it does on each kind of machine."""

import warnings
from types import SimpleNamespace

import pytest
import torch

from sizzle import gpu
from sizzle.encoders import siglip2
from sizzle.encoders.runtime import Runtime
from sizzle.gpu import NoGpuError, working_gpu


@pytest.fixture
def card(monkeypatch):
    """A T4 under a build for CUDA. What is sent to it passes through `on_arrival`."""
    card, to = SimpleNamespace(major=7, on_arrival=lambda tensor: tensor), torch.Tensor.to
    monkeypatch.setattr(torch.version, "cuda", "13.0")
    monkeypatch.setattr(
        torch.Tensor, "to", lambda tensor, at: card.on_arrival(tensor) if at == "cuda" else to(tensor, at)
    )
    answers = {"is_available": True, "current_device": 0, "get_device_name": "Tesla T4", "mem_get_info": (15e9, 16e9)}
    for name, answer in (answers | {"get_device_properties": card, "_check_bf16_tensor_supported": True}).items():
        monkeypatch.setattr(torch.cuda, name, lambda *_, answer=answer: answer)
    return card


@pytest.mark.parametrize(("major", "precision"), [(7, "float32"), (8, "bfloat16")])
def test_bfloat16_is_used_only_where_it_is_not_emulated(card, major, precision):
    card.major = major
    assert torch.cuda.is_bf16_supported()
    assert Runtime("cuda", has_bfloat16=working_gpu().has_bfloat16).precision(siglip2.ENCODER) == precision
    assert Runtime("cuda", exact=True, has_bfloat16=gpu.has_bfloat16()).precision(siglip2.ENCODER) == "float32"


def test_an_amd_card_is_not_taken_although_torch_calls_it_cuda(card, monkeypatch):
    monkeypatch.setattr(torch.version, "cuda", None)
    with pytest.raises(NoGpuError, match="not built for CUDA"):
        working_gpu()


def test_an_old_driver_is_named(card, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: warnings.warn("The driver is too old.", stacklevel=1))
    with pytest.raises(NoGpuError, match=r"^The driver is too old$"):
        working_gpu()


def test_a_card_too_old_for_the_build_is_not_taken(card):
    def no_kernel(_):
        raise torch.AcceleratorError("CUDA error: no kernel image is available\nFor debugging consider ...")

    card.on_arrival = no_kernel
    with pytest.raises(NoGpuError, match=r"\(CUDA error: no kernel image is available\)$"):
        working_gpu()


def test_a_card_that_computes_wrongly_is_not_taken(card):
    card.on_arrival = torch.zeros_like
    with pytest.raises(NoGpuError, match="wrong results on the Tesla T4"):
        working_gpu()
