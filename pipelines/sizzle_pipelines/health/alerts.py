"""What `status --check` finds wrong."""

import time
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from sizzle.lake.schemas import Row
from sizzle.timeline import clock
from sizzle_pipelines.health.runs import PastRun
from sizzle_pipelines.health.staleness import Staleness
from sizzle_pipelines.settings.groups import Settings

# By check, the gravest first. Those of other commands keep their meaning: 1 is an unreadable lake, and 2 wrong usage.
EXIT_CODES = {"last_run": 5, "age": 5, "registry": 5, "videos": 3, "exports": 3, "lag": 6}


@dataclass(frozen=True)
class Alert:
    check: str
    message: str

    @property
    def exit_code(self) -> int:
        return EXIT_CODES[self.check]


def find_alerts(
    runs: Iterable[PastRun], failed: list[Row], staleness: Staleness, settings: Settings, max_age_s: float
) -> list[Alert]:
    """The gravest first. `runs` are the newest first, and `failed` the rows of `videos` with that status."""
    live, ended = _latest(runs)
    oldest_s = time.time() - max_age_s
    alerts = [*_of_runs(ended), *_of_age([*live, *ended], oldest_s), *_of_videos(ended, failed, oldest_s, settings)]
    if staleness.error:
        alerts.append(Alert("registry", staleness.error))
    if not any(run.record["command"] == "score" and run.active_s >= oldest_s for run in live):  # It is catching up.
        alerts += _of_lag(staleness)
    return sorted(alerts, key=lambda alert: list(EXIT_CODES).index(alert.check))


def _latest(runs: Iterable[PastRun]) -> tuple[list[PastRun], list[PastRun]]:
    """The run under way, if any; and the last to end, with the last that read sources, which no `score` makes good."""
    live, ended = list[PastRun](), list[PastRun]()
    for run in runs:
        if run.outcome == "running":
            live.append(run)
        elif run.reads_sources:
            return live, [*ended, run]
        elif not ended:
            ended.append(run)
    return live, ended


def _of_runs(ended: list[PastRun]) -> Iterator[Alert]:
    for run in ended:
        if run.outcome == "failed":
            yield Alert("last_run", f"The last {run.name} failed: {run.record['error']}")
        elif run.outcome in ("killed", "interrupted"):
            yield Alert("last_run", f"The last {run.name} was {run.outcome}. Run it again.")
        if count := len(run.record.get("not_exported", ())):
            yield Alert("exports", f"The last {run.name} could not export {count} videos. Its record names them.")


def _of_age(runs: list[PastRun], oldest_s: float) -> Iterator[Alert]:
    if not (last := next((run for run in runs if run.reads_sources), None)):
        yield Alert("age", "The lake has no record of a `run` or `extract`.")
    elif last.active_s < oldest_s:
        age = clock(time.time() - last.active_s)
        state = f"has published nothing for {age}" if last.outcome == "running" else f"ended {age} ago"
        yield Alert("age", f"The last {last.name} {state}, which is longer than --max-age.")


def _of_videos(ended: list[PastRun], failed: list[Row], oldest_s: float, settings: Settings) -> Iterator[Alert]:
    """`max_failed` is a limit for each run. A bad file is not tried again, so it counts only while its failure is new.

    A video that fails but keeps its earlier rows is not among `failed`, so the last runs' own counts are taken too.
    """
    retried = sum(bool(video["retry"]) for video in failed)
    bad_by_run = Counter(
        video["run_id"] for video in failed if not video["retry"] and video["processed_at"].timestamp() >= oldest_s
    )
    count = max([retried + max(bad_by_run.values(), default=0), *(run.record["failed"] for run in ended)])
    allowed = settings.run.max_failed
    if ended and "max_failed" not in settings.origins:
        allowed = ended[-1].record["settings"]["max_failed"]
    if count > allowed:
        yield Alert("videos", f"{count} videos are failing, and --max-failed allows {allowed}.")


def _of_lag(staleness: Staleness) -> Iterator[Alert]:
    for family, count in staleness.behind.items():
        if count:
            champion = staleness.champions[family]
            yield Alert("lag", f"{count} videos are not scored by {champion} for {family}. Run `sizzle score`.")
