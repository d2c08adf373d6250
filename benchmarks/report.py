"""The report in headless Chromium: at the scale of a large lake, and click by click on a real one.

python -m benchmarks.report index [VIDEOS]
python -m benchmarks.report clicks LAKE
"""

import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from urllib.parse import unquote, urlsplit

import av
import numpy as np
import psutil
from numpy.typing import NDArray
from playwright.sync_api import CDPSession
from tests.browser import chromium, new_tab
from tests.scored_lake import publish, scored, unread_row

from sizzle.lake.lake import Lake
from sizzle.lake.video_rows import listed_videos, with_highlights
from sizzle.report.site import Site

WORDS = "goal save corner keeper header crowd striker what a the is and brilliant finish wide post over"
SEARCHED_S = 0.5  # How far from its place a preview is looked for in its source.
_CHANGE = """([name, value]) => {
    choices[name].value = value;
    choices.dispatchEvent(new Event("input"));
    document.body.getBoundingClientRect(); // Lays the cards out.
}"""


def _made_up_video(number: int, seed: int = 0) -> dict:
    random = np.random.default_rng([number, seed])
    name = f"season {number // 1000}/camera {number % 7}/match-{number:05}.mp4"
    facts = {"duration_s": 180.0, "has_video": True, "has_audio": True, "model": "benchmark/1"}
    highlights = [(start_s, start_s + 9.0, random.uniform(0.2, 1)) for start_s in (30.0, 90.0, 150.0)]
    said = " ".join(random.choice(WORDS.split(), 15))
    return scored(unread_row("/absent", name, **facts), highlights, said=said)


def _timed(what: str, work: Callable[[], object]) -> None:
    started_s = time.process_time()
    work()
    print(f"{what}: {time.process_time() - started_s:.1f} CPU-s", flush=True)


def index(videos: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        for first in range(0, videos, 2000):
            lake = publish(folder, *map(_made_up_video, range(first, min(first + 2000, videos))))
        _timed(f"First report of {videos} videos", lambda: Site(lake, previews=False).update())
        _timed("With nothing changed", lambda: Site(lake, previews=False).update())
        publish(folder, *(_made_up_video(number, seed=1) for number in range(100)))
        _timed("With 100 changed", lambda: Site(lake, previews=False).update())
        page = Path(folder, "report/index.html")
        print(
            f"index.html: {page.stat().st_size / 1e6:.1f} MB; memory: {psutil.Process().memory_info().rss / 1e6:.0f} MB"
        )
        _browse(page)


def _browse(page: Path) -> None:
    with chromium() as browser, new_tab(browser) as tab:
        tab.open(page.with_name("report.css"))  # So that the index is counted in a process that is already there.
        tools = tab.page.context.new_cdp_session(tab.page)
        tools.send("Performance.enable", {"timeDomain": "threadTicks"})
        for change in [None, ("find", "keeper header"), ("find", "match-042"), ("find", ""), ("order", "newest")]:
            before = _thread_time_s(tools)
            tab.page.evaluate(_CHANGE, change) if change else tab.open(page)
            shown = tab.page.inner_text("#shown")
            print(f"{change or 'Opening'}: {1000 * (_thread_time_s(tools) - before):.0f} CPU-ms, showing {shown}")
        print(f"Console errors: {tab.errors}")


def _thread_time_s(tools: CDPSession) -> float:
    """The CPU time of the page's main thread."""
    return next(
        each["value"] for each in tools.send("Performance.getMetrics")["metrics"] if each["name"] == "ThreadTime"
    )


def _pictures(path: str, start_s: float, end_s: float) -> tuple[NDArray, NDArray]:
    """Times and tiny grey pictures, by plain PyAV. For upright files whose clock starts at zero."""
    times_s, pictures = [], []
    with av.open(path) as container:
        container.seek(max(round((start_s - 1) * av.time_base), 0))
        for frame in container.decode(video=0):
            if frame.time > end_s:
                break
            times_s.append(frame.time)
            pictures.append(frame.to_ndarray(width=48, height=27, format="gray", interpolation="AREA"))
    return np.array(times_s), np.array(pictures, np.float32)


def _misplacement_s(preview: str, source: str, start_s: float, end_s: float) -> float:
    """How much later than `start_s` the preview's pictures best match the source's."""
    times_s, shown = _pictures(preview, 0, end_s - start_s)
    times_s += np.diff(times_s).mean() / 2
    source_s, original = _pictures(source, start_s - SEARCHED_S, end_s + SEARCHED_S)
    lags_s = np.arange(-SEARCHED_S, SEARCHED_S, 0.004)
    on_screen = (np.maximum(np.searchsorted(source_s, start_s + times_s + lag_s) - 1, 0) for lag_s in lags_s)
    errors = np.array([np.abs(original[each] - shown).mean() for each in on_screen])
    return float(lags_s[errors == errors.min()].mean())


def clicks(location: str) -> None:
    lake = Lake(location)
    _timed("Report", lambda: Site(lake).update())
    folder, played = Path(lake.uri, "report"), []
    with chromium() as browser, new_tab(browser) as tab:
        for each in with_highlights(lake, listed_videos(lake)):
            tab.open(folder / "index.html")
            tab.page.click(f".name[href*='{each.video['video_id']}']")
            for highlight in each.highlights:
                tab.page.click(f".highlight[data-rank='{highlight['rank']}']")
                played.append((unquote(urlsplit(tab.playing()[0]).path), highlight))
        print(f"Console errors: {tab.errors}; requests outside the report: {tab.requests_outside(folder)}")
    off_s = [_misplacement_s(file, each["uri"], each["start_s"], each["end_s"]) for file, each in played]
    length_s = sum(each["end_s"] - each["start_s"] for _, each in played)
    size_mb = sum(file.stat().st_size for file in folder.rglob("*.*")) / 1e6
    print(f"{len(played)} clicks, {length_s:.0f} s of highlights in {size_mb:.1f} MB")
    print(f"At most {1000 * np.abs(off_s).max():.0f} ms from their place in the source")


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["index", *count]:
            index(int(count[0]) if count else 10_000)
        case ["clicks", location]:
            clicks(location)
        case _:
            sys.exit(__doc__)
