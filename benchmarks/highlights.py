"""`sizzle benchmark` on YouTube Highlights, beside Tables 1 and 4 to 6 of Badamdorj et al. (2021)."""

import json
from functools import cache
from pathlib import Path

from benchmarks.measuring import SIZZLE, measure
from benchmarks.media_sets import fresh_folder, youtube_highlights
from benchmarks.parts import run_parts

PAPER = ("--recipe", "paper", "--train-precision", "bfloat16")  # Faster than float32 on the CPU that was measured.
RECIPES = {"paper": PAPER, "default": ("--recipe", "default"), "self-supervised": ("--recipe", "self-supervised")}
# The flags of each model, and the mAP that the paper prints for it.
ABLATIONS = {
    "": 71.8,
    "--architecture visual": 70.5,
    "--architecture audio": 67.0,
    "--architecture early": 70.3,
    "--architecture late": 70.9,
    "--attention classic": 70.5,
    "--no-sentinel": 71.6,
}


@cache
def imported_lake() -> Path:
    measure(*SIZZLE, "import", "youtube", youtube_highlights(), "--lake", lake := fresh_folder("youtube"))
    return lake


def benchmark(*flags: object) -> dict:
    return json.loads(measure(*SIZZLE, "benchmark", "--lake", imported_lake(), "--json", *flags, cores=1).out)


def compare_recipes(*flags: object) -> None:
    for recipe, recipe_flags in RECIPES.items():
        result = benchmark(*recipe_flags, "--baselines", *flags)
        for name, scorer in {recipe: result, **result["baselines"]}.items():
            categories = ", ".join(f"{category} {value:.1f}" for category, value in scorer["categories"].items())
            print(f"{name}: mAP {scorer['mean']:.1f} ({categories}), {scorer['train_cpu_s']:.0f} CPU-s to train")
        print(f"{recipe} by seed:", *(f"{mean:.1f}" for mean in result["seeds"].values()), flush=True)


def ablations() -> None:
    for flags, printed in ABLATIONS.items():
        measured = benchmark(*PAPER, "--seeds", 1, *flags.split())["mean"]
        print(f"{flags or 'The full network'}: mAP {measured:.1f}, printed {printed}", flush=True)


def main(arguments: list[str]) -> None:
    parts = {
        "reported": lambda: compare_recipes("--seeds", 3),
        "ablations": ablations,
    }
    run_parts("highlights", parts, arguments)
