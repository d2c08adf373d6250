"""Settings of a run: what it takes on, where it runs and when it gives up."""

import re
from datetime import UTC, datetime, timedelta
from typing import Annotated

from pydantic import BeforeValidator, Field, field_validator

from sizzle.options import Options

_UNITS_S = {"s": 1, "m": 60, "min": 60, "h": 3600, "d": 86_400}


def _seconds(value: object) -> object:
    """`90`, `90s`, `15m`, `6h` or `2d` as seconds."""
    if isinstance(value, str) and (match := re.fullmatch(r"\s*(\d+(?:\.\d+)?)\s*([a-z]+)\s*", value.lower())):
        if match[2] not in _UNITS_S:
            raise ValueError("write a length of time as 90s, 15m, 6h or 2d")
        return float(match[1]) * _UNITS_S[match[2]]
    return value


Seconds = Annotated[float, BeforeValidator(_seconds), Field(ge=0)]


class StorageSettings(Options):
    storage_patience: Seconds = Field(90, description="How long an object store may be away before a request fails.")


class ClusterSettings(Options):
    ray_address: str | None = Field(None, description="A Ray cluster to join, or `local` to start Ray always.")
    cpus: int | None = Field(None, ge=1, description="The most CPUs to use. Default: all.")


class SourceSettings(Options):
    include: tuple[str, ...] = Field((), description="Take only files whose name or path matches this pattern.")
    exclude: tuple[str, ...] = Field((), description="Pass over files whose name, path or folder matches this pattern.")
    since: datetime | None = Field(None, description="Run only on files modified since this UTC date, or within 7d.")
    min_age: Seconds = Field(0, description="Defer files modified more recently than this, such as 10m.")
    retry_failed: bool = Field(False, description="Try failed videos again, and mend the lake.")
    redo: bool = Field(False, description="Decode the videos again, and replace their features and words.")
    prune: bool = Field(False, description="Remove the rows of videos whose files are gone.")
    dry_run: bool = Field(False, description="Print what would be done, and change nothing.")

    @field_validator("since", mode="before")
    @classmethod
    def _from_age(cls, value: object) -> object:
        if isinstance(age_s := _seconds(value), float):
            return datetime.now(UTC) - timedelta(seconds=age_s)
        if str(value).strip().isdigit():
            raise ValueError("write a date as 2027-01-31, or an age as 7d")
        return value

    @field_validator("since")
    @classmethod
    def _in_utc(cls, value: datetime | None) -> datetime | None:
        return value and value.replace(tzinfo=value.tzinfo or UTC)


class RunSettings(Options):
    max_runtime: Seconds | None = Field(None, description="Start no new work after this long, such as 6h.")
    max_failed: int = Field(0, ge=0, description="How many videos may fail before the exit code is 3.")
    span_s: float = Field(300, ge=1, le=3600, description="The longest stretch of a video that is one piece of work.")
    publish_every: Seconds = Field(300, description="How often a long run publishes what it has finished.")
    attempts: int = Field(3, ge=1, description="How often a video may crash or hang its worker before it fails.")
    stall_timeout: Seconds = Field(600, gt=0, description="A worker that makes no progress for this long has hung.")
    lease: Seconds = Field(60, ge=1, description="How long an S3 lake stays locked after its writer has died.")


class ScoreSettings(Options):
    model: str | None = Field(None, description="A version, or `label-free`, to score with. Default: the champion.")
    saliency_model: str | None = Field(None, description="The same for audio summaries.")


class ReelSettings(Options):
    reels: bool = Field(False, description="Also write each video's highlights as an MP4 under reels/.")
