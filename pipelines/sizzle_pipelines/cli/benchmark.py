"""`sizzle import` and `sizzle benchmark`: a public set, and a recipe under its published protocol."""

import statistics
from collections import Counter
from collections.abc import Collection
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Argument, Option

from sizzle.errors import UsageError
from sizzle.highlights.recipe import RecipeSettings
from sizzle_pipelines.cli.command import Call, Outcome, command
from sizzle_pipelines.cli.tables import columns
from sizzle_pipelines.settings.unused import warn_of_unused_in_training

if TYPE_CHECKING:
    from sizzle_pipelines.public_sets.benchmark import Result

IDS_SHOWN = 3


@command("sizzle import youtube data/youtube --lake youtube-lake")
def import_(
    call: Call,
    data_set: Annotated[Literal["tvsum", "youtube"], Argument(help="Which set it is.")],
    folder: Annotated[Path, Argument(help="Holds video_features/, audio_features/ and *_anno.json.")],
    splits: Annotated[Path | None, Option(help="JSON, or UMT's static.py. Default: splits.json in the folder.")] = None,
) -> Outcome:
    """Read the features and labels of TVSum or YouTube Highlights, in the UMT layout, into a new lake."""
    from sizzle.labels.benchmarks import read_benchmark
    from sizzle_pipelines.public_sets.importing import import_benchmark

    lake, _ = call.open(create=True)
    found = read_benchmark(data_set, folder, splits)
    import_benchmark(lake, found)
    categories = Counter(sorted(video.category for video in found.videos))
    sizes = Counter(video.split for video in found.videos if video.split)
    given = f" ({sizes['train']} train, {sizes['test']} test)" if sizes else ""
    lines = [columns(["category", "videos"], categories.items()), f"\nImported {len(found.videos)} videos{given}."]
    for reason, ids in found.left_out.items():
        shown = ", ".join(map(repr, ids[:IDS_SHOWN])) + ", ..." * (len(ids) > IDS_SHOWN)
        lines.append(f"Left out {len(ids)} ({reason}): {shown}")
    data = {"imported": len(found.videos), "categories": categories, "splits": sizes, "left_out": found.left_out}
    return Outcome(data, "\n".join(lines))


@command("sizzle benchmark --lake youtube-lake --recipe paper --seeds 3", RecipeSettings)
def benchmark(
    call: Call,
    seeds: Annotated[int, Option(min=1, help="How many, from --seed up.")] = 3,
    out: Annotated[Path | None, Option("--predictions", help="Write each clip's score here, as Parquet.")] = None,
    with_baselines: Annotated[bool, Option("--baselines", help="Also run the simple scorers it has to beat.")] = False,
    training_only: Annotated[
        bool, Option("--training-only", help="Cross-validate on YouTube's training videos, to compare settings.")
    ] = False,
) -> Outcome:
    """Train and score a recipe on an imported set, with the protocol and metric of the published tables."""
    out = out and out.expanduser()
    if out and (out.is_dir() or not out.parent.is_dir()):
        raise UsageError(f"--predictions must name a file in a folder that exists, and {out} is not one.")
    lake, settings = call.open()
    warn_of_unused_in_training(settings)

    import pyarrow.parquet as pq

    from sizzle_pipelines.public_sets.benchmark import Benchmark, predictions

    benchmark, recipe = Benchmark(lake), settings.learning.resolved_recipe()
    trials = benchmark.run_recipe(settings.learning, seeds, training_only=training_only)
    if out:
        try:
            pq.write_table(predictions(trials), out)
        except OSError as error:
            raise UsageError(f"Cannot write {out}: {error}") from error
    result, baselines = _summary(trials.values()), {}
    if with_baselines:
        others = benchmark.run_baselines(labelled=recipe.needs_labels, training_only=training_only)
        baselines = {name: _summary([trial]) for name, trial in others}

    shown = {recipe.name: result} | baselines
    rows = [[name, *(f"{one['categories'][name]:.1f}" for one in shown.values())] for name in result["categories"]]
    rows.append(["mean", *(f"{one['mean']:.1f}" for one in shown.values())])
    videos = len(trials[recipe.seed].scores)
    note = (
        f"{benchmark.metric} in percent on {videos} {'training' if training_only else 'held-out'} videos of "
        f"{benchmark.name}. By seed: {', '.join(f'{trial.mean:.1f}' for trial in trials.values())}. "
        f"Training took {result['train_cpu_s']:.0f} CPU-seconds a seed."
    )
    data = {"data_set": benchmark.name, "metric": benchmark.metric, "videos": videos, "recipe": recipe.model_dump()}
    data |= result | {"seeds": {seed: trial.mean for seed, trial in trials.items()}, "baselines": baselines}
    return Outcome(data, f"{columns(['category', *shown], rows)}\n\n{note}")


def _summary(trials: Collection["Result"]) -> dict[str, Any]:
    """Means over seeds."""
    categories = next(iter(trials)).by_category
    return {
        "mean": statistics.fmean(trial.mean for trial in trials),
        "categories": {name: statistics.fmean(trial.by_category[name] for trial in trials) for name in categories},
        "train_cpu_s": statistics.fmean(trial.train_cpu_s for trial in trials),
    }
