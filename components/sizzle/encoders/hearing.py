"""Checking on the user's machine that PANN gives known sounds their own AudioSet tags."""

from dataclasses import dataclass

import numpy as np

from sizzle.encoders.encoder import Network
from sizzle.encoders.weights import WeightsError

SAMPLE_RATE_HZ = 32_000
AMONG_TOP = 5
TAGS = {"speech": 0, "silence": 500, "sine wave": 501}  # By AudioSet's numbering.


@dataclass(frozen=True)
class Hearing:
    tag: str
    rank: int  # Among the 527 tags.
    probability: float

    @property
    def passed(self) -> bool:
        """Silence is reported but never fails: PANN's authors say that it tags silence poorly."""
        return self.rank <= AMONG_TOP or self.tag == "silence"


def hear_known_sounds(network: Network) -> list[Hearing]:
    from sizzle.media.spoken import spoken

    times_s = np.arange(3 * SAMPLE_RATE_HZ) / SAMPLE_RATE_HZ
    tone = 0.5 * np.sin(2 * np.pi * 440 * times_s)
    hearings = []
    for tag, samples in {"silence": 0 * tone, "sine wave": tone, "speech": spoken("winner", SAMPLE_RATE_HZ)}.items():
        tags = network(np.array([samples], np.float32))[1][0]
        own = tags[TAGS[tag]]
        hearings.append(Hearing(tag, len(tags) - int((tags < own).sum()), float(own)))
    return hearings


def check_hearing(network: Network) -> None:
    if missed := [f"{each.tag} has rank {each.rank}" for each in hear_known_sounds(network) if not each.passed]:
        raise WeightsError(
            f"PANN does not hear as it should on this machine: a known sound's tag belongs among its top {AMONG_TOP}, "
            f"but {' and '.join(missed)}. Choose --audio-encoder whisper, and report this as a bug."
        )
