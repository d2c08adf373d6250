"""How far a run has come, on standard error: a bar on a terminal, and a line now and then in a log file."""

import logging
import sys
import time
from collections.abc import Iterable, Iterator

from sizzle.timeline import clock
from sizzle_pipelines.run.state import Event, Expected, Finished, Setback, WindowDone

log = logging.getLogger(__name__)
LOG_EVERY_S = 30.0


def with_progress(events: Iterable[Event], videos: int) -> Iterator[Event]:
    from rich.console import Console
    from rich.progress import Progress

    videos_done, videos_probed, probed_s, done_s = 0, 0, 0.0, 0.0
    started_at = logged_at = time.monotonic()
    with Progress(console=Console(stderr=True), disable=not sys.stderr.isatty(), redirect_stdout=False) as bar:
        task = bar.add_task("Starting", total=None)
        for event in events:
            if isinstance(event, Expected):
                videos_probed, probed_s = videos_probed + event.videos, probed_s + event.media_s
            done_s += event.length_s if isinstance(event, WindowDone) else 0
            videos_done += (is_outcome := isinstance(event, Finished | Setback))
            line, now = f"{videos_done} of {videos} videos", time.monotonic()
            total_s = max(probed_s * videos / max(videos_probed, 1), done_s)  # The others are taken to be like these.
            if done_s:
                line += (
                    f", {clock(done_s)} of {clock(total_s)} of media at {done_s / (now - started_at):.1f}× real time"
                )
            is_by_media = bool(total_s) and videos_done < videos
            bar.update(
                task, description=line, completed=done_s / total_s if is_by_media else videos_done / videos, total=1
            )
            if bar.disable and (now - logged_at > LOG_EVERY_S or (is_outcome and videos_done == videos)):
                logged_at = now
                log.info("%s", line)
            yield event
