"""Encoders as a user would write them. They are tiny, so that tests of the pipeline need not wait for a network."""

import json
import os
from dataclasses import replace
from pathlib import Path

import numpy as np

from sizzle.encoders import resnet18
from sizzle.encoders.encoder import Encoder
from sizzle.encoders.text_side import TextSide, everyday_descriptions
from sizzle.media.sampling import Sampling


def _load(_):
    import torch

    class MeanColour(torch.nn.Module):
        def forward(self, clips):
            return (clips.float().mean((1, 2, 3)),)

    return MeanColour()


def _forward(network, clips):
    """Each batch's colours are one line of JSON in the file that RECORDED_BATCHES names, if it names one."""
    [colours] = network(clips)
    if path := os.environ.get("RECORDED_BATCHES"):
        with Path(path).open("a") as file:
            file.write(json.dumps(colours.round().tolist()) + "\n")
    return [colours]


class _ColourNames(TextSide):
    """A text is the mix of the primary colours that it names, or grey if it names none."""

    def __call__(self, texts, *, remember=False):
        named = np.array([[name in text.split() for name in ("red", "green", "blue")] for text in texts], np.float32)
        named[~named.any(axis=1)] = 1
        return named / np.linalg.norm(named, axis=1, keepdims=True)

    def everyday(self):
        return self(["anything"] * len(everyday_descriptions()))

    def prepare(self):
        return None


COLOUR = Encoder(
    weights=replace(resnet18.WEIGHTS, name="colour"),
    load=_load,
    example=lambda: (np.zeros((1, 2, 32, 32, 3), np.uint8),),
    sampling=lambda _: Sampling(frames_per_clip=2, size=32, short_side=32),
    prepare=lambda window: {"items": window.pictures.distinct[window.pictures.shown]},
    forward=_forward,
    pool=lambda outputs, _: {"embedding": outputs[0] + 1},
)
_SCALE = {"even_odds": 0.5, "spread": 0.1, "present_at": 0.4}
PALETTE = replace(
    COLOUR, embed_texts=_ColourNames(weights=None, tokenizer_file="", tokenizer=None, load=None, **_SCALE)
)
LOCAL = replace(COLOUR, weights=replace(COLOUR.weights, name="local", files=("a.pt",), sha256=None, repo=None))
UNPOOLED = replace(COLOUR, version=2, pool=lambda outputs, _: {"embedding": outputs[0][:1]})
MISSPELT = replace(COLOUR, version=3, prepare=lambda window: {"items": window.picture})
ONE_FRAME = replace(COLOUR, version=4, sampling=lambda _: Sampling(1, 32, 32))
IMPOSTOR = replace(COLOUR, weights=resnet18.WEIGHTS)
