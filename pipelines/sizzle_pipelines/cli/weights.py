"""`sizzle weights`."""

import argparse
from collections.abc import Callable
from pathlib import Path
from typing import Any

from sizzle_pipelines.cli.command import Commands, Outcome, add_command, columns, flags_of
from sizzle_pipelines.settings.groups import EXTRACTION
from sizzle_pipelines.settings.layers import load_settings

Handler = Callable[[argparse.Namespace], Outcome]


def register(commands: Commands) -> None:
    summary = "List, fetch, add and check pretrained weights."
    parser = commands.add_parser("weights", help=summary, description=summary, epilog="example: sizzle weights list")
    actions = parser.add_subparsers(required=True, metavar="ACTION")

    def action(name: str, handler: Handler, summary: str, example: str = "", **more: Any) -> argparse.ArgumentParser:
        example = f"sizzle weights {name} {example}".strip()
        return add_command(actions, name, handler, summary=summary, example=example, lake=False, **more)

    action("list", _list, "Show which weights are on this machine.")
    summary = "Fetch the named weights, or fetch and prepare all that a run with these settings needs."
    action("pull", _pull, summary, "--audio-encoder whisper", options=EXTRACTION).add_argument(
        "names", nargs="*", metavar="NAME"
    )
    add = action("add", _add, "Use weights that you have fetched yourself.", "panns Cnn14_mAP=0.431.pth")
    add.add_argument("name", metavar="NAME")
    add.add_argument("path", type=Path, metavar="PATH", help="The file, or the folder of a model from the hub.")
    add.add_argument("--any-hash", action="store_true", help="Accept other weights than the published ones.")
    action("verify", _verify, "Check the files' hashes, and that PANN tags a tone and speech as such.")


def _list(_: argparse.Namespace) -> Outcome:
    from sizzle.pretrained import known_weights

    rows = [{"name": name, "origin": each.origin, "folder": each.find()} for name, each in known_weights().items()]
    lines = [(row["name"], row["origin"], row["folder"] or "not here") for row in rows]
    return Outcome({"weights": rows}, columns(["name", "from", "on this machine"], lines))


def _pull(args: argparse.Namespace) -> Outcome:
    from sizzle.pretrained import weights_named

    if args.names:
        folders = {weights.name: weights.pull() for weights in list(map(weights_named, args.names))}
        return Outcome({"folders": folders}, columns(["name", "folder"], folders.items()))
    from sizzle.extraction import Method
    from sizzle.highlights.label_free import label_free_scorer

    settings = load_settings(flags_of(args), args.config)
    method = Method(settings.features, settings.speed, settings.words)
    method.fetch_weights()
    label_free_scorer(settings.features, settings.highlights)
    return Outcome({"folders": method.prepare()}, f"Ready to run with {' and '.join(method.encoders.values())}.")


def _add(args: argparse.Namespace) -> Outcome:
    from sizzle.pretrained import add_weights, weights_named

    folder, weights = add_weights(args.name, args.path, any_hash=args.any_hash), weights_named(args.name)
    return Outcome({"folder": folder, "sha256": weights.fingerprint()}, f"The {args.name} weights are now in {folder}.")


def _verify(_: argparse.Namespace) -> Outcome:
    from sizzle.pretrained import verify_weights

    checks = verify_weights()
    text = columns(["check", "result"], [(check, "ok" if passed else "FAILED") for check, passed in checks.items()])
    return Outcome({"checks": checks}, text, 0 if all(checks.values()) else 1)
