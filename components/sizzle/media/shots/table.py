"""The stored feature: one row for each shot of a video."""

import math
from collections.abc import Iterable
from dataclasses import asdict
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from sizzle.media.shots.transitions import Transition, distinct
from sizzle.timeline import ACTIVITY_HOP_S

if TYPE_CHECKING:
    from sizzle.media.shots.watcher import Changes

SHOTS_SPACE = "thumbnails-1"  # Change it with anything that changes the shots.
STORED_SHOTS = pa.schema(
    {
        "start_s": pa.float64(),
        "end_s": pa.float64(),
        "clear_from_s": pa.float64(),  # Where the dissolve into it ends,
        "clear_to_s": pa.float64(),  # and where the dissolve out of it starts.
        "motion": pa.list_(pa.float32()),  # For each step of `ACTIVITY_HOP_S` that starts in it.
    }
)


def window_table(changes: "Changes | None") -> pa.Table:
    """One row that holds a window's changes until the video is joined. No row if none were looked for."""
    return pa.Table.from_pylist([asdict(changes)] if changes else [])


def join_windows(tables: Iterable[pa.Table], duration_s: float) -> pa.Table:
    """The shots, which tile the video, from the tables of all its windows in order."""
    windows = [row for table in tables for row in table.to_pylist()]
    if not windows:
        return STORED_SHOTS.empty_table()
    transitions = distinct((Transition(**each) for row in windows for each in row["transitions"]), duration_s)
    edges_s = np.array([0, *(each.edge_s for each in transitions), duration_s])
    motion = np.array([each for row in windows for each in row["motion"]], np.float32)
    motion = motion[: max(math.ceil(duration_s / ACTIVITY_HOP_S), 1)]
    for step in (edges_s[1:-1] / ACTIVITY_HOP_S).astype(int):  # A cut is no motion.
        around = motion[max(step - 2, 0) : step + 4]
        motion[max(step - 1, 0) : step + 3] = around.min(initial=1)
    columns = {
        "start_s": edges_s[:-1],
        "end_s": edges_s[1:],
        "clear_from_s": [0, *(each.end_s for each in transitions)],
        "clear_to_s": [*(each.start_s for each in transitions), duration_s],
        "motion": np.split(motion, np.ceil(edges_s[1:-1] / ACTIVITY_HOP_S).astype(int)),
    }
    return pa.table(columns, STORED_SHOTS)
