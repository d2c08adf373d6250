"""Topics from words alone, on part of UCF101: ten that are its classes, and ten that are in no clip.

With no folders, it measures how much of Big Buck Bunny's label-free highlights is credits. The lakes are kept, so a
second time decodes nothing.
"""

import argparse
import re
from pathlib import Path

import numpy as np
from benchmarks.measuring import SIZZLE, WHISPER, measure
from benchmarks.media_sets import ROOT, data_folder

from sizzle_pipelines import api

CLASSES = {
    "ApplyEyeMakeup": "a woman applying eye makeup",
    "ApplyLipstick": "a woman applying lipstick",
    "Archery": "a person shooting with a bow and arrow",
    "BabyCrawling": "a baby crawling on the floor",
    "BalanceBeam": "a gymnast on a balance beam",
    "BandMarching": "a marching band",
    "BaseballPitch": "a baseball pitcher throwing a pitch",
    "Basketball": "a person practising basketball shots at a hoop",
    "BasketballDunk": "a dunk in a professional basketball game",
    "BenchPress": "a person doing a bench press",
}
ABSENT = (
    "a dog catching a frisbee",
    "a person playing the piano",
    "a surfer riding a wave",
    "someone cooking in a kitchen",
    "a horse race",
    "a soccer goal",
    "a car crash",
    "a person skiing",
    "a tennis serve",
    "fireworks at night",
)
CREDITS_S = (490, 620)
NAME = re.compile(r"v_(?P<kind>[A-Za-z]+)_g(?P<recording>\d+)")


def print_agreement(title: str, names: set[str], found: set[tuple[str, str]]) -> None:
    """Over pairs of a topic and a video."""
    truth = {(match["kind"], name) for name in names if (match := NAME.search(name))}
    found = {pair for pair in found if pair[1] in names}
    right, absent = len(found & truth), sum(topic in ABSENT for topic, _ in found)
    print(
        f"{title}, {len(names)} videos: precision {right / max(len(found), 1):.3f}, recall {right / len(truth):.3f}, "
        f"{absent} finds of absent things"
    )
    for kind in CLASSES:
        own, true = ({name for topic, name in pairs if topic == kind} for pairs in (found, truth))
        print(f"  {kind}: {len(own & true)} of {len(true)}, and {len(own - true)} others")


def print_credits_share(visual_encoder: str) -> None:
    film, lake = data_folder() / "videos/big_buck_bunny.mp4", ROOT / "lakes" / f"bunny-{visual_encoder}"
    measure(*SIZZLE, "run", film, "--lake", lake, "--visual-encoder", visual_encoder, *WHISPER)
    edges_s = api.read_table(lake, "highlights", ["start_s", "end_s"]).to_pandas().to_numpy()
    print(f"Credits hold {np.diff(edges_s.clip(*CREDITS_S)).sum() / np.diff(edges_s).sum():.1%} of the highlights")


def main(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser("python -m benchmarks topics", description=__doc__)
    parser.add_argument("folders", nargs="*", type=Path, help="of UCF101's clips, under their own names")
    parser.add_argument("--visual-encoder", default="siglip2")
    args = parser.parse_args(arguments)
    if not args.folders:
        return print_credits_share(args.visual_encoder)
    lake = ROOT / "lakes" / f"ucf-{args.visual_encoder}"
    for name, prompt in (CLASSES | dict(zip(ABSENT, ABSENT, strict=True))).items():
        api.add_topic(lake, name, [prompt])
    flags = ("--visual-encoder", args.visual_encoder, *WHISPER, "--no-speech")
    measure(*SIZZLE, "run", *args.folders, "--lake", lake, *flags)
    found = {(row["topic"], row["name"]) for row in api.read_table(lake, "topic_highlights").to_pylist()}
    names = api.read_table(lake, "videos")["name"].to_pylist()
    odd = {name for name in names if (match := NAME.search(name)) and int(match["recording"]) % 2}
    print_agreement("Odd recordings, on which settings were chosen", odd, found)
    print_agreement("Even recordings, held out", set(names) - odd, found)
