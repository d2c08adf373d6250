"""From the timecodes that a file gives for one video to seconds of playback."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from sizzle.errors import MediaError
from sizzle.timecode import Timecode


@dataclass(frozen=True)
class Timeline:
    """What the labels' timecodes count from, and how fast."""

    timecode: Timecode
    start_s: float  # The time, since 00:00:00:00, of the video's first frame.

    @classmethod
    def of(
        cls,
        labels: Sequence[str],
        duration_s: float,
        frame_rate: float | None,
        own_start: str | None,
        other_starts: Sequence[str],
    ) -> "Timeline":
        """It starts at the video's own first timecode or at one of the others: the one under which all `labels` fit.

        ValueError says why there is not just one such.
        """
        if not frame_rate:
            raise ValueError("the video has no frame rate to count timecode by. Give the timeline's with --frame-rate")
        timecode = Timecode.of({"frame_rate": frame_rate, "start_timecode": None})
        counting = cls(timecode, 0)
        separator = ";" if any(";" in label for label in labels) else ":"
        starts_s = {text: counting.seconds(text.replace(":", separator)) for text in other_starts}
        if own_start:
            with suppress(MediaError):
                own = Timecode.of({"frame_rate": frame_rate, "start_timecode": own_start})
                starts_s[own_start] = own.first_frame / own.rate
        times_s = list(map(counting.seconds, labels))
        fitting = {
            at_s: text for text, at_s in starts_s.items() if at_s <= min(times_s) <= max(times_s) <= at_s + duration_s
        }
        if len(fitting) == 1:
            return cls(timecode, *fitting)
        if fitting:
            raise ValueError(
                f"the video may start at {' or '.join(fitting.values())}. Say which, with --start-timecode"
            )
        raise ValueError(
            f"{min(labels)} to {max(labels)} does not lie within the video's {duration_s:.2f} s from "
            f"{' or '.join(starts_s)}. If it starts elsewhere on the timeline, give --start-timecode"
        )

    def seconds(self, label: str) -> float:
        try:
            return self.timecode.seconds(label) - self.start_s
        except ValueError:
            rate = f"{self.timecode.rate:.5g} frames a second"
            raise ValueError(f"{label} is no timecode at {rate}. Give the timeline's with --frame-rate") from None
