"""All pretrained weights by name, as `sizzle weights` lists, adds and verifies them."""

from pathlib import Path

from sizzle.encoders import panns
from sizzle.encoders.catalog import encoder_named, encoder_names
from sizzle.encoders.hearing import hear_known_sounds
from sizzle.encoders.runtime import Runtime
from sizzle.encoders.weights import Weights
from sizzle.errors import UsageError
from sizzle.render.framing import detector
from sizzle.text.networks import WHISPERS, WORD_VECTORS

_NOT_ENCODERS = {weights.name: weights for weights in (*WHISPERS.values(), WORD_VECTORS, detector.WEIGHTS)}


def known_weights() -> dict[str, Weights]:
    return {name: encoder_named(name).weights for name in encoder_names()} | _NOT_ENCODERS


def weights_named(name: str) -> Weights:
    if ":" not in name and name not in (names := [*encoder_names(), *_NOT_ENCODERS]):
        raise UsageError(f"There are no weights {name!r}. Name {', '.join(names)}, or your encoder as module:NAME.")
    return _NOT_ENCODERS.get(name) or encoder_named(name).weights


def add_weights(name: str, path: Path, *, any_hash: bool = False) -> Path:
    """An encoder's files are kept only if its network loads from them."""
    weights = weights_named(name)
    return weights.add(
        path.expanduser(), any_hash=any_hash, check=id if name in _NOT_ENCODERS else encoder_named(name).load
    )


def verify_weights() -> dict[str, bool]:
    """Each check, and whether it passed."""
    found = [(name, weights, folder) for name, weights in known_weights().items() if (folder := weights.find())]
    checks = {f"{name} has its SHA-256": weights.is_intact(folder) for name, weights, folder in found}
    if not panns.ENCODER.weights.find():
        checks["panns is on this machine (`sizzle weights pull panns`, or `weights add`)"] = False
    elif checks["panns has its SHA-256"]:
        for heard in hear_known_sounds(Runtime().load(panns.ENCODER, Runtime().convert(panns.ENCODER))):
            checks[f"panns hears {heard.tag} (rank {heard.rank}, probability {heard.probability:.2f})"] = heard.passed
    return checks
