"""Which encoders there are: Sizzle's own, those that installed packages offer, and any `module:NAME`."""

import pkgutil
from functools import cache
from typing import TYPE_CHECKING

from sizzle.errors import UsageError

if TYPE_CHECKING:
    from sizzle.encoders.encoder import Encoder

# Each is a module of this package that defines `ENCODER`.
BUILT_IN = {
    "siglip2": "visual",
    "xclip": "visual",
    "resnet18": "visual",
    "r3d34": "visual",
    "panns": "audio",
    "whisper": "audio",
}
ENTRY_POINT_GROUP = "sizzle.encoders"


def encoder_names() -> list[str]:
    return [*BUILT_IN, *_offered()]


def check_name(name: str, kind: str) -> str:
    """Raises ValueError if `name` cannot mean an encoder of this kind. It imports no encoder."""
    module, colon, attribute = name.partition(":")
    parts = [*module.split("."), attribute]
    is_reference = colon and all(part.isidentifier() for part in parts) and "__main__" not in parts
    if not (BUILT_IN.get(name) == kind or is_reference or name in _offered()):
        choices = [*(each for each, its_kind in BUILT_IN.items() if its_kind == kind), *_offered()]
        raise ValueError(f"choose one of {', '.join(choices)}, or give your own {kind} encoder as module:NAME")
    return name


def encoder_named(name: str, kind: str | None = None) -> "Encoder":
    """Importing a user's encoder runs its module's code."""
    from sizzle.encoders.encoder import Encoder

    if name in BUILT_IN:
        return pkgutil.resolve_name(f"{__package__}.{name}:ENCODER")
    try:
        encoder = pkgutil.resolve_name(name if ":" in name else _offered()[name])
    except Exception as error:
        raise UsageError(
            f"The encoder {name} cannot be imported ({type(error).__name__}: {error}). "
            "Install its package beside Sizzle, or put it on PYTHONPATH, on every node."
        ) from error
    if not isinstance(encoder, Encoder):
        raise UsageError(f"{name} is a {type(encoder).__name__}, not a sizzle.encoders.encoder.Encoder.")
    if encoder.name in BUILT_IN:
        raise UsageError(f"{name} would mix its features with Sizzle's {encoder.name}. Give its weights another name.")
    if kind and encoder.kind != kind:
        raise UsageError(f"{name} cannot be the {kind} encoder. A visual one has a `sampling`, and an audio one none.")
    return encoder


@cache
def _offered() -> dict[str, str]:
    """The `module:NAME` of each installed entry point."""
    from importlib.metadata import entry_points

    return {point.name: point.value for point in entry_points(group=ENTRY_POINT_GROUP) if point.name not in BUILT_IN}
