"""SigLIP 2 B/16 (Tschannen et al., 2025): one embedding from the whole of a clip's middle frame."""

from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from sizzle.encoders.encoder import Encoder, Prepared, differ_from_previous
from sizzle.encoders.networks import loader
from sizzle.encoders.text_side import LookUp, TextSide, Tokenize, everyday_descriptions
from sizzle.encoders.weights import Weights
from sizzle.media.sampling import Sampling

if TYPE_CHECKING:
    from torch import nn

    from sizzle.media.windows import Window

SIZE = 224
SAMPLING = Sampling(frames_per_clip=8, size=SIZE, short_side=None, embeds_middle_only=True)
TOKENS, END_TOKEN, PADDING_TOKEN = 64, 1, 0
CALIBRATION_TEXTS = 12
WEIGHTS = Weights(
    "siglip2",
    ("model.safetensors", "tokenizer.model"),
    "612923381c76ec5a9bed335d1c48827e3f2e506ac31b044b63b2031fadee6a0b",
    repo="google/siglip2-base-patch16-224",
    revision="75de2d55ec2d0b4efc50b3e9ad70dba96a7b2fa2",
    advice="Or choose --visual-encoder resnet18.",
)


def _prepare(window: "Window") -> Prepared:
    """A picture that stays on screen for several clips is one item."""
    assert window.pictures
    shown = window.pictures.shown
    # A video's last clip may be short. Its last picture then fills the later samples, and is not its middle.
    middles = window.pictures.distinct[(shown[:, 0] + shown[:, -1] + 1) // 2]
    is_new = differ_from_previous(middles)
    return {"items": middles[is_new], "item_of_clip": is_new.cumsum() - 1}


def _tokenizer(file: Path) -> Tokenize:
    """SentencePiece's own file loads in a tenth of the time that `tokenizer.json` takes."""
    from sentencepiece import SentencePieceProcessor

    pieces = SentencePieceProcessor(str(file))

    def tokenize(text: str) -> list[int]:
        """In lower case and padded, as the network was trained."""
        tokens = [*pieces.encode(text.lower())[: TOKENS - 1], END_TOKEN]
        return tokens + [PADDING_TOKEN] * (TOKENS - len(tokens))

    return tokenize


def _load_text_tower(folder: Path, look_up: LookUp) -> "nn.Module":
    from sizzle.encoders.networks.siglip2 import TextTower

    texts = everyday_descriptions()
    calibration = np.concatenate([look_up(text) for text in texts[:: len(texts) // CALIBRATION_TEXTS]])
    return TextTower(folder / WEIGHTS.files[0]).in_eight_bits(calibration)


ENCODER = Encoder(
    weights=WEIGHTS,
    load=loader("siglip2:PictureTower", WEIGHTS),
    example=lambda: (np.zeros((2, SIZE, SIZE, 3), np.uint8),),
    sampling=lambda _: SAMPLING,
    prepare=_prepare,
    pool=lambda outputs, prepared: {"embedding": outputs[0][prepared["item_of_clip"]]},
    gpu_batch=256,
    tensor_prefixes=("vision_model.",),
    load_int8=loader("siglip2:in_eight_bits", WEIGHTS),
    embed_texts=TextSide(
        weights=WEIGHTS,
        tokenizer_file="tokenizer.model",
        tokenizer=_tokenizer,
        load=_load_text_tower,
        token_dtype=np.float16,
        even_odds=0.04,
        spread=0.015,
        present_at=0.043,
    ),
)
