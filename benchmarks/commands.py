"""Every command and the Python API, on a small input and a large one. Arguments name the sizes."""

import os
import sys
import tarfile

from benchmarks.measuring import SIZZLE, fresh_folder, measure, prepare
from benchmarks.media_sets import media_set, real_videos

ENCODER = ("--audio-encoder", "whisper")
ANALYSE = "api.analyse(sys.argv[1], audio_encoder='whisper').write_summary(sys.argv[2])"


def inputs(size, folder):
    """A folder of videos, labels for the short ones, one video to analyse, and an unpacked public set."""
    short = sorted(media_set("200-short").iterdir())[: 8 if size == "small" else None]
    (videos := folder / "videos").mkdir()
    for file in [*short, *(real_videos().iterdir() if size == "large" else ())]:
        (videos / file.name).symlink_to(file)
    rows = (f"{file.name},{3 * (number % 3)},{3 * (number % 3) + 3}\n" for number, file in enumerate(short))
    (labels := folder / "labels.csv").write_text("video,start_s,end_s\n" + "".join(rows))
    for archive in (real_videos().parent / "highlights").glob("*.tar*"):
        with tarfile.open(archive) as opened:
            opened.extractall(folder, filter="data")
    one = real_videos() / ("sintel_trailer.mp4" if size == "small" else "big_buck_bunny.mp4")
    return videos, labels, one, "tvsum" if size == "small" else "youtube"


def steps(size):
    folder = fresh_folder("commands")
    videos, labels, one, public = inputs(size, folder)
    lake, imported, out = ("--lake", folder / "lake"), ("--lake", folder / "imported"), ("--out", folder / "out")

    def api(call):
        return sys.executable, "-c", f"import sys; from sizzle_pipelines import api; {call}"

    commands = {
        "--help": ("--help",),
        "run": ("run", videos, *lake, *ENCODER),
        "run, nothing new": ("run", videos, *lake),
        "status": ("status", *lake),
        "labels add": ("labels", "add", labels, *lake),
        "labels list": ("labels", "list", *lake),
        "train": ("train", *lake),
        "train --task saliency": ("train", "--task", "saliency", *lake),
        "tune --trials 4": ("tune", "--trials", 4, *lake, *out),
        "evaluate": ("evaluate", *lake),
        "models list": ("models", "list", *lake),
        "models promote": ("models", "promote", "highlights/1", *lake),
        "score, new model": ("score", *lake),
        "report": ("report", *lake),
        "report, nothing new": ("report", *lake),
        **{
            f"export {each}": ("export", "--format", each, *lake, "--out", folder / each)
            for each in ("reel", "otio", "csv")
        },
        "clean": ("clean", *lake),
        "import": ("import", public, folder, *imported),
        "benchmark --seeds 1": ("benchmark", "--seeds", 1, *imported),
        "weights list": ("weights", "list"),
    }
    yield from ((name, (*SIZZLE, *arguments)) for name, arguments in commands.items())
    yield "api.analyse", (*api(ANALYSE), one, folder / "summary.mp3")
    yield "api.read_table", (*api("api.read_table(sys.argv[1], 'clips')"), lake[1])


def main(sizes):
    prepare(*ENCODER)
    for size in sizes or ("small", "large"):
        for name, command in steps(size):
            os.sync()
            took = measure(*command)
            print(f"| {size} | {name} | {took.wall_s:.1f} s | {took.peak_gb:.1f} GB |", flush=True)
    took = measure(*SIZZLE, "run", media_set("one-30s"), "--lake", fresh_folder("commands"), *ENCODER)
    print(f"| one 30 s video | run | {took.wall_s:.1f} s | {took.peak_gb:.1f} GB |")


if __name__ == "__main__":
    main(sys.argv[1:])
