"""How a video's SMPTE timecode counts its frames."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import opentimelineio as otio

from sizzle.errors import MediaError

_RATES = (*(whole * 1000 / 1001 for whole in (24, 30, 48, 60)), 24, 25, 30, 48, 50, 60)  # Those that timecode has.
OTHER_RATE = 30
_TIMECODE = re.compile(r"(\d\d:\d\d:\d\d)([:;.])(\d{2,3})")


@dataclass(frozen=True)
class Timecode:
    rate: float
    drops_frames: bool = False
    first_frame: int = 0

    @classmethod
    def of(cls, video: Mapping[str, Any]) -> "Timecode":
        """From a row of `videos`."""
        own_rate = video.get("timecode_rate") or video["frame_rate"] or OTHER_RATE
        rate, multiple = _timecode_rate(own_rate)
        if not (text := video["start_timecode"]):
            return cls(rate)
        try:
            if not (parts := _TIMECODE.fullmatch(text.strip())):
                raise ValueError(text)
            counting = cls(rate, parts[2] != ":" and round(rate) % 30 == 0)
            label = f"{parts[1]}{';' if counting.drops_frames else ':'}{int(int(parts[3]) * multiple):02}"
            return replace(counting, first_frame=round(otio.opentime.from_timecode(label, counting.label_rate).value))
        except ValueError as error:
            raise MediaError(f"Its first timecode, {text!r}, is not one of {own_rate:.5g} frames a second.") from error

    @property
    def label_rate(self) -> float:
        """The rate at which OpenTimelineIO gives this count's labels. It drops frames only, and always, at 29.97."""
        return round(self.rate) * 1000 / 1001 if self.drops_frames else round(self.rate)

    def label(self, frame: int) -> str:
        return otio.opentime.to_timecode(otio.opentime.RationalTime(frame, self.label_rate), self.label_rate)

    def seconds(self, label: str) -> float:
        """Since 00:00:00:00. A semicolon marks dropped frames. ValueError if this rate has no such frame."""
        may_drop = self.drops_frames or (self.rate != round(self.rate) and round(self.rate) % 30 == 0)
        counting = Timecode(self.rate, may_drop and ";" in label)
        *clock, frame = re.split("[:;]", label)
        tidy = ":".join(part.zfill(2) for part in clock) + (";" if counting.drops_frames else ":") + frame
        return otio.opentime.from_timecode(tidy, counting.label_rate).value / self.rate

    def frames(self, start_s: float, end_s: float) -> tuple[int, int]:
        """The first and how many."""
        first = round(start_s * self.rate)
        return self.first_frame + first, max(round(end_s * self.rate) - first, 1)


def standard_rate(rate: float) -> float | None:
    """The rate of timecode that `rate` is, but for rounding."""
    return next((each for each in _RATES if math.isclose(each, rate, rel_tol=2e-4)), None)


def _timecode_rate(own_rate: float) -> tuple[float, float]:
    """The rate to count in, and how many of its frames there are to one of the source's: 1, where timecode allows."""
    for multiple in (1, 2, 1 / 2, 3, 1 / 4):
        nearest = min(_RATES, key=lambda rate: abs(rate - own_rate * multiple))
        if abs(nearest / (own_rate * multiple) - 1) < 0.005:
            return nearest, multiple
    return OTHER_RATE, OTHER_RATE / own_rate
