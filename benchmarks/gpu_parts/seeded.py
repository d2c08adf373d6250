"""Each encoder's file with seeded weights, and the same network as plain `transformers` runs it."""

from collections.abc import Callable
from itertools import pairwise
from pathlib import Path

import numpy as np
import torch
import transformers
from safetensors.torch import save_file
from torch import nn

from sizzle.encoders.catalog import encoder_named
from sizzle.encoders.networks import cnn14, resnets

Plain = Callable[[np.ndarray], torch.Tensor]  # From a batch of the encoder's items, through upload and download.


def write_weights(name: str, folder: Path, device: str, dtype: torch.dtype, *, narrow: bool) -> Plain | None:
    """`narrow` makes the transformers small. It gives no peer for the networks that `transformers` does not have."""
    torch.manual_seed(0)
    folder.mkdir()
    file = folder / encoder_named(name).weights.files[0]
    if name not in _TRANSFORMERS:
        return _CONVOLUTIONAL[name](file)
    tensors, model, inputs_of = _TRANSFORMERS[name](narrow)
    save_file({key: each.clone() for key, each in tensors.items()}, file)
    model = model.eval().to(device, dtype)

    @torch.inference_mode()
    def plain(items: np.ndarray) -> torch.Tensor:
        outputs = model(inputs_of(items, device).to(dtype))
        return outputs.get("pooler_output", outputs.last_hidden_state).float().cpu()

    return plain


def _pixels(items: np.ndarray, device: str) -> torch.Tensor:
    return torch.from_numpy(items).to(device).flatten(0, -4).permute(0, 3, 1, 2) / 127.5 - 1


def _siglip2(narrow: bool) -> tuple[dict, nn.Module, Callable]:
    sizes = {"hidden_size": 64, "intermediate_size": 64, "num_attention_heads": 1} if narrow else {}
    model = transformers.SiglipVisionModel(transformers.SiglipVisionConfig(**sizes))
    tensors = {f"vision_model.{key.removeprefix('vision_model.')}": each for key, each in model.state_dict().items()}
    return tensors, model, _pixels


def _xclip(narrow: bool) -> tuple[dict, nn.Module, Callable]:
    vision = {"intermediate_size": 64} if narrow else {}
    config = transformers.XCLIPConfig(text_config={"num_hidden_layers": 1}, vision_config=vision)
    model = transformers.XCLIPModel(config)
    return model.state_dict(), model.vision_model, _pixels


def _whisper(narrow: bool) -> tuple[dict, nn.Module, Callable]:
    from transformers.models.whisper.modeling_whisper import WhisperEncoder

    sizes = {"d_model": 64, "encoder_ffn_dim": 64, "encoder_attention_heads": 1} if narrow else {}
    model, extractor = WhisperEncoder(transformers.WhisperConfig(**sizes)), transformers.WhisperFeatureExtractor()

    def mels(items: np.ndarray, device: str) -> torch.Tensor:
        return extractor(items, sampling_rate=16_000, return_tensors="pt", device=device).input_features.to(device)

    return {f"model.encoder.{key}": each for key, each in model.state_dict().items()}, model, mels


def _keeping_scale(module: nn.Module) -> dict[str, torch.Tensor]:
    """With torch's own start, a deep network's output would hardly depend on its input."""
    for layer in module.modules():
        if isinstance(layer, nn.Conv2d | nn.Conv3d | nn.Linear):
            nn.init.kaiming_normal_(layer.weight)
    return module.state_dict()


def _resnet18(file: Path) -> None:
    save_file(_keeping_scale(resnets._ResNet((2, 2), (2, 2, 2, 2), torch.zeros(3), torch.ones(3))), file)


def _r3d34(file: Path) -> None:
    network = resnets._ResNet((1, 2, 2), (3, 4, 6, 3), torch.zeros(3), torch.ones(3))
    torch.save({"state_dict": _keeping_scale(network)}, file)


def _panns(file: Path) -> None:
    layers = {f"conv_block{number}": cnn14._Block(*widths) for number, widths in enumerate(pairwise(cnn14.WIDTHS), 1)}
    layers |= {"bn0": nn.BatchNorm2d(cnn14.MELS), "fc1": nn.Linear(2048, 2048), "fc_audioset": nn.Linear(2048, 527)}
    layers["bn0"].running_var.fill_(300)
    fourier = torch.fft.rfft(torch.diag(torch.hann_window(cnn14.WINDOW)), dim=0)[:, None]
    front_end = {
        "spectrogram_extractor.stft.conv_real.weight": fourier.real.clone(),
        "spectrogram_extractor.stft.conv_imag.weight": fourier.imag.clone(),
        "logmel_extractor.melW": torch.eye(cnn14.MELS).repeat_interleave(9, dim=0)[: len(fourier)],
    }
    torch.save({"model": _keeping_scale(nn.ModuleDict(layers)) | front_end}, file)


_TRANSFORMERS = {"siglip2": _siglip2, "xclip": _xclip, "whisper": _whisper}
_CONVOLUTIONAL = {"resnet18": _resnet18, "r3d34": _r3d34, "panns": _panns}
