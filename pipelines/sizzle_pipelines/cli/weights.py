"""`sizzle weights`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from sizzle_pipelines.cli.command import Call, Outcome, command, group
from sizzle_pipelines.cli.tables import columns
from sizzle_pipelines.settings.groups import EXTRACTION
from sizzle_pipelines.settings.layers import load_settings

commands = group("weights", "List, fetch, add and check pretrained weights.")


@command("sizzle weights list", under=commands, lake=False)
def list_(_: Call) -> Outcome:
    """Show which weights are on this machine."""
    from sizzle.pretrained import known_weights

    rows = [{"name": name, "origin": each.origin, "folder": each.find()} for name, each in known_weights().items()]
    lines = [(row["name"], row["origin"], row["folder"] or "not here") for row in rows]
    return Outcome({"weights": rows}, columns(["name", "from", "on this machine"], lines))


@command("sizzle weights pull --audio-encoder whisper", *EXTRACTION, under=commands, lake=False)
def pull(
    call: Call, names: Annotated[list[str] | None, Argument(help="As `weights list` gives them.")] = None
) -> Outcome:
    """Fetch the named weights, or fetch and prepare all that a run with these settings needs."""
    from sizzle.pretrained import weights_named

    if names:
        folders = {weights.name: weights.pull() for weights in list(map(weights_named, names))}
        return Outcome({"folders": folders}, columns(["name", "folder"], folders.items()))
    from sizzle.highlights.label_free import label_free_scorer
    from sizzle.makers import Method

    settings = load_settings(call.flags, call.config)
    method = Method(settings.features, settings.speed, settings.words)
    method.fetch_weights()
    label_free_scorer(settings.features, settings.highlights)
    return Outcome({"folders": method.prepare()}, f"Ready to run with {' and '.join(method.encoders.values())}.")


@command("sizzle weights add panns Cnn14_mAP=0.431.pth", under=commands, lake=False)
def add(
    _: Call,
    name: Annotated[str, Argument(help="As `weights list` gives it.")],
    path: Annotated[Path, Argument(help="The file, or the folder of a model from the hub.")],
    any_hash: Annotated[bool, Option("--any-hash", help="Accept other weights than the published ones.")] = False,
) -> Outcome:
    """Use weights that you have fetched yourself."""
    from sizzle.pretrained import add_weights, weights_named

    folder, sha256 = add_weights(name, path, any_hash=any_hash), weights_named(name).fingerprint()
    return Outcome({"folder": folder, "sha256": sha256}, f"The {name} weights are now in {folder}.")


@command("sizzle weights verify", under=commands, lake=False)
def verify(_: Call) -> Outcome:
    """Check the files' hashes, and that PANN tags a tone and speech as such."""
    from sizzle.pretrained import verify_weights

    checks = verify_weights()
    text = columns(["check", "result"], [(check, "ok" if passed else "FAILED") for check, passed in checks.items()])
    return Outcome({"checks": checks}, text, 0 if all(checks.values()) else 1)
