"""What each speed-up gives up against `--exact`, on videos that none was tuned on."""

import argparse
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from benchmarks.measuring import SIZZLE, WHISPER, measure
from benchmarks.media_sets import ROOT, fresh_folder, made_once, real_videos
from numpy.typing import NDArray

from sizzle.highlights.metrics import rank_correlation

DEFAULT = "siglip2"
WAYS = {name: (name,) for name in (DEFAULT, "xclip", "resnet18")} | {"keyframes": ("resnet18", "--keyframes-only")}
HD = "-vf scale=1920:1080,fps=30 -c:v libx264 -preset veryfast -b:v 5M -g 60"
THIN = "-vf scale=1280:720 -c:v libx264 -preset veryfast -b:v 1M -g 250"  # Decoding errors grow between keyframes.
# Stretches that `media_sets.EXCERPTS` leave out: the source, its start and length in seconds, and its new form.
HELD_OUT = {
    "bunny": ("big_buck_bunny.mp4", 0, 150, "-c copy"),
    "bunny-1080p": ("big_buck_bunny.mp4", 320, 90, HD),
    "bunny-720p-thin": ("big_buck_bunny.mp4", 410, 75, THIN),
    "together": ("wannaworktogether.mp4", 90, 90, "-c copy"),
    "tears-1080p": ("tears_of_steel_battle.webm", 0, 20, HD),
    "tears-720p-thin": ("tears_of_steel_battle.webm", 50, 20, THIN),
}


@dataclass(frozen=True)
class Clips:
    """One video's, in order."""

    visual: NDArray
    audio: NDArray
    scores: NDArray


def held_out() -> list[Path]:
    return [
        made_once(
            ROOT / f"held-out/{name}.mp4", "-ss", start_s, "-t", length_s, "-i", real_videos() / source, *form.split()
        )
        for name, (source, start_s, length_s, form) in HELD_OUT.items()
    ]


def clips_by_video(visual_encoder: str, *flags: str) -> dict[str, Clips]:
    lake = fresh_folder("fidelity")
    measure(
        *SIZZLE, "run", *held_out(), "--lake", lake, *WHISPER, "--no-speech", "--visual-encoder", visual_encoder, *flags
    )
    scores = pd.read_parquet(lake / "clips").sort_values("clip_index").groupby("video_id")["score"]

    def embeddings(kind: str, video_id: str) -> NDArray:
        (path,) = lake.glob(f"features/{kind}/*/{video_id}.parquet")
        return np.stack(pd.read_parquet(path)["embedding"])

    return {
        name: Clips(
            embeddings("visual", video_id), embeddings("audio", video_id), scores.get_group(video_id).to_numpy()
        )
        for name, video_id in pd.read_parquet(lake / "videos")[["name", "video_id"]].to_numpy()
    }


def mean_cosine(ours: NDArray, exact: NDArray) -> float:
    return ((ours * exact).sum(axis=1) / np.linalg.norm(ours, axis=1) / np.linalg.norm(exact, axis=1)).mean()


def main(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser("python -m benchmarks fidelity", description=__doc__)
    parser.add_argument("--way", action="append", choices=WAYS, help="(default: all)")
    ways, exact = parser.parse_args(arguments).way or WAYS, cache(lambda encoder: clips_by_video(encoder, "--exact"))
    print("| Way | Video | Clips | Visual cosine | Audio cosine | Rank correlation | With exact SigLIP 2 |")
    print("|---" * 7 + "|")
    for way in ways:
        encoder, *flags = WAYS[way]
        rows = {}
        for name, ours in sorted(clips_by_video(encoder, *flags).items()):
            theirs = exact(encoder)[name]
            rows[name] = [
                len(ours.scores),
                mean_cosine(ours.visual, theirs.visual),
                mean_cosine(ours.audio, theirs.audio),
                rank_correlation(ours.scores, theirs.scores),
                rank_correlation(ours.scores, exact(DEFAULT)[name].scores),
            ]
        counts, figures = np.array(list(rows.values()))[:, 0], np.array(list(rows.values()))[:, 1:]
        rows["mean by clips"] = [counts.sum(), *np.average(figures, axis=0, weights=counts)]
        for name, (count, *own) in rows.items():
            print(f"| {way} | {name} | {count:.0f} |", *(f"{each:.3f} |" for each in own), flush=True)
