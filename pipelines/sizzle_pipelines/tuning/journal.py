"""A sweep's finished trials, kept in the lake as plain JSON. It is all that resuming needs."""

import json
from dataclasses import asdict, dataclass, field
from typing import Any, Literal

from pydantic import TypeAdapter

from sizzle.errors import StorageError
from sizzle.lake.storage import Store


@dataclass
class Trial:
    origin: str  # `paper`, `default` or `search`.
    settings: dict[str, Any]
    point: dict[str, Any] | None  # As Optuna proposed it.
    status: Literal["complete", "stopped", "failed"] = "failed"  # ASHA stops those that lag.
    scores: list[float] = field(default_factory=list)  # On the validation videos, after each epoch.
    error: str | None = None

    @property
    def score(self) -> float | None:
        return None if self.status == "failed" else self.scores[-1]


@dataclass
class Journal:
    store: Store
    path: str
    mlflow_run_id: str | None = None
    trials: list[Trial] = field(default_factory=list)

    @classmethod
    def open(cls, store: Store, path: str) -> "Journal":
        try:
            held = json.loads(store.read(path))
            return cls(store, path, held["mlflow_run_id"], TypeAdapter(list[Trial]).validate_python(held["trials"]))
        except FileNotFoundError:
            return cls(store, path)
        except (ValueError, KeyError, TypeError):
            raise StorageError(
                f"The sweep's journal {store.uri_of(path)} is damaged. Restore it, or delete it to start again."
            ) from None

    def save(self) -> None:
        held = {"mlflow_run_id": self.mlflow_run_id, "trials": list(map(asdict, self.trials))}
        self.store.write(self.path, json.dumps(held, indent=1).encode())

    def ranked(self) -> list[tuple[int, Trial]]:
        """The trials with their numbers, best first. A stopped trial's score is of an earlier epoch, so they follow."""
        order = {"complete": 0, "stopped": 1, "failed": 2}
        return sorted(enumerate(self.trials, 1), key=lambda one: (order[one[1].status], -(one[1].score or 0)))
