"""ResNet-18 (He et al., 2016; weights by Wightman et al., 2021): the mean embedding of two frames of a clip."""

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from sizzle.encoders.encoder import Columns, Encoder, Prepared
from sizzle.encoders.networks import loader
from sizzle.encoders.weights import Weights
from sizzle.media.sampling import Sampling

if TYPE_CHECKING:
    from sizzle.media.windows import Window

SAMPLING = Sampling(frames_per_clip=2, size=224, short_side=235, interpolation="BICUBIC")
WEIGHTS = Weights(
    "resnet18",
    ("model.safetensors",),
    "80c49dee3da4822c009c5a7fe591e9223c5a2cfcf95a4067ca4dfb5a7b89c612",
    repo="timm/resnet18.a1_in1k",
    revision="491b427b45c94c7fb0e78b5474cc919aff584bbf",
)


def _calibration_pictures() -> NDArray[np.uint8]:
    from sizzle.encoders.networks.calibration import RESNET_PICTURES, calibration_pictures

    return calibration_pictures(RESNET_PICTURES)


def _prepare(window: "Window") -> Prepared:
    assert window.pictures
    return {"items": window.pictures.distinct, "shown": window.pictures.shown}


def _pool(outputs: list[NDArray], prepared: Prepared) -> Columns:
    return {"embedding": outputs[0][prepared["shown"]].mean(axis=1)}


ENCODER = Encoder(
    weights=WEIGHTS,
    load=loader("resnets:ResNet18", WEIGHTS),
    example=lambda: (np.zeros((2, 224, 224, 3), np.uint8),),
    sampling=lambda _: SAMPLING,
    prepare=_prepare,
    pool=_pool,
    cpu_batch=64,
    gpu_batch=256,
    load_int8=loader("resnets:resnet18_in_eight_bits", WEIGHTS),
    int8_calibration=_calibration_pictures,
)
