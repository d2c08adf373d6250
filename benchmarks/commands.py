"""Every command and the Python API, on a small input and a large one."""

import os
import sys
from functools import partial
from pathlib import Path

from benchmarks.measuring import SIZZLE, WHISPER, measure, prepare
from benchmarks.media_sets import excerpt, fresh_folder, media_set, real_videos
from benchmarks.parts import run_parts

ANALYSE = (
    "import sys; from sizzle_pipelines import api; "
    "api.analyse(sys.argv[1], audio_encoder='whisper').write_summary(sys.argv[2])"
)


def write_inputs(folder: Path, *, large: bool) -> tuple[Path, Path]:
    """A folder of videos, and labels for the short ones."""
    short = sorted(media_set("200-short").iterdir())[: None if large else 8]
    (videos := folder / "videos").mkdir()
    for file in [*short, *(real_videos().iterdir() if large else ())]:
        (videos / file.name).symlink_to(file)
    rows = (f"{file.name},{3 * (number % 3)},{3 * (number % 3) + 3}\n" for number, file in enumerate(short))
    (labels := folder / "labels.csv").write_text("video,start_s,end_s\n" + "".join(rows))
    return videos, labels


def time_commands(*, large: bool) -> None:
    prepare(*WHISPER)
    folder = fresh_folder("commands")
    videos, labels = write_inputs(folder, large=large)
    lake = ("--lake", folder / "lake")
    clips = "export", "--format", "clips", "--aspect", "9:16", "--captions"
    commands = {
        "--help": ("--help",),
        "run": ("run", videos, *lake, *WHISPER),
        "run, nothing new": ("run", videos, *lake),
        "status": ("status", *lake),
        "search": ("search", "a rabbit in a meadow", *lake),
        "topics add": ("topics", "add", "rabbits", "--prompt", "a rabbit", *lake),
        "score, new topic": ("score", *lake),
        "labels suggest": ("labels", "suggest", "--topic", "rabbits", *lake),
        "labels add": ("labels", "add", labels, *lake),
        "train": ("train", *lake),
        "train --task saliency": ("train", "--task", "saliency", *lake),
        "tune --trials 4": ("tune", "--trials", 4, *lake, "--out", folder / "best.toml"),
        "evaluate": ("evaluate", *lake),
        "models list": ("models", "list", *lake),
        "models promote": ("models", "promote", "highlights/1", *lake),
        "score, new model": ("score", *lake),
        "report": ("report", *lake),
        "report, nothing new": ("report", *lake),
        "export reel": ("export", "--format", "reel", *lake, "--out", folder / "exports"),
        "export clips": (*clips, *lake, "--out", folder / "exports"),
        "export otio": ("export", "--format", "otio", *lake, "--out", folder / "exports"),
        "forget": ("forget", "000.mp4", *lake),
        "clean": ("clean", *lake),
    }
    for name, arguments in commands.items():
        os.sync()
        print(f"{name}: {measure(*SIZZLE, *arguments)}", flush=True)
    video = real_videos() / ("big_buck_bunny.mp4" if large else "sintel_trailer.mp4")
    print(f"api.analyse: {measure(sys.executable, '-c', ANALYSE, video, folder / 'summary.mp3')}")


def time_one_file() -> None:
    prepare(*WHISPER)
    for name, file in {"no speech": excerpt("1080p", 0), "narrated": excerpt("1080p", 3)}.items():
        runs = [measure(*SIZZLE, "run", file, "--lake", fresh_folder("one-file"), *WHISPER) for _ in range(3)]
        print(f"30 s of 1080p, {name}, median of three: {sorted(runs, key=lambda run: run.wall_s)[1]}", flush=True)


def main(arguments: list[str]) -> None:
    parts = {"small": partial(time_commands, large=False), "large": partial(time_commands, large=True)}
    run_parts("commands", {"one-file": time_one_file, **parts}, arguments)
