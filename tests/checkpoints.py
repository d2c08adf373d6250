"""Checkpoints with seeded weights, in the forms that the authors of Cnn14 and the 3D ResNet publish."""

import importlib.util
import sys
import types

import numpy as np
import torch
from torch import nn


def _seeded(module):
    for layer in module.modules():
        if isinstance(layer, nn.modules.batchnorm._BatchNorm):
            for tensor, low, high in [(layer.weight, 0.8, 1.6), (layer.running_var, 0.5, 1.5), (layer.bias, -0.2, 0.2)]:
                tensor.data.uniform_(low, high)
            layer.running_mean.uniform_(-0.2, 0.2)
    return module.eval()


def authors_cnn14():
    """From `panns-inference`, without importing the package itself, which would start a download."""
    package = types.ModuleType("panns_reference")
    package.__path__ = list(importlib.util.find_spec("panns_inference").submodule_search_locations)
    sys.modules[package.__name__] = package
    torch.manual_seed(0)
    model = _seeded(importlib.import_module("panns_reference.models").Cnn14(32_000, 1024, 320, 64, 50, 14_000, 527))
    model.bn0.running_mean.fill_(-30), model.bn0.running_var.fill_(300)
    return model


def write_cnn14(path):
    model = authors_cnn14()
    sampler = {"indexes_per_class": [np.arange(5), np.arange(3)], "queue": [np.int64(3)], "pointers": np.zeros(4)}
    torch.save(
        {"iteration": 1, "model": model.state_dict(), "sampler": sampler}, path, _use_new_zipfile_serialization=False
    )
    return model


def write_r3d34(path):
    """Returns the tensors."""
    torch.manual_seed(0)
    layers, width = {"conv1": nn.Conv3d(3, 64, 7, bias=False), "bn1": nn.BatchNorm3d(64), "fc": nn.Linear(512, 400)}, 64
    for stage, depth in enumerate((3, 4, 6, 3)):
        for block in range(depth):
            for number in (1, 2):
                layers[f"layer{stage + 1}.{block}.conv{number}"] = nn.Conv3d(width, width := 64 << stage, 3, bias=False)
                layers[f"layer{stage + 1}.{block}.bn{number}"] = nn.BatchNorm3d(width)
    tensors = {
        f"{name}.{part}": tensor
        for name, layer in layers.items()
        for part, tensor in _seeded(layer).state_dict().items()
        if part != "num_batches_tracked"
    }
    state = {f"module.{name}": tensor for name, tensor in tensors.items()}
    torch.save({"arch": "resnet-34", "state_dict": state}, path, _use_new_zipfile_serialization=False)
    return tensors
