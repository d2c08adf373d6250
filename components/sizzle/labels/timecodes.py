"""From the timecodes that a file gives for one video to seconds of playback."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from sizzle.errors import MediaError
from sizzle.timecode import Timecode


@dataclass(frozen=True)
class Timeline:
    """What the labels' timecodes count from, and how fast."""

    timecode: Timecode
    start_s: float  # The time, since 00:00:00:00, of the video's first frame.
    separator: str = ":"  # What a colon in a label stands for.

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
        timecode, own = Timecode.of({"frame_rate": frame_rate, "start_timecode": None}), None
        with suppress(MediaError):
            own = Timecode.of({"frame_rate": frame_rate, "start_timecode": own_start}) if own_start else None
        if (own and own.drops_frames) or (any(";" in each for each in other_starts) and round(timecode.rate) % 30 == 0):
            timecode = replace(timecode, drops_frames=True)
        counting = cls(timecode, 0)
        separator = ";" if any(";" in label for label in labels) else ":"
        starts = {text: cls(timecode, counting.seconds(text.replace(":", separator))) for text in other_starts}
        if own and own_start:  # A camera's drop-frame labels are often typed with colons.
            own_separator = ";" if own.drops_frames and own.first_frame else ":"
            starts[own_start] = cls(timecode, own.first_frame / own.rate, own_separator)
        fitting = {each.start_s: text for text, each in starts.items() if each._holds(labels, duration_s)}
        if len(fitting) == 1:
            return starts[next(iter(fitting.values()))]
        if fitting:
            raise ValueError(
                f"the video may start at {' or '.join(fitting.values())}. Say which, with --start-timecode"
            )
        raise ValueError(
            f"{min(labels)} to {max(labels)} does not lie within the video's {duration_s:.2f} s from "
            f"{' or '.join(starts)}. If it starts elsewhere on the timeline, give --start-timecode"
        )

    def _holds(self, labels: Sequence[str], duration_s: float) -> bool:
        return all(0 <= self.seconds(label) <= duration_s for label in labels)

    def seconds(self, label: str) -> float:
        try:
            return self.timecode.seconds(label.replace(":", self.separator)) - self.start_s
        except ValueError:
            rate = f"{self.timecode.rate:.5g} frames a second"
            raise ValueError(f"{label} is no timecode at {rate}. Give the timeline's with --frame-rate") from None
