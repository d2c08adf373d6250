"""`sizzle train`, `tune` and `evaluate`."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Option

from sizzle.errors import UsageError
from sizzle.highlights.recipe import RecipeSettings
from sizzle_pipelines.cli.command import Call, Outcome, command
from sizzle_pipelines.cli.tables import columns, paragraphs, table
from sizzle_pipelines.settings.run import ClusterSettings
from sizzle_pipelines.settings.training import SALIENCY_KEYS, FitSettings, SweepSettings, TaskSettings, task_named_by
from sizzle_pipelines.settings.unused import warn_of_unused_in_training

if TYPE_CHECKING:
    from sizzle_pipelines.training.train import Trained

FITTING = (TaskSettings, FitSettings, RecipeSettings, *SALIENCY_KEYS, ClusterSettings)
LEADERS_SHOWN, MISTAKES_SHOWN = 10, 3


@command("sizzle train --lake lake --promote", *FITTING)
def train(call: Call) -> Outcome:
    """Train a model on the lake's labels, and register it in MLflow."""
    lake, settings = call.open()
    warn_of_unused_in_training(settings)
    from sizzle_pipelines.training.train import train

    return Outcome(asdict(trained := train(lake, settings)), _described(trained))


@command("sizzle tune --lake lake --trials 24 --promote", *FITTING, SweepSettings)
def tune(
    call: Call,
    out: Annotated[Path | None, Option(dir_okay=False, help="Also write the best settings here, for --config.")] = None,
) -> Outcome:
    """Search for better training settings, then refit and register the best. Run it again to resume."""
    lake, settings = call.open()
    warn_of_unused_in_training(settings)
    if out and not out.parent.is_dir():
        raise UsageError(f"--out must name a file in a folder that exists, which {out} does not.")
    if out and call.config and out.resolve() == call.config.resolve():
        raise UsageError("--out would overwrite the --config file. Name another.")
    from sizzle_pipelines.tuning.tune import tune

    tuned = tune(lake, settings)
    if out:
        out.write_text(tuned.settings_toml, encoding="utf-8")
    board: list[dict[str, Any]] = [
        {"trial": number, "score": trial.score, "epochs": len(trial.scores)}
        | {key: getattr(trial, key) for key in ("status", "origin", "settings", "error")}
        for number, trial in tuned.leaderboard
    ]
    metric, file = f"validation {tuned.metric}", str(out or tuned.settings_uri)
    keys = dict.fromkeys(key for row in board for key in row["settings"])
    shown = [row for place, row in enumerate(board) if place < LEADERS_SHOWN or row["origin"] != "search"]
    text = paragraphs(
        table(
            [row | row["settings"] | {metric: row["score"]} for row in shown],
            "trial",
            metric,
            "status",
            "origin",
            *keys,
        ),
        f"{len(board)} trials, of which {sum(row['status'] == 'failed' for row in board)} failed. "
        f"The best settings, for `sizzle train --config`, are in {file}",
        _described(tuned.trained),
    )
    return Outcome(
        asdict(tuned.trained) | {"leaderboard": board, "resumed": tuned.resumed, "settings_file": file}, text
    )


@command("sizzle evaluate --lake lake --model latest", TaskSettings)
def evaluate(
    call: Call,
    model: Annotated[str | None, Option(help="A version. Default: the champion, or the newest.")] = None,
    split: Annotated[Literal["test", "validation"], Option(help="The videos to judge it on.")] = "test",
) -> Outcome:
    """Judge a model on held-out videos, beside the label-free scorer and chance."""
    from sizzle_pipelines.training.evaluate import evaluate

    found = evaluate(*call.open(**task_named_by(model)), model, split)
    rows: dict[tuple[str | None, str, int], dict[str, str]] = {}
    for scorer, scores in found.scores.items():
        for score in scores:
            interval = " ({:.3f} to {:.3f})".format(*score.interval) if score.interval else ""
            rows.setdefault((score.category, scorer, score.videos), {})[score.metric] = f"{score.value:.3f}{interval}"
    metrics = list(dict.fromkeys(metric for cells in rows.values() for metric in cells))
    lines = [
        (category or "(all)", scorer, videos, *map(cells.get, metrics))
        for (category, scorer, videos), cells in sorted(rows.items(), key=lambda row: (not row[0][0], row[0][0]))
    ]
    scores_text = columns(["category", "scorer", f"{found.split} videos", *metrics], lines) if lines else ""
    verdict = f"{found.model}, on {found.split} videos: {found.comparison.summary}" if found.comparison else ""
    return Outcome(asdict(found), paragraphs(scores_text, verdict))


def _described(trained: "Trained") -> str:
    lines = [f"Registered {trained.model} ({trained.model_uri})."]
    if trained.metrics:
        lines.append(columns(["metric", "value"], [(key, f"{value:.4f}") for key, value in trained.metrics.items()]))
    if trained.mistakes:
        worst = table(
            [asdict(each) for each in trained.mistakes[:MISTAKES_SHOWN]], "name", "start_s", "end_s", "label", "score"
        )
        lines.append(f"\nWhat it gets most wrong, when held out:\n{worst}\n")
    if trained.comparison.summary not in trained.reason:
        lines.append(trained.comparison.summary)
    if trained.promoted:
        return "\n".join([*lines, f"Promoted: {trained.reason}", "`sizzle score` brings earlier videos up to date."])
    return "\n".join([*lines, f"Not promoted: {trained.reason}"])
