"""What is scheduled, and when."""

import os
import re
from dataclasses import dataclass
from typing import Any

from sizzle.errors import UsageError
from sizzle.lake.lake import Lake
from sizzle_pipelines.settings.groups import Settings
from sizzle_pipelines.settings.layers import open_with_settings

NEVER = "never"
FILE = "sizzle.json"  # In Dagster's home, where the launcher leaves the deployment for Dagster's processes.


@dataclass(frozen=True)
class Deployment:
    sources: list[str]
    lake: str
    config: str | None = None  # A settings file. Each run reads it afresh.
    nightly: str = "0 2 * * *"  # A cron expression, or "never".
    weekly: str = "0 12 * * 0"
    timezone: str = "UTC"
    retries: int = 3
    retry_delay_s: float = 300  # Before the first retry. Later waits are 3, 7, 15... times as long.

    def __post_init__(self) -> None:
        if isinstance(self.sources, str | os.PathLike) or not self.sources:
            raise UsageError("`sources` must be a list of one or more files, folders or s3:// prefixes.")
        if any(re.match(r"\w+://[^/]*[:@]", str(place)) for place in [*self.sources, self.lake]):
            raise UsageError(  # Dagster would store them, and show them in its UI.
                "An address cannot hold credentials. Write s3://BUCKET/PREFIX, and give them in AWS's variables."
            )
        if self.retries < 0 or not self.retry_delay_s >= 0:
            raise UsageError("The number of retries and their delay cannot be negative.")

    def open(self, *, create: bool = False, **flags: Any) -> tuple[Lake, Settings]:
        """`create` is for the step that makes features. To any other, a missing lake is a mistake."""
        lake, settings = open_with_settings(self.lake, flags, self.config, create=create)
        if settings.sources.dry_run:
            raise UsageError("A schedule cannot be a dry run. Remove dry_run, and use `sizzle run --dry-run`.")
        return lake, settings
