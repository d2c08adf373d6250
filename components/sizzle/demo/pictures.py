"""The sample's pictures: a title, a race of three balls with a crash and a winner, and credits."""

import math

import numpy as np
from PIL import Image, ImageDraw

SIZE = WIDTH, HEIGHT = 640, 360
START_S, CRASH_S, FINISH_S, CREDITS_S = 9.0, 18.2, 30.0, 36.0
_CREDITS = "THE END\n\nStarring\nThe red ball\nThe blue ball\nThe green ball\n\nDrawn by Sizzle"
_COLOURS = ("#e63946", "#1d6fe0", "#2fb344", "#ffd23f", "#ff8c1a", "#ffffff")


def race(time_s: float) -> Image.Image:
    if time_s < 3 or time_s >= CREDITS_S:
        text, top = ("THE GREAT RACE", 160) if time_s < 3 else (_CREDITS, HEIGHT - 90 - 55 * (time_s - CREDITS_S))
        image = Image.new("RGB", SIZE)
        for number, line in enumerate(text.split("\n")):
            ImageDraw.Draw(image).text((WIDTH // 2, round(top) + 36 * number), line, font_size=30, anchor="ma")
        return image
    run_s = min(max(time_s - START_S, 0), FINISH_S - START_S)
    image = track(70 * run_s)
    pen = ImageDraw.Draw(image)
    for lane, colour in enumerate(_COLOURS[:3]):
        x = 220 + run_s * (11, 12, 7)[lane] + 12 * math.sin(run_s * (2 + lane))
        y = 215 + 48 * lane - 20 * abs(math.sin(4 * run_s * (1 + lane / 5)))
        if lane < 2 and time_s > CRASH_S:
            x, y = x + (time_s - CRASH_S) * (-260, 260)[lane], y - 200 * (time_s - CRASH_S)
        pen.circle((x, y), 22, colour, "black", 2)
    if 0 < time_s - CRASH_S < 2.6:
        _burst(pen, (325, 230), time_s - CRASH_S, _COLOURS[3:], 70)
        _shout(pen, "CRASH!", _COLOURS[0])
    if time_s > FINISH_S:
        _burst(pen, (367, 200), (time_s - FINISH_S) % 1.5, _COLOURS, 14)
        _shout(pen, "WINNER!", _COLOURS[2])
    return image


def track(distance: float) -> Image.Image:
    image = Image.new("RGB", SIZE, "#8ecae6")
    pen = ImageDraw.Draw(image)
    for hill in range(-1, 5):
        pen.circle((hill * 220 - distance / 3 % 220, 230), 130, "#588157")
    pen.rectangle((0, 180, WIDTH, HEIGHT), "#b5654a")
    for dash in range(9):
        for y in (240, 288):
            pen.line((dash * 90 - distance % 90, y, dash * 90 - distance % 90 + 45, y), "white", 3)
    return image


def _shout(pen: ImageDraw.ImageDraw, text: str, colour: str) -> None:
    pen.text((WIDTH // 2, 110), text, colour, anchor="mm", font_size=110, stroke_width=5, stroke_fill="black")


def _burst(
    pen: ImageDraw.ImageDraw, centre: tuple[int, int], age_s: float, colours: tuple[str, ...], size: int
) -> None:
    for index, (speed_x, speed_y, share) in enumerate(np.random.default_rng(1).normal(size=(90, 3)).tolist()):
        place = (centre[0] + 130 * speed_x * age_s, centre[1] + 110 * speed_y * age_s)
        pen.circle(place, 2 + size * abs(share) / (2 + 2 * age_s), colours[index % len(colours)])
