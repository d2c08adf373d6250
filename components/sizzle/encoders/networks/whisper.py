"""Whisper's encoder, with its log-mel front end."""

from pathlib import Path

import torch
from torch import Tensor
from torch.nn import functional
from transformers.audio_utils import mel_filter_bank

from sizzle.encoders.networks import int8
from sizzle.encoders.networks.calibration import calibration_sound
from sizzle.encoders.networks.transformer import Transformer
from sizzle.timeline import SPEECH_RATE_HZ

WINDOW, HOP, MELS = 400, 160, 80
LAYERS = 4


class WhisperEncoder(Transformer):
    ATTENDS_HEAD_BY_HEAD = True

    def __init__(self, path: Path) -> None:
        super().__init__(path, "model.encoder.")
        fourier = torch.fft.rfft(torch.diag(torch.hann_window(WINDOW, dtype=torch.float64)), dim=0)
        self.register_buffer("fourier", torch.cat([fourier.real, fourier.imag]).float()[:, None])
        mels = mel_filter_bank(WINDOW // 2 + 1, MELS, 0, SPEECH_RATE_HZ / 2, SPEECH_RATE_HZ, "slaney", "slaney").T
        self.register_buffer("mels", torch.tensor(mels).float().repeat(1, 2)[:, :, None])

    def forward(self, samples: Tensor) -> tuple[Tensor]:
        """(windows, 480000) at 16 kHz to (windows, 1500, 384)."""
        with torch.autocast(samples.device.type, enabled=False):
            padded = functional.pad(samples[:, None], (WINDOW // 2, WINDOW // 2), mode="reflect")
            parts = functional.conv1d(padded, self.tensor("fourier"), stride=HOP)[..., :-1]
            levels = functional.conv1d(parts * parts, self.tensor("mels")).clamp(min=1e-10).log10()
            states = (torch.maximum(levels, levels.amax((1, 2), keepdim=True) - 8) + 4) / 4
        for stride in (1, 2):
            weight, bias = (self.tensor(f"model.encoder.conv{stride}.{part}") for part in ("weight", "bias"))
            states = functional.gelu(functional.conv1d(states, weight, bias, stride, padding=1))
        states = states.transpose(1, 2) + self.tensor("model.encoder.embed_positions.weight")
        for index in range(LAYERS):
            layer = f"model.encoder.layers.{index}"
            normed = self.norm(f"{layer}.self_attn_layer_norm", states)
            states = states + self.attention(f"{layer}.self_attn", normed, normed)
            hidden = functional.gelu(self.linear(f"{layer}.fc1", self.norm(f"{layer}.final_layer_norm", states)))
            states = states + self.linear(f"{layer}.fc2", hidden)
        return (self.norm("model.encoder.layer_norm", states),)


def in_eight_bits(path: Path) -> WhisperEncoder:
    encoder = WhisperEncoder(path)
    layers = [f"model.encoder.layers.{index}" for index in range(LAYERS)]
    parts = ["fc1", "fc2", *int8.ATTENDING, "self_attn.out_proj"]
    names = [f"{layer}.{part}" for layer in layers for part in parts]
    for layer in layers:  # The keys have no bias, and rounding needs one.
        no_bias = torch.zeros_like(encoder.tensor(f"{layer}.self_attn.q_proj.bias"))
        encoder.register_buffer(f"{layer}.self_attn.k_proj.bias".replace(".", "/"), no_bias)
    readers = {"self_attn_layer_norm": int8.ATTENDING, "final_layer_norm": ("fc1",)}
    int8.round_transformer(encoder, names, layers, readers, lambda: encoder(torch.tensor(calibration_sound())))
    return encoder
