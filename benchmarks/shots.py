"""How well shots are found, and what they add to extraction."""

import argparse
import time
from pathlib import Path
from typing import BinaryIO

import numpy as np
import pyarrow as pa
from benchmarks.media_sets import EXCERPTS, media_set, real_videos
from benchmarks.montages import Known, labelled_videos, montages
from threadpoolctl import threadpool_limits

from sizzle.encoders.batching import Encoders
from sizzle.encoders.settings import FeatureSettings, SpeedSettings
from sizzle.extraction import Decoder, encode, join
from sizzle.lake.kinds import Kind, kinds_of
from sizzle.makers import Method
from sizzle.media.container import open_container
from sizzle.media.probe import Media, probe
from sizzle.media.windows import Span
from sizzle.text.settings import SpeechSettings

METHOD = Method(FeatureSettings(audio_encoder="whisper"), SpeedSettings(), SpeechSettings())
TIMED = Span(0, 2)  # The first minute.


def probed(file: BinaryIO) -> Media:
    with open_container(file) as (container, _):
        return probe(container)


def find_shots(path: Path) -> pa.Table:
    with path.open("rb") as file:
        windows = Decoder(METHOD, {"words": Path()}).windows(file, probed(file), Span(), ["shots"], [])
        return join([decoded.features for _, decoded in windows]).tables["shots"]


def cost(paths: list[Path]) -> None:
    """CPU time on one thread. Shots change no other work, so what they add is timed beside the pictures alone."""
    folders = METHOD.prepare()
    decoder, encoders = Decoder(METHOD, folders), Encoders(METHOD.encoders, METHOD.runtime, folders, 1)

    def cpu_s(path: Path, only: list[Kind] | None = None) -> float:
        started_s = time.process_time()
        with path.open("rb") as file:
            media = probed(file)
            others = [kind for kind in kinds_of(has_video=True, has_audio=media.has_audio) if kind != "shots"]
            for _, decoded in decoder.windows(file, media, TIMED, only or others, []):
                encode(encoders, [] if only else [decoded])
        return time.process_time() - started_s

    cpu_s(real_videos() / "friday.mp4")  # Loads the networks.
    totals_s = np.zeros(2)
    for path in paths:
        added_s = np.median([cpu_s(path, ["visual", "shots"]) - cpu_s(path, ["visual"]) for _ in range(3)])
        totals_s += (added_s, rest_s := cpu_s(path))
        print(f"  {path.name}: shots add {added_s:.2f} s to {rest_s:.2f} s, or {added_s / rest_s:.0%}", flush=True)
    print(f"Shots add {totals_s[0] / totals_s[1]:.1%} in all")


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
    parser.add_argument("--cost", action="store_true", help="time them, on the test videos, at 1080p and on a montage")
    args = parser.parse_args(arguments)
    if args.labelled:
        compare("Labelled videos, within two frames", labelled_videos(args.labelled), 2)
    if args.clips:
        compare("Montages, to the frame", montages(args.clips), 0)
    if args.cost:
        paths = [*(real_videos() / name for name in EXCERPTS), media_set("one-30s") / "000.mp4"]
        with threadpool_limits(1):
            cost(paths + [each.path for each in (montages(args.clips)[:1] if args.clips else [])])
