"""Search: by picture on MSR-VTT, by speech on the test videos, and its speed on a large made-up lake.

MSRVTT_FOLDER names a folder that holds `MSRVTT_JSFUSION_test.csv` and, at any depth, its 1,000 clips. The lakes are
kept, so a second time decodes nothing.
"""

import csv
import os
import statistics
from pathlib import Path

import numpy as np
from benchmarks import search_scale
from benchmarks.measuring import SIZZLE, WHISPER, measure
from benchmarks.media_sets import ROOT, data_folder, real_videos
from benchmarks.parts import run_parts

from sizzle.lake.lake import Lake
from sizzle.search.vectors import unit
from sizzle_pipelines import api

TUNING_ROWS = 300


def msrvtt_file(pattern: str) -> Path:
    if not (folder := os.environ.get("MSRVTT_FOLDER")):
        raise SystemExit("Set MSRVTT_FOLDER to the folder of MSR-VTT 1k-A.")
    return next(Path(folder).rglob(pattern))


def captions() -> list[dict[str, str]]:
    with msrvtt_file("MSRVTT_JSFUSION_test.csv").open() as file:
        return list(csv.DictReader(file))


def lake_of(name: str, *arguments: object) -> Path:
    measure(*SIZZLE, "run", *arguments, "--lake", lake := ROOT / "lakes" / name, *WHISPER)
    return lake


def msrvtt_lake(*flags: str) -> Path:
    return lake_of("".join(["msrvtt", *flags]), msrvtt_file("video7020.mp4").parent, *flags)


def embeddings_of(location: Path) -> np.ndarray:
    lake = Lake(location)
    videos = lake.usable_videos().sort_by("name").to_pylist()
    return unit(np.concatenate([lake.features.read(video, ["visual"]).visual_embeddings for video in videos]))


def print_recall(lake: Path) -> None:
    found = [(f"{row['video_id']}.mp4", api.search(lake, row["sentence"])["name"].to_pylist()) for row in captions()]
    for rows, some in {"all": found, f"after the first {TUNING_ROWS}": found[TUNING_ROWS:]}.items():
        first, among = np.mean([(name == names[0], name in names) for name, names in some], axis=0)
        print(f"{len(some)} captions ({rows}): first {first:.1%}, among ten moments {among:.1%}", flush=True)


def pictures() -> None:
    print_recall(msrvtt_lake())


def float32() -> None:
    print_recall(exact := msrvtt_lake("--exact"))
    cosines = (embeddings_of(msrvtt_lake()) * embeddings_of(exact)).sum(axis=1)
    print(f"Against float32, {len(cosines)} clips: mean cosine {cosines.mean():.4f}, least {cosines.min():.3f}")


def speech() -> None:
    """The questions are model-labelled. Each has a time within the sentence that answers it."""
    lake = lake_of("talk", real_videos(), data_folder() / "speech/lecture.webm")
    with Path(__file__).with_name("search_questions.csv").open() as file:
        questions = list(csv.DictReader(file))
    for within in (None, "speech"):
        lengths_s = []
        for row in questions:
            moments = api.search(lake, row["question"], 3, within=within).to_pylist()
            lengths_s += (
                answers := [
                    each["end_s"] - each["start_s"]
                    for each in moments
                    if each["name"] == row["video"] and each["start_s"] <= float(row["time_s"]) <= each["end_s"]
                ]
            )
            if not answers:
                print(f"  missed: {row['question']}")
        counted = f"{len(lengths_s)} of {len(questions)} in the top three"
        print(f"In {within or 'both'}: {counted}, in moments of a median {statistics.median(lengths_s):.1f} s")


def million() -> None:
    search_scale.measure_million(embeddings_of(msrvtt_lake()), [row["sentence"] for row in captions()[-100:]])


def ten_million() -> None:
    search_scale.measure_ten_million([row["sentence"] for row in captions()[-20:]])


def main(arguments: list[str]) -> None:
    parts = {"pictures": pictures, "float32": float32, "speech": speech, "million": million, "ten-million": ten_million}
    run_parts("search", parts, arguments)
