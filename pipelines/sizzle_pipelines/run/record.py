"""The record that each run leaves under `runs/`."""

import json
import logging
import platform
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from importlib.metadata import version
from typing import Any

from sizzle.lake.costs import Costs
from sizzle.lake.ids import new_run_id
from sizzle.lake.layout import RUNS, is_own
from sizzle.lake.schemas import Row
from sizzle.lake.storage import Entry, Store, without_credentials
from sizzle_pipelines.run.state import Cost, Setback, WindowDone

log = logging.getLogger(__name__)
COUNTS = ("processed", "skipped", "failed", "deferred", "remaining", "partial", "pruned", "moved")
MAX_FAILURES_LISTED = 1000
_PACKAGES = ("sizzle", "ray", "av", "onnxruntime", "torch", "pyarrow", "great-expectations")


@dataclass
class RunRecord:
    run_id: str | None  # None for a dry run.
    command: str
    sources: list[str]
    settings: dict[str, Any]
    models: dict[str, str] = field(default_factory=dict)
    status: str = "running"  # Then `done`, `failed` or `interrupted`. One that was killed stays `running`.
    error: str | None = None
    exit_code: int | None = None
    started_at: datetime = field(default_factory=lambda: datetime.now(UTC))
    ended_at: datetime | None = None
    processed: int = 0
    skipped: int = 0
    failed: int = 0
    deferred: int = 0
    remaining: int = 0
    partial: int = 0
    pruned: int = 0
    moved: int = 0
    passed_over: dict[str, int] = field(default_factory=dict)
    decoded_s: float = 0.0
    wall_s: dict[str, float] = field(default_factory=dict)  # By stage, on the driver.
    worker_cpu_s: dict[str, float] = field(default_factory=dict)
    pieces_by_node: dict[str, Counter[str]] = field(default_factory=dict)  # By stage.
    gates: dict[str, bool] = field(default_factory=dict)  # Whether each that ran has always passed.
    failures: list[dict[str, str]] = field(default_factory=list)
    report: str | None = None  # Its index, if the run wrote it.
    exports: list[str] = field(default_factory=list)  # The files that it exported.
    not_exported: dict[str, str] = field(default_factory=dict)  # The cause, by the video's URI.
    planned: dict[str, list[str]] | None = None  # What a dry run would do, as URIs by action.
    forecast: dict[str, dict[str, Any]] | None = None  # Of a dry run: what it would decode, reuse and score.
    ray_logs: str | None = None
    versions: dict[str, str] = field(
        default_factory=lambda: {name: version(name) for name in _PACKAGES} | {"python": platform.python_version()}
    )
    _costs: Costs = field(default_factory=Costs, repr=False)
    _began_s: float = field(default_factory=time.monotonic, repr=False)

    @contextmanager
    def timing(self, stage: str) -> Iterator[None]:
        started = time.monotonic()
        try:
            yield
        finally:
            self.wall_s[stage] = round(self.wall_s.get(stage, 0) + time.monotonic() - started, 3)

    def is_out_of_time(self) -> bool:
        limit_s = self.settings["max_runtime"]
        return limit_s is not None and time.monotonic() - self._began_s >= limit_s

    def add_work(self, work: Cost | WindowDone) -> None:
        if isinstance(work, WindowDone):
            self.decoded_s += work.length_s
            self._costs.add([work.video_id], decoded_s=work.length_s)
            return
        self._costs.add(work.video_ids, cpu_s=work.cpu_s)
        self.worker_cpu_s[work.stage] = round(self.worker_cpu_s.get(work.stage, 0) + work.cpu_s, 3)
        if work.node:
            self.pieces_by_node.setdefault(work.stage, Counter())[work.node] += 1

    def count(self, video: Row, setback: Setback | None) -> None:
        self.remaining -= 1
        if not setback:
            self.processed += 1
            self.partial += video["status"] == "partial"
            return
        setattr(self, setback.status, count := getattr(self, setback.status) + 1)
        if count <= MAX_FAILURES_LISTED:  # Of each kind, so that deferrals crowd out no failure.
            self.failures.append({"uri": video["uri"], "status": setback.status, "error": setback.message})
            if setback.status == "failed":
                log.warning("Failed: %s: %s", video["uri"], setback.message)

    def as_json(self) -> dict[str, Any]:
        public = {name: value for name, value in vars(self).items() if not name.startswith("_")}
        return json.loads(without_credentials(json.dumps(public, default=str)))

    def save(self, store: Store) -> None:
        assert self.run_id
        self._costs.save(store, self.run_id)
        store.write(f"{RUNS}/{self.run_id}.json", json.dumps(self.as_json(), indent=1).encode())


def record_files(store: Store) -> list[Entry]:
    """Newest first. A run that is dated after now had a wrong clock, and comes last."""
    files = [entry for entry in store.list(RUNS) if is_own(entry.path)]
    now = f"{RUNS}/{new_run_id()}"
    return sorted(files, key=lambda file: (file.path < now, file.path), reverse=True)


def read_record(store: Store, file: Entry) -> dict[str, Any] | None:
    """None, with a warning, if it is damaged."""
    with suppress(ValueError):
        record = json.loads(without_credentials(store.read(file.path).decode()))
        if isinstance(record, dict) and record.keys() >= {"run_id", "command", "status", "exit_code", "ended_at"}:
            return record
    log.warning("The run record %s is damaged. Nothing needs it, so remove it.", store.uri_of(file.path))
    return None
