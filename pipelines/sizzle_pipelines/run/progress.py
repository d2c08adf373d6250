"""Media time done, speed and time left, on standard error."""

import logging
import sys
import time

log = logging.getLogger(__name__)
LOG_EVERY_S = 30.0


def clock(seconds: float) -> str:
    minutes, seconds = divmod(round(seconds), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}"


class Progress:
    """A terminal gets one line that is rewritten, and a log file a line now and then."""

    def __init__(self, videos: int) -> None:
        self._videos, self._videos_known, self._videos_done = videos, 0, 0
        self._known_s = self._done_s = 0.0
        self._started_at = self._shown_at = time.monotonic()

    def expect(self, videos: int, media_s: float) -> None:
        """These have been probed. The others are taken to be like them."""
        self._videos_known += videos
        self._known_s += media_s

    def advance(self, videos: int, media_s: float) -> None:
        self._videos_done += videos
        self._done_s += media_s
        now, is_over = time.monotonic(), self._videos_done >= self._videos
        if sys.stderr.isatty():
            print(f"\x1b[K{self._line(now)}", end="\n" if is_over else "\r", file=sys.stderr, flush=True)
        elif now - self._shown_at > LOG_EVERY_S or (is_over and videos):
            self._shown_at = now
            log.info("%s", self._line(now))

    def _line(self, now: float) -> str:
        total_s = max(self._known_s * self._videos / max(self._videos_known, 1), self._done_s)
        speed = self._done_s / max(now - self._started_at, 1e-3)
        left = f", {clock((total_s - self._done_s) / speed)} left" if speed and self._videos_done < self._videos else ""
        media = f"{clock(self._done_s)} of {clock(total_s)} of media at {speed:.1f}× real time"
        return f"{min(self._videos_done, self._videos)} of {self._videos} videos, {media}{left}"
