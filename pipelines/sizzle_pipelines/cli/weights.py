"""`sizzle weights`."""

import argparse
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, get_args

from sizzle.encoders.settings import AudioEncoderName, VisualEncoderName
from sizzle.errors import UsageError
from sizzle_pipelines.cli.command import Commands, Outcome, add_command, columns, flags_of
from sizzle_pipelines.settings.groups import EXTRACTION
from sizzle_pipelines.settings.layers import load_settings

if TYPE_CHECKING:
    from sizzle.encoders.weights import Weights

Handler = Callable[[argparse.Namespace], Outcome]
ENCODERS = (*get_args(VisualEncoderName), *get_args(AudioEncoderName))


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
    action("verify", _verify, "Check the files' hashes, and that PANN tags silence, a tone and speech as such.")


def _known() -> dict[str, "Weights"]:
    from sizzle.encoders.encoder import encoder_named
    from sizzle.text.words import WEIGHTS

    return {weights.name: weights for weights in (*(encoder_named(name).weights for name in ENCODERS), *WEIGHTS)}


def _named(name: str) -> "Weights":
    if name not in (known := _known()):
        raise UsageError(f"There are no weights {name!r}. The names are {', '.join(known)}.")
    return known[name]


def _list(_: argparse.Namespace) -> Outcome:
    rows = [{"name": name, "origin": each.origin, "folder": each.find()} for name, each in _known().items()]
    lines = [(row["name"], row["origin"], row["folder"] or "not here") for row in rows]
    return Outcome({"weights": rows}, columns(["name", "from", "on this machine"], lines))


def _pull(args: argparse.Namespace) -> Outcome:
    if args.names:
        folders = {weights.name: weights.pull() for weights in list(map(_named, args.names))}
        return Outcome({"folders": folders}, columns(["name", "folder"], folders.items()))
    from sizzle.extraction import Method
    from sizzle.highlights.label_free import label_free_scorer

    settings = load_settings(flags_of(args), args.config)
    method = Method(settings.features, settings.speed, settings.words)
    method.fetch_weights()
    label_free_scorer(settings.features, settings.highlights)
    return Outcome({"folders": method.prepare()}, f"Ready to run with {' and '.join(method.encoders.values())}.")


def _add(args: argparse.Namespace) -> Outcome:
    from sizzle.encoders.encoder import encoder_named

    weights = _named(args.name)
    check = encoder_named(args.name).load if args.name in ENCODERS else id
    folder = weights.add(args.path.expanduser(), any_hash=args.any_hash, check=check)
    return Outcome({"folder": folder, "sha256": weights.fingerprint()}, f"The {args.name} weights are now in {folder}.")


def _verify(_: argparse.Namespace) -> Outcome:
    from sizzle.encoders.panns import ENCODER
    from sizzle.encoders.runtime import Runtime
    from sizzle.encoders.verification import hear_known_sounds

    found = [(weights, folder) for weights in _known().values() if (folder := weights.find())]
    checks = {f"{weights.name} has its SHA-256": weights.is_intact(folder) for weights, folder in found}
    if not ENCODER.weights.find():
        checks["panns is on this machine (`sizzle weights pull panns`, or `weights add`)"] = False
    else:
        for heard in hear_known_sounds(Runtime().load(ENCODER, Runtime().prepare(ENCODER))):
            checks[f"panns hears {heard.tag} (rank {heard.rank}, probability {heard.probability:.2f})"] = heard.passed
    text = columns(["check", "result"], [(check, "ok" if passed else "FAILED") for check, passed in checks.items()])
    return Outcome({"checks": checks}, text, 0 if all(checks.values()) else 1)
