"""`sizzle train`, `tune`, `evaluate` and `models`."""

import argparse
import json
import sys
from contextlib import redirect_stdout
from dataclasses import asdict
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, get_args

from sizzle.errors import UsageError
from sizzle.highlights.recipe import RecipeSettings
from sizzle_pipelines.cli.command import Commands, Outcome, add_command, columns, open_lake
from sizzle_pipelines.settings.groups import Settings
from sizzle_pipelines.settings.run import ClusterSettings
from sizzle_pipelines.settings.training import SALIENCY_KEYS, FitSettings, SweepSettings, TaskName, TaskSettings
from sizzle_pipelines.settings.unused import warn_of_unused_in_training

if TYPE_CHECKING:
    from sizzle.lake.lake import Lake
    from sizzle_pipelines.training.scorecard import Score
    from sizzle_pipelines.training.train import Trained

FITTING = (TaskSettings, FitSettings, RecipeSettings, ClusterSettings)
LEADERS_SHOWN = 10


def register(commands: Commands) -> None:
    train = add_command(
        commands,
        "train",
        _train,
        summary="Train a model on the lake's labels, and register it in MLflow.",
        example="sizzle train --lake lake --promote",
        options=FITTING,
    )
    tune = add_command(
        commands,
        "tune",
        _tune,
        summary="Search for better training settings, then refit and register the best. Run it again to resume.",
        example="sizzle tune --lake lake --trials 24 --promote",
        options=(*FITTING, SweepSettings),
    )
    tune.add_argument("--out", type=Path, metavar="FILE", help="Also write the best settings here, for --config.")
    for parser in (train, tune):
        for key, text in zip(SALIENCY_KEYS, ("k", "the text weight w", "the median filter's length"), strict=True):
            flag = "--" + key.replace("_", "-")
            parser.add_argument(flag, default=argparse.SUPPRESS, metavar="N", help=f"With --task saliency: {text}.")
    parser = add_command(
        commands,
        "evaluate",
        _evaluate,
        summary="Judge a model on held-out videos, beside the label-free scorer and chance.",
        example="sizzle evaluate --lake lake --model latest",
        options=[TaskSettings],
    )
    parser.add_argument("--model", dest="ref", metavar="REF", help="A version. Default: the champion, or the newest.")
    parser.add_argument("--split", choices=("test", "validation"), default="test", help="Default: test.")
    _register_models(commands)


def _register_models(commands: Commands) -> None:
    summary = "List the registered models, and choose the champion that runs score with."
    actions = commands.add_parser("models", help=summary, description=summary).add_subparsers(
        required=True, metavar="ACTION"
    )
    add_command(actions, "list", _list, summary="List the models.", example="sizzle models list --lake lake")
    parser = add_command(
        actions,
        "promote",
        _promote,
        summary="Make a model the champion, whatever it scores.",
        example="sizzle models promote highlights/3 --lake lake",
        options=[TaskSettings],
    )
    parser.add_argument("ref", metavar="REF", help="A version, `latest`, or `label-free` for no champion.")
    add_command(
        actions,
        "rollback",
        _rollback,
        summary="Restore the previous champion.",
        example="sizzle models rollback --lake lake",
        options=[TaskSettings],
    )
    parser = add_command(
        actions,
        "connect",
        _connect,
        summary="Use the registry at MLFLOW_TRACKING_URI (or, if unset, the lake's own) from now on. Copies no models.",
        example="sizzle models connect --lake lake",
    )
    parser.add_argument("--fresh", action="store_true", help="Start with no models, as a copy of a lake should.")


def _train(args: argparse.Namespace) -> Outcome:
    from sizzle_pipelines.training.train import train

    lake, settings = open_lake(args)
    warn_of_unused_in_training(settings)
    with redirect_stdout(sys.stderr):  # Ray and MLflow print there.
        trained = train(lake, settings)
    return Outcome(asdict(trained), _described(trained))


def _described(trained: "Trained") -> str:
    lines = [f"Registered {trained.model} ({trained.model_uri})."]
    if trained.metrics:
        lines.append(columns(["metric", "value"], [(key, f"{value:.4f}") for key, value in trained.metrics.items()]))
    if trained.promoted:
        return "\n".join([*lines, f"Promoted: {trained.reason}", "`sizzle score` brings earlier videos up to date."])
    return "\n".join([*lines, f"Not promoted: {trained.reason}"])


def _tune(args: argparse.Namespace) -> Outcome:
    lake, settings = open_lake(args)
    warn_of_unused_in_training(settings)
    if args.out and (args.out.is_dir() or not args.out.parent.is_dir()):
        raise UsageError(f"--out must name a file in a folder that exists, which {args.out} does not.")
    if args.out and args.config and args.out.resolve() == args.config.resolve():
        raise UsageError("--out would overwrite the --config file. Name another.")
    from sizzle_pipelines.tuning.tune import tune

    with redirect_stdout(sys.stderr):
        tuned = tune(lake, settings)
    if args.out:
        args.out.write_text(tuned.settings_toml, encoding="utf-8")
    board: list[dict[str, Any]] = [
        {"trial": number, "score": trial.score, "epochs": len(trial.scores)}
        | {key: getattr(trial, key) for key in ("status", "origin", "settings", "error")}
        for number, trial in tuned.leaderboard
    ]
    keys = list(dict.fromkeys(key for row in board for key in row["settings"]))
    shown = [row for place, row in enumerate(board) if place < LEADERS_SHOWN or row["origin"] != "search"]
    rows = [
        [
            *(_cell(row[key]) for key in ("trial", "score", "status", "origin")),
            *map(_cell, map(row["settings"].get, keys)),
        ]
        for row in shown
    ]
    file = str(args.out or tuned.settings_uri)
    lines = [
        columns(["trial", f"validation {tuned.metric}", "status", "origin", *keys], rows),
        f"{len(board)} trials, of which {sum(row['status'] == 'failed' for row in board)} failed. "
        f"The best settings, for `sizzle train --config`, are in {file}",
        _described(tuned.trained),
    ]
    data = asdict(tuned.trained) | {"leaderboard": board, "resumed": tuned.resumed, "settings_file": file}
    return Outcome(data, "\n\n".join(lines))


def _evaluate(args: argparse.Namespace) -> Outcome:
    from sizzle_pipelines.training.evaluate import evaluate

    lake, settings = _open_for_ref(args)
    found = evaluate(lake, settings, args.ref, args.split)
    rows: dict[tuple[str | None, str, int], dict[str, str]] = {}
    for scorer, scores in found.scores.items():
        for score in scores:
            rows.setdefault((score.category, scorer, score.videos), {})[score.metric] = _with_interval(score)
    metrics = list(dict.fromkeys(metric for cells in rows.values() for metric in cells))
    table = [
        (category or "(all)", scorer, videos, *(cells.get(metric, "-") for metric in metrics))
        for (category, scorer, videos), cells in sorted(rows.items(), key=lambda row: (not row[0][0], row[0][0]))
    ]
    return Outcome(asdict(found), columns(["category", "scorer", f"{found.split} videos", *metrics], table))


def _with_interval(score: "Score") -> str:
    return f"{score.value:.3f}" + (" ({:.3f} to {:.3f})".format(*score.interval) if score.interval else "")


def _list(args: argparse.Namespace) -> Outcome:
    from sizzle_pipelines.registry.address import recorded_address
    from sizzle_pipelines.registry.catalogue import read_catalogue
    from sizzle_pipelines.registry.models import CATEGORY_TAG, CHAMPION, METRICS_TAG, RECIPE_TAG, ResolvedModel

    lake, _ = open_lake(args)
    models: list[dict[str, Any]] = []
    if address := recorded_address(lake):
        for task in get_args(TaskName):
            catalogue = read_catalogue(address, task)
            for number, version in sorted(catalogue.versions.items()):
                model = ResolvedModel(address, task, version)
                models.append(
                    {
                        "model": model.name,
                        "champion": catalogue.aliases.get(CHAMPION) == number,
                        "created": f"{datetime.fromtimestamp(version.created_ms / 1000, UTC):%Y-%m-%dT%H:%M:%SZ}",
                        "recipe": version.tags.get(RECIPE_TAG),
                        "category": version.tags.get(CATEGORY_TAG),
                        "metrics": json.loads(version.tags.get(METRICS_TAG, "{}")),
                        "model_uri": model.uri,
                    }
                )
    data = {"registry": address.shown if address else None, "models": models}
    if not models:
        return Outcome(data, "The lake has no models. `sizzle train` makes one.")
    header = ["model", "champion", "created", "recipe", "category"]
    rows = [
        [_cell(model[key]) for key in header]
        + [
            _cell(model["metrics"].get(f"{split}_map", model["metrics"].get(f"{split}_auc_both")))
            for split in ("validation", "test")
        ]
        for model in models
    ]
    return Outcome(data, f"{columns([*header, 'validation', 'test'], rows)}\n\nRegistry: {data['registry']}")


def _promote(args: argparse.Namespace) -> Outcome:
    from sizzle_pipelines.training.promotion import promote

    lake, settings = _open_for_ref(args)
    return _new_champion(settings.target.task, promote(lake, settings.target.task, args.ref))


def _rollback(args: argparse.Namespace) -> Outcome:
    from sizzle_pipelines.training.promotion import rollback

    lake, settings = open_lake(args)
    return _new_champion(settings.target.task, rollback(lake, settings.target.task))


def _new_champion(task: str, name: str) -> Outcome:
    text = f"Runs now use {name} for {task}. `sizzle score` brings earlier videos up to date."
    return Outcome({"task": task, "champion": name}, text)


def _connect(args: argparse.Namespace) -> Outcome:
    from sizzle_pipelines.registry.address import named_address
    from sizzle_pipelines.registry.connection import connect

    connect(named_address(open_lake(args)[0]), fresh=args.fresh)
    listed = _list(args)
    return Outcome(listed.data, f"The lake now uses {listed.data['registry']}.\n\n{listed.text}")


def _open_for_ref(args: argparse.Namespace) -> tuple["Lake", Settings]:
    """A reference such as `saliency/2` names its task."""
    if (task := (args.ref or "").partition("/")[0]) in get_args(TaskName):
        args.task = task
    return open_lake(args)


def _cell(value: object) -> str:
    if isinstance(value, list):
        return " ".join(f"{part:.2f}" for part in value)
    if isinstance(value, bool):
        return "yes" if value else "no"
    return "-" if value is None else f"{value:.4g}" if isinstance(value, float) else str(value)
