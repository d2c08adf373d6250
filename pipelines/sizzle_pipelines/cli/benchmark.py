"""`sizzle benchmark`: a recipe under the published protocol of an imported set."""

import argparse
import statistics
from collections.abc import Collection
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sizzle.errors import UsageError
from sizzle.highlights.recipe import RecipeSettings
from sizzle_pipelines.cli.command import Commands, Outcome, add_command, columns, open_lake
from sizzle_pipelines.settings.unused import warn_of_unused_in_training

if TYPE_CHECKING:
    from sizzle_pipelines.public_sets.benchmark import Trial


def register(commands: Commands) -> None:
    parser = add_command(
        commands,
        "benchmark",
        _benchmark,
        summary="Train and score a recipe on an imported set, with the protocol and metric of the published tables.",
        example="sizzle benchmark --lake youtube-lake --recipe paper --seeds 3",
        options=[RecipeSettings],
    )
    parser.add_argument("--seeds", type=int, default=3, metavar="N", help="How many, from --seed up. Default: 3.")
    parser.add_argument("--predictions", type=Path, metavar="FILE", help="Write each clip's score here, as Parquet.")
    parser.add_argument("--baselines", action="store_true", help="Also run the simple scorers that it has to beat.")
    parser.add_argument(
        "--training-only",
        action="store_true",
        help="Cross-validate on YouTube's training videos, to compare settings without the reported videos.",
    )


def _benchmark(args: argparse.Namespace) -> Outcome:
    if args.seeds < 1:
        raise UsageError(f"--seeds must be at least 1, not {args.seeds}.")
    out = args.predictions and args.predictions.expanduser()
    if out and (out.is_dir() or not out.parent.is_dir()):
        raise UsageError(f"--predictions must name a file in a folder that exists, and {out} is not one.")
    lake, settings = open_lake(args)
    warn_of_unused_in_training(settings)

    import pyarrow.parquet as pq

    from sizzle_pipelines.public_sets.benchmark import Benchmark, predictions

    benchmark, recipe = Benchmark(lake), settings.learning.resolved_recipe()
    trials = benchmark.run_recipe(settings.learning, args.seeds, training_only=args.training_only)
    if out:
        try:
            pq.write_table(predictions(trials), out)
        except OSError as error:
            raise UsageError(f"Cannot write {out}: {error}") from error
    result, baselines = _summary(trials.values()), {}
    if args.baselines:
        others = benchmark.run_baselines(labelled=recipe.needs_labels, training_only=args.training_only)
        baselines = {name: _summary([trial]) for name, trial in others}

    shown = {recipe.name: result} | baselines
    rows = [[name, *(f"{one['categories'][name]:.1f}" for one in shown.values())] for name in result["categories"]]
    rows.append(["mean", *(f"{one['mean']:.1f}" for one in shown.values())])
    videos = len(trials[recipe.seed].scores)
    note = (
        f"{benchmark.metric} in percent on {videos} {'training' if args.training_only else 'held-out'} videos of "
        f"{benchmark.name}. By seed: {', '.join(f'{trial.mean:.1f}' for trial in trials.values())}. "
        f"Training took {result['train_cpu_s']:.0f} CPU-seconds a seed."
    )
    data = {"data_set": benchmark.name, "metric": benchmark.metric, "videos": videos, "recipe": recipe.model_dump()}
    data |= result | {"seeds": {seed: trial.mean for seed, trial in trials.items()}, "baselines": baselines}
    return Outcome(data, f"{columns(['category', *shown], rows)}\n\n{note}")


def _summary(trials: Collection["Trial"]) -> dict[str, Any]:
    """Means over seeds."""
    categories = next(iter(trials)).by_category
    return {
        "mean": statistics.fmean(trial.mean for trial in trials),
        "categories": {name: statistics.fmean(trial.by_category[name] for trial in trials) for name in categories},
        "train_cpu_s": statistics.fmean(trial.train_cpu_s for trial in trials),
    }
