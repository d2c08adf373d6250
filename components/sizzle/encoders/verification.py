"""Checking on the user's machine that Cnn14 hears what it should."""

from dataclasses import dataclass

import numpy as np
import soxr

from sizzle.demo.sample import spoken
from sizzle.encoders import panns
from sizzle.encoders.encoder import Network
from sizzle.timeline import SAMPLE_RATE_HZ

AMONG_TOP = 5


@dataclass(frozen=True)
class Hearing:
    tag: str
    rank: int  # Among the 527 tags.
    probability: float

    @property
    def passed(self) -> bool:
        return self.rank <= AMONG_TOP


def hear_known_sounds(network: Network) -> list[Hearing]:
    times_s = np.arange(3 * panns.SAMPLE_RATE_HZ) / panns.SAMPLE_RATE_HZ
    sounds = {
        "silence": 0 * times_s,
        "sine wave": 0.5 * np.sin(2 * np.pi * 440 * times_s),
        "speech": soxr.resample(spoken("winner"), SAMPLE_RATE_HZ, panns.SAMPLE_RATE_HZ),
    }
    hearings = []
    for tag, samples in sounds.items():
        tags = network(samples.astype(np.float32)[None])[1][0]
        own = tags[panns.TAGS[tag]]
        hearings.append(Hearing(tag, len(tags) - int((tags < own).sum()), float(own)))
    return hearings
