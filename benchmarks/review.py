"""How soon the review app plays the next suggestion after a key, in a lake of 100,000 clips of 1080p video."""

import argparse
import json
import subprocess
from pathlib import Path

import numpy as np
from benchmarks.measuring import SIZZLE
from benchmarks.media_sets import fresh_folder, made_once, media_set
from tests.browser import chromium, new_tab
from tests.reviewed_lake import PROMPT, add_rows, new_lake
from tests.scored_lake import unread_row, video_row

from sizzle.topics.store import add_topic
from sizzle.topics.topic import Topic

VIDEOS, VIDEO_S = 1000, 300
# Each entry of `waits` is from a key to the first frame that is on screen of the next moment as it plays.
STOPWATCH = """() => {
    window.waits = [];
    addEventListener("keydown", ({ timeStamp }) => {
        const stop = () => player.video.requestVideoFrameCallback(() => waits.push(performance.now() - timeStamp));
        player.video.addEventListener("playing", stop, { once: true });
    }, true);
}"""


def large_lake() -> Path:
    """Made-up features for hard links to one real file, with 100 clips each."""
    folder, (excerpt,) = fresh_folder("review"), media_set("one-30s").iterdir()
    file = made_once(folder / "looped.mp4", "-stream_loop", -1, "-i", excerpt, "-t", VIDEO_S, "-c", "copy")
    (folder / "videos").mkdir()
    for link in (links := [folder / "videos" / f"{number:04}.mp4" for number in range(VIDEOS)]):
        link.hardlink_to(file)
    known = {key: value for key, value in video_row(file).items() if key not in ("video_id", "uri", "source", "name")}
    rows = (unread_row(link.parent, link.name, **known) for link in links)
    add_rows(lake := new_lake(folder / "lake"), rows, duration_s=VIDEO_S)
    add_topic(lake, Topic.of("dunks", [PROMPT]))
    return folder / "lake"


def waits_ms(url: str, keys: int, watch_s: float) -> list[float]:
    with chromium() as browser, new_tab(browser) as tab:
        page = tab.page
        page.set_default_timeout(600_000)
        page.goto(f"{url}judge?topic=dunks")
        page.wait_for_selector("#yes[aria-disabled=false]")
        page.evaluate(STOPWATCH)
        for number in range(keys):
            page.wait_for_timeout(1000 * watch_s)
            page.keyboard.press("y" if page.inner_text("#start") < "0:09" else "n")  # The dunks are from 6 to 9 s.
            page.wait_for_function("number => waits.length > number", arg=number)
        return page.evaluate("waits")


def main(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser("python -m benchmarks review", description=__doc__)
    parser.add_argument("--keys", type=int, default=30)
    parser.add_argument("--watch-s", type=float, nargs="+", default=[2, 0], help="how long each moment is watched")
    args = parser.parse_args(arguments)
    with subprocess.Popen([*SIZZLE, "review", "--lake", large_lake(), "--json"], stdout=subprocess.PIPE) as server:
        try:
            url = json.loads(server.stdout.readline())["url"]
            for watch_s in args.watch_s:
                waits = waits_ms(url, args.keys, watch_s)
                print(f"After {watch_s:g} s of each: median {np.median(waits):.0f} ms, longest {max(waits):.0f} ms")
        finally:
            server.terminate()
