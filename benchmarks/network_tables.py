"""Tables 1 and 3 to 6 of Badamdorj et al. (2021) as Markdown, with Sizzle's figures beside the printed ones.

python -m benchmarks.network_tables YOUTUBE_LAKE TVSUM_LAKE [--tables 4 5 6] [--train-precision bfloat16]
"""

import argparse
from collections.abc import Iterable
from functools import cache
from statistics import fmean
from typing import Any

from sizzle.highlights.recipe import RecipeSettings
from sizzle.lake.lake import Lake
from sizzle_pipelines.public_sets.benchmark import Benchmark, Trial

# The paper's figures for its full model, in percent.
PRINTED = {
    1: {"dog": 64.5, "gymnastics": 71.9, "parkour": 80.8, "skating": 62.0, "skiing": 73.2, "surfing": 78.3},
    3: {"VT": 83.7, "VU": 57.3, "GA": 78.5, "MS": 86.1, "PK": 80.1}
    | {"PR": 69.2, "FM": 70.0, "BK": 73.0, "BT": 97.4, "DS": 67.5},
}
PRINTED_MEANS = {1: 71.8, 3: 76.3}
ABLATIONS: dict[int, list[tuple[str, dict[str, Any], float]]] = {
    4: [
        ("SA (V)", {"architecture": "visual"}, 70.5),
        ("SA (A)", {"architecture": "audio"}, 67.0),
        ("SA (AV) early", {"architecture": "early"}, 70.3),
        ("SA (AV) late", {"architecture": "late"}, 70.9),
    ],
    5: [("Classic attention", {"attention": "classic"}, 70.5)],
    6: [("No sentinel", {"sentinel": False}, 71.6)],
}


def print_row(cells: Iterable[str | float]) -> None:
    print("|", " | ".join(cell if isinstance(cell, str) else f"{cell:.1f}" for cell in cells), "|", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("youtube", help="A lake made by `sizzle import youtube`.")
    parser.add_argument("tvsum", help="A lake made by `sizzle import tvsum`.")
    parser.add_argument("--tables", type=int, nargs="+", choices=[*PRINTED, *ABLATIONS], default=[*PRINTED, *ABLATIONS])
    parser.add_argument("--seeds", type=int, default=3, help="For Tables 1 and 3. The others have one.")
    parser.add_argument("--train-precision", default="auto")
    parser.add_argument("--epochs", type=int, help="Fewer than the recipes' own, for a quick look.")
    args = parser.parse_args()
    benchmarks = {1: Benchmark(Lake(args.youtube)), 3: Benchmark(Lake(args.tvsum))}

    @cache
    def trial(table: int, recipe: str, seed: int, **changes: Any) -> Trial:
        changes |= {"recipe": recipe, "seed": seed, "epochs": args.epochs}
        if recipe == "paper":
            changes["train_precision"] = args.train_precision
        return benchmarks[table].run_recipe(RecipeSettings(**changes), 1)[seed]

    for table in args.tables:
        print(f"\nTable {table}\n")
        if table in ABLATIONS:
            print("| Model | Printed | Here |\n|---|---|---|")
            for name, changes, printed in [*ABLATIONS[table], ("Full network", {}, PRINTED_MEANS[1])]:
                print_row([name, printed, trial(1, "paper", 0, **changes).mean])
            continue
        print("| Category | Printed | `paper` | `default` | `self-supervised` |\n|---|---|---|---|---|")
        recipes = [
            [trial(table, recipe, seed) for seed in range(args.seeds)]
            for recipe in ("paper", "default", "self-supervised")
        ]
        for name in recipes[0][0].by_category:
            print_row([name, PRINTED[table][name], *(fmean(one.by_category[name] for one in each) for each in recipes)])
        print_row(["Mean", PRINTED_MEANS[table], *(fmean(one.mean for one in each) for each in recipes)])
        print_row(["By seed", "", *(", ".join(f"{one.mean:.1f}" for one in each) for each in recipes)])
        print_row(["Training, CPU-s", "", *(f"{fmean(one.train_cpu_s for one in each):.0f}" for each in recipes)])


if __name__ == "__main__":
    main()
