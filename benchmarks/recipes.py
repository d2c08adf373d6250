"""The recipes, and the default one's parts, by repeated two-fold cross-validation over all of YouTube Highlights.

Each scorer's held-out scores are kept under the benchmarks' folder. Delete a scorer's files after changing it.
"""

import argparse

import numpy as np
from benchmarks.highlights import imported_lake
from benchmarks.media_sets import ROOT

from sizzle.highlights.pseudo_labels import stand_in_prior
from sizzle.highlights.recipe import RecipeSettings
from sizzle.labels.videos import lake_labels
from sizzle.lake.lake import Lake
from sizzle_pipelines.public_sets.benchmark import Benchmark, recipe_learner, ridge_learner

RECIPES = {
    "default": {},
    "paper": {"recipe": "paper", "train_precision": "bfloat16"},
    "no sound": {"architecture": "visual"},
    "a network": {"network_share": 0.2},
    "self-supervised": {"recipe": "self-supervised"},
}
OTHERS = {"ridge": ridge_learner, "stand-in prior": lambda _: stand_in_prior}
RESAMPLES = 10_000


def held_out_scores(benchmark: Benchmark, categories: list[list[str]], scorer: str, repeat: int) -> dict:
    if not (file := ROOT / "recipes" / f"{scorer}-{repeat}.npz").exists():
        settings = RecipeSettings(seed=repeat, **RECIPES.get(scorer, {}))
        recipe, folds = settings.resolved_recipe(), []
        for pool in [[names] for names in categories] if recipe.per_category else [categories]:
            orders = [np.array(names)[np.random.default_rng(repeat).permutation(len(names))] for names in pool]
            halves = [sorted(str(name) for order in orders for name in order[half::2]) for half in (0, 1)]
            folds += [tuple(halves), tuple(halves[::-1])]
        result = benchmark.run(OTHERS.get(scorer) or recipe_learner(settings), folds, labelled=recipe.needs_labels)
        print(f"{scorer}, repeat {repeat}: {result.train_cpu_s:.0f} CPU-s", flush=True)
        file.parent.mkdir(parents=True, exist_ok=True)
        np.savez(file, **result.scores)
    return dict(np.load(file))


def main(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser("python -m benchmarks recipes", description=__doc__)
    parser.add_argument("scorers", nargs="*", help=f"of {', '.join(RECIPES | OTHERS)} (default: all)")
    parser.add_argument("--repeats", type=int, default=3)
    args = parser.parse_args(arguments)
    benchmark = Benchmark(lake := Lake(imported_lake()))
    videos = {video.row["name"]: video for video in lake_labels(lake).videos}
    kinds = sorted({video.category for video in videos.values()})
    categories = [sorted(name for name in videos if videos[name].category == kind) for kind in kinds]
    measured = {}
    for scorer in dict.fromkeys(["default", *(args.scorers or RECIPES | OTHERS)]):
        repeats = [held_out_scores(benchmark, categories, scorer, repeat) for repeat in range(args.repeats)]
        measured[scorer] = {name: np.mean([benchmark.measure(name, each[name]) for each in repeats]) for name in videos}
    subsets = {"All videos": ("train", "test"), "The videos on which nothing was chosen": ("test",)}
    for title, splits in subsets.items():
        print(f"{title}: mAP, and the default's lead with a 95% bootstrap interval over each category's videos")
        chosen = [[name for name in names if videos[name].split in splits] for names in categories]
        for scorer, values in measured.items():
            generator = np.random.default_rng(0)
            leads = [[measured["default"][name] - values[name] for name in names] for names in chosen]
            draws = np.mean([generator.choice(each, (RESAMPLES, len(each))).mean(axis=1) for each in leads], axis=0)
            mean = np.mean([np.mean([values[name] for name in names]) for names in chosen])
            lead, (low, high) = np.mean(list(map(np.mean, leads))), np.quantile(draws, [0.025, 0.975])
            print(f"  {scorer}: {mean:.1f}, {lead:+.1f} ({low:+.1f} to {high:+.1f})")
