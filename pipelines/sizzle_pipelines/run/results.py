"""What workers tell the driver of a video."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Literal

import pyarrow as pa

from sizzle.errors import MediaError, OutageError, SizzleError, StorageError, UnavailableError
from sizzle.lake.schemas import Row

log = logging.getLogger(__name__)
# `bad` is the file's own fault. The others are tried again by the next run.
Cause = Literal["bad", "passing", "outage", "deferred"]


class Setback(Exception):
    """It costs one video and no more. Any other SizzleError, such as one of the lake, stops the run."""

    def __init__(self, cause: Cause, message: str) -> None:
        super().__init__(cause, message)
        self.cause, self.message = cause, message


@contextmanager
def blaming_the_video() -> Iterator[None]:
    """For a block that reads a source and not the lake."""
    try:
        yield
    except MediaError as error:
        raise Setback("bad", str(error)) from error
    except OutageError as error:
        raise Setback("outage", str(error)) from error
    except UnavailableError as error:
        raise Setback("deferred", str(error)) from error
    except FileNotFoundError as error:
        raise Setback("deferred", "The file disappeared before it was read.") from error
    except StorageError as error:
        raise Setback("passing", str(error)) from error


@dataclass
class Result:
    """Only one that is `final` says what became of its video. Others report a span."""

    video_id: str
    final: bool = True
    video: Row | None = None  # Its row of `videos`, less what the driver adds.
    tables: dict[str, pa.Table] = field(default_factory=dict)
    vitals: list[Row] = field(default_factory=list)
    cue_spread: float | None = None
    replaces: Row | None = None  # Its row under the name that it had before.
    setback: Setback | None = None
    fatal: SizzleError | None = None
    decoded_s: float = 0.0
    cpu_s: dict[str, float] = field(default_factory=dict)  # By stage.
    nodes: dict[str, str] = field(default_factory=dict)  # Where each stage ran.

    @contextmanager
    def catching(self) -> Iterator[None]:
        try:
            yield
        except Setback as setback:
            self.setback, self.final = setback, True
        except SizzleError as error:
            self.fatal = error
        except MemoryError:
            self.setback, self.final = Setback("passing", "Its worker ran out of memory."), True
        except Exception as error:
            log.exception("Video %s", self.video_id)
            self.setback, self.final = Setback("passing", f"It could not be processed: {error!r:.300}."), True
