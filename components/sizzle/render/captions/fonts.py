"""Finding fonts that cover a text: the bundled DejaVu Sans Bold, and beyond it those of the system."""

import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from pathlib import Path

import regex
from fontTools.ttLib import TTFont, TTLibError
from PIL import features

from sizzle.errors import SizzleError

# Scripts whose letters join, change places or run from right to left.
_SHAPED = regex.compile(r"[\p{Bidi_Class=R}\p{Bidi_Class=AL}\p{Indic_Syllabic_Category=Consonant}\p{Script=Mongolian}]")
_ESSENTIAL = regex.compile(r"[\p{Letter}\p{Number}]")


class FontError(SizzleError):
    """This machine cannot draw a caption."""


@dataclass(frozen=True)
class Font:
    path: Path

    @cached_property
    def characters(self) -> frozenset[int]:
        """None for a font that is damaged or has only bitmaps, as those of emoji have."""
        with suppress(TTLibError, OSError, KeyError), TTFont(self.path, fontNumber=0, lazy=True) as font:
            if any(outlines in font for outlines in ("glyf", "CFF ", "CFF2")) and "sbix" not in font:
                return frozenset(font.getBestCmap() or ())
        return frozenset()

    def covers(self, text: str) -> bool:
        return all(ord(each) in self.characters or unicodedata.category(each) == "Cf" for each in text)


@cache
def _bundled() -> Font:
    import matplotlib

    return Font(Path(matplotlib.get_data_path(), "fonts/ttf/DejaVuSans-Bold.ttf"))


@cache
def _installed() -> list[Font]:
    """Those that suit captions first: upright, bold and without serifs."""
    from matplotlib.font_manager import findSystemFonts

    def flaws(path: Path) -> tuple:
        name = path.stem.lower()
        return "italic" in name or "oblique" in name, "sans" not in name, not name.endswith("bold"), len(name), path

    paths = (Path(each) for each in findSystemFonts() if "lastresort" not in each.lower())  # It draws only boxes.
    return [Font(path) for path in sorted(paths, key=flaws)]


def _fonts() -> Iterator[Font]:
    yield _bundled()
    yield from _installed()


@lru_cache(10_000)
def _font_for(text: str) -> Font | None:
    return next((font for font in _fonts() if font.covers(text)), None)


def runs_of(line: str) -> list[tuple[str, Font]]:
    """The line in as few fonts as can be, in reading order. A symbol that no font has is left out."""
    if (shaped := _SHAPED.search(line)) and not features.check("raqm"):
        raise FontError(f"Captions with {_named(shaped[0])} need the FriBiDi library (libfribidi0). Install it.")
    runs: list[tuple[str, Font]] = []
    words = regex.findall(r"\w+|\X", line)  # Letters that join must be of one font.
    for piece in (each for word in words for each in ([word] if _font_for(word) else regex.findall(r"\X", word))):
        if runs and runs[-1][1].covers(piece):
            runs[-1] = runs[-1][0] + piece, runs[-1][1]
        elif font := _font_for(piece):
            runs.append((piece, font))
        elif _ESSENTIAL.match(piece):
            advice = "Install one for its script, such as Noto Sans (fonts-noto-core, fonts-noto-cjk)."
            raise FontError(f"No font on this machine has {_named(piece[0])}, which its captions need. {advice}")
    text = "".join(part for part, _ in runs)
    return next(([(text, font)] for _, font in runs if font.covers(text)), runs)


def _named(character: str) -> str:
    return f"{character} ({unicodedata.name(character, 'unnamed')})"
