"""The sets of files that the benchmarks run on, made from the test data and kept in `.bench/`."""

import os
import shutil
import subprocess
import tarfile
from pathlib import Path

ROOT = Path(os.environ.get("BENCH_FOLDER", ".bench")).absolute()
# Where each excerpt starts. Sets repeat these to reach their length; nothing is reused between files or windows.
EXCERPTS = {
    "big_buck_bunny.mp4": 230,
    "tears_of_steel_battle.webm": 20,
    "sintel_trailer.mp4": 10,
    "wannaworktogether.mp4": 30,
}
FORMS = {
    "1080p": (30, "-vf scale=1920:1080,fps=30 -c:v libx264 -preset veryfast -b:v 5M -maxrate 7M -bufsize 10M -g 60"),
    # x264's default preset has P-frames that refer to B-frames, so fewer frames can be left out.
    "1080p-medium": (10, "-vf scale=1920:1080,fps=30 -c:v libx264 -b:v 5M -maxrate 7M -bufsize 10M -g 60"),
    "360p": (30, "-vf scale=640:360,fps=30 -c:v libx264 -preset veryfast -b:v 800k -g 60"),
    "4k": (5, "-vf scale=3840:2160,fps=30 -c:v libx265 -preset ultrafast -b:v 20M -g 60 -x265-params log-level=error"),
}
# Form, number of files, and seconds in each.
SETS = {
    "1080p": ("1080p", 4, 300),
    "1080p-medium": ("1080p-medium", 4, 150),
    "1080p-short": ("1080p", 4, 30),
    "360p": ("360p", 4, 150),
    "4k-hevc": ("4k", 2, 60),
    "200-short": ("360p", 200, 10),
    "one-long": ("360p", 1, 1080),
    "three-hours": ("360p", 1, 10_800),
    "one-30s": ("1080p", 1, 30),
}


def data_folder() -> Path:
    if not (folder := os.environ.get("SIZZLE_TEST_DATA")):
        raise SystemExit("Set SIZZLE_TEST_DATA to the folder of test data.")
    return Path(folder)


def real_videos() -> Path:
    return data_folder() / "videos"


def fresh_folder(name: str) -> Path:
    shutil.rmtree(folder := ROOT / "out" / name, ignore_errors=True)
    folder.mkdir(parents=True)
    return folder


def youtube_highlights() -> Path:
    """The folder that `sizzle import youtube` reads."""
    folder = fresh_folder("youtube-highlights")
    for archive in (data_folder() / "highlights").glob("youtube*.tar*"):
        with tarfile.open(archive) as opened:
            opened.extractall(folder, filter="data")
    return folder


def made_once(target: Path, *arguments: object) -> Path:
    if not target.exists():
        target.parent.mkdir(parents=True, exist_ok=True)
        draft = ROOT / f"draft-{os.getpid()}.mp4"
        subprocess.run(["ffmpeg", "-v", "error", "-y", *map(str, arguments), draft], check=True)
        draft.rename(target)
    return target


def excerpt(form: str, number: int) -> Path:
    (name, start_s), (length_s, options) = list(EXCERPTS.items())[number % len(EXCERPTS)], FORMS[form]
    sound = "-pix_fmt yuv420p -c:a aac -ar 48000 -ac 2"
    target = ROOT / "excerpts" / f"{form}-{Path(name).stem}.mp4"
    return made_once(target, "-ss", start_s, "-t", length_s, "-i", real_videos() / name, *f"{options} {sound}".split())


def media_set(name: str) -> Path:
    form, count, length_s = SETS[name]
    for number in range(count):
        repeated = ("-stream_loop", -1, "-i", excerpt(form, number), "-t", length_s, "-c", "copy")
        made_once(ROOT / name / f"{number:03}.mp4", *repeated, "-metadata", f"title={number}")
    return ROOT / name


def media_s(name: str) -> float:
    return SETS[name][1] * SETS[name][2]
