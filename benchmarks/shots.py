"""How well shots are found, and what they add to extraction."""

import argparse
from pathlib import Path

import numpy as np
import pyarrow as pa
from benchmarks.montages import Known, labelled_videos, montages

from sizzle.media.container import open_container
from sizzle.media.probe import probe
from sizzle.media.shots.table import join_windows, window_table
from sizzle.media.windows import Span, decode_windows
from sizzle.timeline import Grid


def find_shots(path: Path) -> pa.Table:
    with path.open("rb") as file:
        with open_container(file) as (container, _):
            media = probe(container)
        windows = list(
            decode_windows(
                file, media, Grid(3), Span(), sampling=None, with_sound=False, with_shots=True, effort="fast"
            )
        )
    return join_windows([window_table(each.changes) for each in windows], windows[-1].end_s)


def compare(title: str, videos: list[Known], slack: int) -> None:
    """A change is found if an edge that no other change has claimed lies in it, or within `slack` frames of it."""
    totals = np.zeros(3)
    for video in videos:
        edges = [round(each * video.fps) for each in find_shots(video.path)["start_s"].to_pylist()[1:]]
        spare, missed = list(edges), []
        for first, last in sorted(video.changes, key=lambda change: change[1]):
            if near := [edge for edge in spare if first - slack <= edge <= last + slack]:
                spare.remove(near[0])
            else:
                missed.append((first, last))
        totals += (len(edges) - len(spare), len(edges), len(video.changes))
        print(f"  {video.path.name}: {len(video.changes)} changes; missed {missed}; false {spare}", flush=True)
    right, found, true = totals
    print(f"{title}: F1 {2 * right / (found + true):.3f}, precision {right / found:.3f}, recall {right / true:.3f}")


def main(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser("python -m benchmarks shots", description=__doc__)
    parser.add_argument("--labelled", type=Path, help="the folder of the three labelled videos")
    parser.add_argument("--clips", type=Path, help="UCF101's `train` folder, to cut montages from")
    args = parser.parse_args(arguments)
    if args.labelled:
        compare("Labelled videos, within two frames", labelled_videos(args.labelled), 2)
    if args.clips:
        compare("Montages, to the frame", montages(args.clips), 0)
