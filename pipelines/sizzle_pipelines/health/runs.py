"""How the past runs ended, which their records alone cannot always tell."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal

from sizzle.lake.lock import is_held
from sizzle.lake.storage import Entry, Store
from sizzle_pipelines.run.record import read_record, record_files

Outcome = Literal["done", "partly failed", "failed", "interrupted", "killed", "running"]


@dataclass(frozen=True)
class PastRun:
    record: dict[str, Any]
    outcome: Outcome
    active_s: float  # The Unix time when it ended, or else last saved its record, as it does with each batch.

    @property
    def reads_sources(self) -> bool:
        return self.record["command"] != "score"

    @property
    def name(self) -> str:
        return f"`{self.record['command']}` {self.record['run_id']}"


def past_runs(store: Store) -> Iterator[PastRun]:
    """Newest first. Each record is read only when it is asked for."""
    for place, file in enumerate(record_files(store)):
        record, is_alive = read_record(store, file), False
        if record and record["status"] == "running" and place == 0:
            is_alive = is_held(store)
            record = read_record(store, file)  # It may have ended in the meantime.
        if record:
            yield PastRun(record, _outcome(record, is_alive=is_alive), _active_s(record, file))


def _outcome(record: dict[str, Any], *, is_alive: bool) -> Outcome:
    if record["status"] == "running" and not is_alive:
        return "killed"
    return "partly failed" if record["status"] == "done" and record["exit_code"] else record["status"]


def _active_s(record: dict[str, Any], file: Entry) -> float:
    return (datetime.fromisoformat(record["ended_at"]) if record["ended_at"] else file.modified_at).timestamp()
