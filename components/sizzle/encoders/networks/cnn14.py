"""Cnn14, with the names that its authors' checkpoint uses."""

from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional

from sizzle.encoders.networks.checkpoint import load_checkpoint

WINDOW, HOP, MELS = 1024, 320, 64
WIDTHS = (1, 64, 128, 256, 512, 1024, 2048)


class _Block(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.conv1, self.bn1 = nn.Conv2d(inputs, outputs, 3, padding=1, bias=False), nn.BatchNorm2d(outputs)
        self.conv2, self.bn2 = nn.Conv2d(outputs, outputs, 3, padding=1, bias=False), nn.BatchNorm2d(outputs)

    def forward(self, maps: Tensor) -> Tensor:
        return self.bn2(self.conv2(self.bn1(self.conv1(maps)).relu())).relu()


class Cnn14(nn.Module):
    def __init__(self, path: Path) -> None:
        super().__init__()
        bins = WINDOW // 2 + 1
        stft = {f"conv_{part}": nn.Conv1d(1, bins, WINDOW, HOP, bias=False) for part in ("real", "imag")}
        self.spectrogram_extractor = nn.ModuleDict({"stft": nn.ModuleDict(stft)})
        self.logmel_extractor = nn.ParameterDict({"melW": torch.empty(bins, MELS)})
        self.bn0 = nn.BatchNorm2d(MELS)
        for number in range(1, len(WIDTHS)):
            self.add_module(f"conv_block{number}", _Block(WIDTHS[number - 1], WIDTHS[number]))
        self.fc1, self.fc_audioset = nn.Linear(2048, 2048), nn.Linear(2048, 527)
        load_checkpoint(self, path, "model")

    def forward(self, samples: Tensor) -> tuple[Tensor, Tensor]:
        """(clips, samples) at 32 kHz to (clips, 2048) embeddings and (clips, 527) tags."""
        with torch.autocast(samples.device.type, enabled=False):
            padded = functional.pad(samples[:, None], (WINDOW // 2, WINDOW // 2), mode="reflect")
            real, imaginary = (part(padded) for part in self.spectrogram_extractor["stft"].children())
            mels = (real**2 + imaginary**2).transpose(1, 2) @ self.logmel_extractor["melW"]
            maps = self.bn0(10 * mels.clamp(min=1e-10).log10()[:, None].transpose(1, 3)).transpose(1, 3)
        for number in range(1, len(WIDTHS)):
            maps = self.get_submodule(f"conv_block{number}")(maps)
            maps = functional.avg_pool2d(maps, 2) if number < len(WIDTHS) - 1 else maps
        steps = maps.mean(3)
        embeddings = self.fc1(steps.amax(2) + steps.mean(2)).relu()
        return embeddings, self.fc_audioset(embeddings).sigmoid()
