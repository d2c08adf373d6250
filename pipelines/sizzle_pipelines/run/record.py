"""The record that each run leaves under `runs/`."""

import json
import logging
import platform
import re
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime
from importlib.metadata import version
from typing import Any

from sizzle.lake.storage import Store
from sizzle_pipelines.run.results import Result, Setback

log = logging.getLogger(__name__)
RUNS = "runs"
COUNTS = ("processed", "skipped", "failed", "deferred", "remaining", "partial", "pruned")
MAX_FAILURES_LISTED = 1000
_PACKAGES = ("sizzle", "ray", "av", "onnxruntime", "torch", "pyarrow", "great-expectations")
_CREDENTIALS = re.compile(r"(?<=://)[^/@\s\"]+@")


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
    passed_over: dict[str, int] = field(default_factory=dict)
    decoded_s: float = 0.0
    wall_s: dict[str, float] = field(default_factory=dict)  # By stage, on the driver.
    worker_cpu_s: dict[str, float] = field(default_factory=dict)
    pieces_by_node: dict[str, Counter[str]] = field(default_factory=dict)  # By stage.
    gates: dict[str, bool] = field(default_factory=dict)  # Whether each that ran has always passed.
    failures: list[dict[str, str]] = field(default_factory=list)
    planned: dict[str, list[str]] | None = None  # What a dry run would do, as URIs by action.
    ray_logs: str | None = None
    versions: dict[str, str] = field(
        default_factory=lambda: {name: version(name) for name in _PACKAGES} | {"python": platform.python_version()}
    )

    @contextmanager
    def timing(self, stage: str) -> Iterator[None]:
        started = time.monotonic()
        try:
            yield
        finally:
            self.wall_s[stage] = round(self.wall_s.get(stage, 0) + time.monotonic() - started, 3)

    def note_work(self, result: Result) -> None:
        self.decoded_s += result.decoded_s
        for stage, cpu_s in result.cpu_s.items():
            self.worker_cpu_s[stage] = round(self.worker_cpu_s.get(stage, 0) + cpu_s, 3)
        for stage, node in result.nodes.items():
            self.pieces_by_node.setdefault(stage, Counter())[node] += 1

    def count(self, uri: str, setback: Setback | None, *, is_partial: bool) -> None:
        self.remaining -= 1
        if not setback:
            self.processed += 1
            self.partial += is_partial
            return
        status = "deferred" if setback.cause == "deferred" else "failed"
        setattr(self, status, getattr(self, status) + 1)
        if getattr(self, status) <= MAX_FAILURES_LISTED:  # Of each kind, so that deferrals crowd out no failure.
            self.failures.append({"uri": uri, "status": status, "error": setback.message})
            if status == "failed":
                log.warning("Failed: %s: %s", uri, setback.message)

    def as_json(self) -> dict[str, Any]:
        return json.loads(_CREDENTIALS.sub("", json.dumps(vars(self), default=str)))

    def save(self, store: Store) -> None:
        store.write(f"{RUNS}/{self.run_id}.json", json.dumps(self.as_json(), indent=1).encode())


def recent_runs(store: Store, count: int) -> list[dict[str, Any]]:
    """Newest first."""
    paths = sorted((entry.path for entry in store.list(RUNS) if entry.path.endswith(".json")), reverse=True)
    return [json.loads(store.read(path)) for path in paths[:count]]
