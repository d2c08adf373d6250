"""How well copies are found, and how loud exported clips are by ffmpeg's meter."""

import csv
import re
import shutil
import subprocess
from collections import defaultdict
from pathlib import Path

from benchmarks.measuring import SIZZLE
from benchmarks.media_sets import ROOT, fresh_folder, made_once, real_videos
from benchmarks.parts import run_parts

from sizzle_pipelines import api

SMALLER = ["-vf", "scale=trunc(iw/4)*2:-2", "-preset", "veryfast", "-crf", "32", "-ac", "1", "-b:a", "32k"]
FILM, PIECE_S = "big_buck_bunny.mp4", 15


def _lake_of(folder: Path) -> Path:
    api.run(folder, lake=(lake := ROOT / "out" / f"{folder.name}-lake"), audio_encoder="whisper")
    return lake


def _exported(lake: Path, *options: str) -> list[dict[str, str]]:
    out = fresh_folder("clips")
    subprocess.run([*SIZZLE, "export", "--lake", lake, "--format", "clips", "--out", out, *options], check=True)
    with (out / "clips.csv").open(encoding="utf-8-sig", newline="") as file:
        return [row | {"file": str(out / row["file"])} for row in csv.DictReader(file)]


def copies() -> None:
    """Pieces of one film, all of one length, each with a smaller re-encode: with their sound, and then without."""
    for kind, options in [("sound", []), ("silent", ["-an"])]:
        folder = ROOT / f"copies-{kind}"
        for start_s in range(150, 450, PIECE_S):
            cut = ("-ss", start_s, "-t", PIECE_S, "-i", real_videos() / FILM, "-preset", "veryfast", *options)
            made_once(folder / f"{start_s}.small.mp4", "-i", made_once(folder / f"{start_s}.mp4", *cut), *SMALLER)
        groups = defaultdict(list)
        for video in api.read_table(_lake_of(folder), "videos").to_pylist():
            groups[video["footage_id"]].append(video["name"].partition(".")[0])
        found = sum(len(names) - len(set(names)) for names in groups.values())
        wrong = sum(len(set(names)) - 1 for names in groups.values())
        print(f"{kind}: {found} of {sum(map(len, groups.values())) // 2} re-encodes found, {wrong} wrong matches")


def top_ten() -> None:
    """The test videos, with a copy and a smaller re-encode of the best, as 9:16 clips with captions."""
    folder, best = ROOT / "top-ten", real_videos() / "tears_of_steel_battle.webm"
    if not folder.exists():
        shutil.copytree(real_videos(), folder)
        shutil.copy(real_videos().parent / "speech/lecture.webm", folder)
        shutil.copy(best, folder / f"{best.stem}.copy.webm")
    made_once(folder / f"{best.stem}.small.mp4", "-i", best, *SMALLER)
    rows = _exported(_lake_of(folder), "--aspect", "9:16", "--captions")
    for row in rows:
        meter = ["ffmpeg", "-nostats", "-i", row["file"], "-vn", "-af", "ebur128=peak=true", "-f", "null", "-"]
        readings = re.findall(
            r"^ +(?:I|Peak): +(.+)", subprocess.run(meter, capture_output=True, text=True).stderr, re.M
        )
        print(row["name"], row["start_s"], row["end_s"], *readings, sep="\t")


def main(arguments: list[str]) -> None:
    run_parts("clips", {"copies": copies, "top": top_ten}, arguments)
