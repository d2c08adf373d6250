"""The residual networks: ResNet-18 on pictures, and ResNet-34 on stacks of them."""

from itertools import pairwise
from pathlib import Path

import torch
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn.utils import fuse_conv_bn_eval

from sizzle.encoders.networks.calibration import RESNET_PICTURES, calibration_pictures
from sizzle.encoders.networks.checkpoint import load_checkpoint
from sizzle.encoders.networks.int8 import round_convolution

IMAGENET_MEAN = torch.tensor([0.485, 0.456, 0.406]) * 255
IMAGENET_STD = torch.tensor([0.229, 0.224, 0.225]) * 255
KINETICS_MEAN = torch.tensor([114.7748, 107.7354, 99.4750])
_LAYERS = {2: (nn.Conv2d, nn.BatchNorm2d, nn.MaxPool2d), 3: (nn.Conv3d, nn.BatchNorm3d, nn.MaxPool3d)}


class _ZeroPadded(nn.Module):
    """The shortcut of type A, which has no weights: every other position, and zeros for the new channels."""

    def forward(self, maps: Tensor) -> Tensor:
        maps = maps[:, :, ::2, ::2, ::2]
        return torch.cat([maps, torch.zeros_like(maps)], dim=1)


class _Block(nn.Module):
    def __init__(self, axes: int, inputs: int, outputs: int) -> None:
        super().__init__()
        conv, norm, _ = _LAYERS[axes]
        self.conv1, self.bn1 = conv(inputs, outputs, 3, outputs // inputs, 1, bias=False), norm(outputs)
        self.conv2, self.bn2 = conv(outputs, outputs, 3, 1, 1, bias=False), norm(outputs)
        self.downsample: nn.Module = nn.Identity()
        if outputs > inputs:
            projection = nn.Sequential(conv(inputs, outputs, 1, 2, bias=False), norm(outputs))
            self.downsample = projection if axes == 2 else _ZeroPadded()

    def forward(self, maps: Tensor) -> Tensor:
        return (self.bn2(self.conv2(self.bn1(self.conv1(maps)).relu())) + self.downsample(maps)).relu()


class _ResNet(nn.Module):
    def __init__(self, stride: tuple[int, ...], depths: tuple[int, ...], mean: Tensor, std: Tensor) -> None:
        super().__init__()
        axes, width = len(stride), 64
        conv, norm, pool = _LAYERS[axes]
        self.mean, self.std = (nn.Buffer(each.view(3, *[1] * axes), persistent=False) for each in (mean, std))
        self.conv1, self.bn1 = conv(3, width, 7, stride, 3, bias=False), norm(width)  # type: ignore[arg-type]
        self.relu, self.maxpool = nn.ReLU(), pool(3, 2, 1)
        for index, depth in enumerate(depths):
            inputs, width = width, 64 << index
            blocks = [_Block(axes, width if block else inputs, width) for block in range(depth)]
            self.add_module(f"layer{index + 1}", nn.Sequential(*blocks))

    def forward(self, pixels: Tensor) -> tuple[Tensor]:
        """(batch, [frames,] height, width, 3) bytes to (batch, 512)."""
        maps = (pixels.permute(0, pixels.ndim - 1, *range(1, pixels.ndim - 1)).float() - self.mean) / self.std
        for layer in self.children():
            maps = layer(maps)
        return (maps.flatten(2).mean(2),)


class ResNet18(_ResNet):
    def __init__(self, path: Path) -> None:
        super().__init__((2, 2), (2, 2, 2, 2), IMAGENET_MEAN, IMAGENET_STD)
        self.load_state_dict({name: tensor for name, tensor in load_file(path).items() if not name.startswith("fc.")})


@torch.no_grad()
def resnet18_in_eight_bits(path: Path) -> ResNet18:
    """Each norm is folded into its convolution, which is then rounded to suit its calibration inputs."""
    network, hooks = ResNet18(path), []
    for parent in list(network.eval().modules()):
        for (name, layer), (next_name, norm) in pairwise(list(parent.named_children())):
            if isinstance(layer, nn.Conv2d) and isinstance(norm, nn.BatchNorm2d):
                parent.add_module(name, fused := fuse_conv_bn_eval(layer, norm))
                parent.add_module(next_name, nn.Identity())
                hooks.append(fused.register_forward_pre_hook(round_convolution))
    network(torch.tensor(calibration_pictures(RESNET_PICTURES)))
    for hook in hooks:
        hook.remove()
    return network


class ResNet3d34(_ResNet):
    def __init__(self, path: Path) -> None:
        super().__init__((1, 2, 2), (3, 4, 6, 3), KINETICS_MEAN, torch.ones(3))
        load_checkpoint(self, path, "state_dict")
