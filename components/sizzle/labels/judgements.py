"""Judgements: a yes or a no on one moment, stored as labels that say nothing of the rest of its video."""

from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from sizzle.errors import UsageError
from sizzle.labels.reader import SHORTEST_S
from sizzle.labels.schema import JUDGE, as_judgement, label_table, of_topic
from sizzle.labels.store import add_labels, change_labels, stored_labels
from sizzle.lake.lake import Lake
from sizzle.lake.schemas import Row
from sizzle.timeline import SLIVER_S, clock


@dataclass(frozen=True)
class Judgement:
    content_id: str
    start_s: float
    end_s: float
    is_yes: bool


def judge(lake: Lake, video: Row, start_s: float, end_s: float, is_yes: bool, topic: str | None = None) -> None:
    """It is stored when this returns, in place of any judgement of much the same stretch. `video` is its row."""
    duration_s = video["duration_s"]
    if not 0 <= start_s < end_s <= duration_s + SLIVER_S:
        raise UsageError(
            f"{start_s:g} to {end_s:g} s is no stretch of {video['name']}, which lasts {duration_s:.2f} s."
        )
    end_s = min(end_s, duration_s)
    if round(end_s - start_s, 6) < round(min(SHORTEST_S["reviewed"], duration_s), 6):
        raise UsageError(f"A judged moment must last at least {SHORTEST_S['reviewed']} s.")
    label = {"content_id": video["content_id"], "name": video["name"], "topic": topic}
    rows = as_judgement(label | {"start_s": start_s, "end_s": end_s}, is_yes=is_yes)
    add_labels(lake, label_table(rows), f"judge {'yes' if is_yes else 'no'} at {clock(start_s)}")


def unjudge(lake: Lake, video: Row, start_s: float, end_s: float, topic: str | None = None) -> None:
    """Take back that one judgement, whatever has been labelled since."""
    stretch = (pc.field("start_s") == start_s) & (pc.field("end_s") == min(end_s, video["duration_s"]))
    which = (pc.field("annotator") == JUDGE) & (pc.field("content_id") == video["content_id"]) & stretch
    kept = ~pc.coalesce(which & of_topic(topic), pc.scalar(False))
    change_labels(lake, f"take back the judgement at {clock(start_s)}", lambda labels: labels.filter(kept))


def judgements(lake: Lake, topic: str | None = None) -> list[Judgement]:
    return judgements_among(stored_labels(lake).filter(of_topic(topic)))


def judgements_among(labels: pa.Table) -> list[Judgement]:
    """`labels` are of one topic."""
    rows = labels.filter(pc.field("annotator") == JUDGE).to_pylist()
    kinds = [((row["content_id"], row["start_s"], row["end_s"]), row["kind"]) for row in rows]
    yes = {stretch for stretch, kind in kinds if kind == "highlight"}
    return [Judgement(*stretch, stretch in yes) for stretch, kind in kinds if kind == "reviewed"]
