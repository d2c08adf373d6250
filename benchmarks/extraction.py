"""Sizzle's extraction beside the usual ways, in turn on the same cores and files. Arguments name comparisons."""

import sys

from benchmarks.measuring import SIZZLE, fresh_folder, measure, prepare
from benchmarks.media_sets import media_s, media_set

BASELINES = {"A": "loop", "B": "paper", "C": "daft"}
FLAGS = {
    "sizzle": (),
    "resnet18": ("--visual-encoder", "resnet18"),
    "resnet18 keyframes": ("--visual-encoder", "resnet18", "--keyframes-only"),
    "sizzle on one core": (),
}
# The set, and each contender with its audio encoder. Ratios are to the first.
COMPARISONS = {
    "1080p": (
        "1080p",
        dict.fromkeys(["sizzle", "A", "C", "resnet18", "resnet18 keyframes", "sizzle on one core"], "whisper"),
    ),
    "1080p-cnn14": ("1080p", dict.fromkeys(["sizzle", "A", "C", "B"], "panns")),
    **{
        name: (name, dict.fromkeys(["sizzle", "A"], "whisper")) for name in ("360p", "4k-hevc", "200-short", "one-long")
    },
}


def command(contender, audio, source):
    out = fresh_folder("extraction")
    if contender in BASELINES:
        return sys.executable, "-m", "benchmarks.baselines", BASELINES[contender], audio, source, out
    prepare(*(flags := ("--audio-encoder", audio, "--no-speech", *FLAGS[contender]))[:5])
    return *SIZZLE, "extract", source, "--lake", out, *flags


def main(names):
    print("| Comparison | Way | Seconds | × real time | Time over Sizzle's | Peak GB |\n|---|---|---|---|---|---|")
    for name in names or COMPARISONS:
        (media, contenders), first_s = COMPARISONS[name], None
        for contender, audio in contenders.items():
            took = measure(*command(contender, audio, media_set(media)), cores=1 if "one core" in contender else None)
            first_s = first_s or took.wall_s
            speed, ratio = media_s(media) / took.wall_s, took.wall_s / first_s
            cells = f"{took.wall_s:.1f} | {speed:.1f} | {ratio:.2f} | {took.peak_gb:.1f}"
            print(f"| {name} | {contender} | {cells} |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
