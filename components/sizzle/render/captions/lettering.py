"""Drawing captions: white letters on a dark, see-through plate, which read on any picture."""

import bisect
import unicodedata
from collections.abc import Sequence

from PIL import Image, ImageDraw, ImageFont

from sizzle.render.canvas import BLACK, WHITE, Canvas
from sizzle.render.captions.cues import Caption
from sizzle.render.captions.fonts import runs_of
from sizzle.render.footage import Size

WIDEST = 0.84  # Of the frame. Phones put their buttons at the sides.
# In ems.
CHARACTER_WIDTH, LINE_HEIGHT, MARGIN = 0.62, 1.4, 0.35
PLATE_OPACITY = 190  # Of 255.
LONGEST_LINE = 42  # Characters, as in broadcast subtitles.


def _em(size: Size) -> int:
    return max(round(0.064 * min(size)), 8)


def line_length(size: Size) -> int:
    """About how many characters a line holds."""
    return max(min(int(WIDEST * size[0] / (CHARACTER_WIDTH * _em(size))), LONGEST_LINE), 10)


class Lettering:
    def __init__(self, captions: Sequence[Caption], size: Size) -> None:
        """Raises FontError now, if at all."""
        self._captions, self._size = captions, size
        self._runs = [[runs_of(line) for line in caption.lines] for caption in captions]
        self._drawn: dict[int, list[Image.Image]] = {}  # The latest caption's plate and letters, by its index.
        # Of the first line. An upright clip's lowest fifth lies under the app's own text.
        self._top = int(0.7 * size[1] if size[1] > size[0] else 0.94 * size[1] - 2 * LINE_HEIGHT * _em(size))

    def burn(self, canvas: Canvas, time_s: float) -> None:
        index = bisect.bisect_right(self._captions, time_s, key=lambda each: each.start_s) - 1
        if index < 0 or time_s >= self._captions[index].end_s:
            return
        if index not in self._drawn:
            self._drawn = {index: self._draw(index)}
        for colour, mask in zip((BLACK, WHITE), self._drawn[index], strict=True):
            canvas.paint(colour, mask, (0, self._top // 2 * 2))

    def _draw(self, index: int, shrink: float = 1.0) -> list[Image.Image]:
        width, em = self._size[0], max(shrink * _em(self._size), 1)
        lines = [[(text, ImageFont.truetype(font.path, em)) for text, font in runs] for runs in self._runs[index]]
        lengths = [sum(font.getlength(text) for text, font in runs) for runs in lines]
        if max(lengths) > WIDEST * width and em > 1:
            return self._draw(index, 0.98 * shrink * WIDEST * width / max(lengths))
        masks = [Image.new("L", (width, 2 * round(LINE_HEIGHT * em) + 2)) for _ in range(2)]
        plate, letters = map(ImageDraw.Draw, masks)
        for number, (line, runs, length) in enumerate(zip(self._captions[index].lines, lines, lengths, strict=True)):
            left, top, bottom = (width - length) / 2, number * LINE_HEIGHT * em, (number + 1) * LINE_HEIGHT * em
            plate.rounded_rectangle(
                (left - MARGIN * em, top, width - left + MARGIN * em, bottom), em / 5, PLATE_OPACITY
            )
            for text, font in reversed(runs) if _is_right_to_left(line) else runs:
                letters.text((left, top + 1.05 * em), text, 255, font, "ls")
                left += font.getlength(text)
        return masks


def _is_right_to_left(line: str) -> bool:
    return next((kind for kind in map(unicodedata.bidirectional, line) if kind in ("L", "R", "AL")), "L") != "L"
