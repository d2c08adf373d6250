import shutil
from pathlib import Path
from urllib.parse import unquote, urlsplit

import numpy as np
import pytest
from tests.browser import CHROMIUM, PHONE, chromium, new_tab
from tests.media import write_scene
from tests.playback import play
from tests.scored_lake import publish, scored, unread_row, video_row

from sizzle.media.render import write_mp3
from sizzle.report.site import Site, write_report

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="Chromium is not on the PATH")
NAME = '=1+1 <b>&"x".mp4'
SAID = "</script><img src=x onerror=alert(1)> <i>Zoë</i> &amp; {{7*7}} <!--<script>"
HIGHLIGHTS = [(1, 3, 0.4), (5.5, 7.5, 0.9)]


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("browser")


@pytest.fixture(scope="module")
def report(folder):
    """Copied away from its lake. No browser plays the MPEG-2 source."""
    marked_up = write_scene(folder / "videos #1" / NAME, 9, (6, 7), size=(96, 54))
    broadcast = write_scene(folder / "videos #1/old.mkv", 9, (6, 7), size=(96, 54), video="mpeg2video", audio="ac3")
    lake = publish(
        folder / "lake",
        scored(video_row(marked_up), HIGHLIGHTS, said=SAID, summary_uri="/lake/summaries/a/5x.mp3", sentinel=0.2),
        scored(video_row(broadcast), [(5.5, 7.5, 0.5)]),
        *(unread_row("/in", f"{'long_' * 30}{number:02}.mp4", status="failed", error=SAID) for number in range(50)),
    )
    write_mp3(folder / "summary.mp3", [np.zeros(4 * 44_100, np.float32)])
    lake.store.write("summaries/a/5x.mp3", folder / "summary.mp3")
    return Path(shutil.move(Path(write_report(lake)).parent, folder / "copied"))


@pytest.fixture
def tab(browser, report):
    with new_tab(browser) as tab:
        tab.open(report / "index.html")
        yield tab
        assert tab.errors == []


def file_of(url):
    return Path(unquote(urlsplit(url).path))


def playhead_s(tab):
    return tab.page.evaluate("() => parseFloat(playhead.style.left) / 100 * curve.dataset.duration")


def test_a_click_plays_the_right_moment_with_no_outside_request(tab, report):
    tab.page.click(".thumbnail")
    best, _ = tab.playing()
    assert play(file_of(best)).bright_s == pytest.approx(np.array([[0.5, 1.5]]), abs=0.03)

    tab.page.click(".highlight >> text=0:01–0:03")
    second, time_s = tab.playing()
    assert second != best and not len(play(file_of(second)).bright_s)
    tab.page.wait_for_function("time => Math.abs(parseFloat(playhead.style.left) * 0.09 - time) < 0.1", arg=1 + time_s)

    tab.page.click(".band[data-rank='1']")
    assert tab.playing()[0] == best and tab.page.inner_text("#now") == "Highlight 1 · 0:05–0:07"
    assert tab.requests_outside(report) == []


def test_the_playhead_follows_the_summary_through_its_pieces(tab):
    tab.page.click(".name")
    tab.page.evaluate("() => { document.querySelector('audio').currentTime = 2.5 }")

    tab.page.wait_for_selector("#playhead")
    assert playhead_s(tab) == pytest.approx(6, abs=0.01)


def test_the_rest_of_the_curve_plays_the_original_or_says_why_not(tab, folder):
    def click_at_4_s():
        box = tab.page.locator("#curve").bounding_box()
        tab.page.click("#curve", position={"x": box["width"] * 4 / 9, "y": 60})

    tab.page.click(".name")
    click_at_4_s()
    url, _ = tab.playing()
    assert file_of(url) == folder / "videos #1" / NAME
    assert tab.played_s()[0][0] == pytest.approx(4, abs=0.05)

    tab.page.go_back()
    tab.page.click("text=old.mkv")
    click_at_4_s()
    tab.page.wait_for_selector("text=this browser cannot play it")
    tab.page.click(".highlight")
    assert len(play(file_of(tab.playing()[0])).bright_s) == 1


def test_with_no_preview_a_highlight_plays_from_the_original_and_stops(tab, folder, tmp_path):
    lake = publish(tmp_path, scored(video_row(folder / "videos #1" / NAME), [(6, 6.5, 0.9)]))
    tab.open(Site(lake, previews=False).update().index_uri)
    tab.page.click(".name")
    tab.page.click(".highlight")

    tab.page.wait_for_function("() => player.paused && player.played.length")
    ((start_s, end_s),) = tab.played_s()
    assert start_s == pytest.approx(6, abs=0.01) and 6.5 <= end_s < 9


def test_a_name_and_speech_with_markup_are_shown_as_text(tab):
    texts = tab.page.locator(".card").first.locator(".name, .said").all_inner_texts()
    assert texts == [NAME, SAID] and tab.page.inner_text(".problem") == f"failed: {SAID}"

    tab.page.click(".name")
    assert tab.page.title() == f"{NAME} · Sizzle" and tab.page.inner_text("h1") == NAME
    assert tab.page.inner_text(".said") == SAID and tab.page.inner_text(".source dd").endswith(NAME)
    assert "".join(tab.page.locator("mark").all_text_contents()).split() == 2 * SAID.split()
    assert tab.page.locator("main i, h1 b, img[src=x], main script").count() == 0


def test_the_index_searches_sorts_turns_pages_and_remembers(tab):
    page = tab.page
    assert page.locator(".name").all_inner_texts()[:2] == [NAME, "old.mkv"]
    page.click("#next")
    assert page.locator(".card").count() == 4
    page.click(".name")
    page.go_back()
    assert page.inner_text("#shown") == "49–52 of 52"

    page.fill("[name=find]", "ZOE motion")
    assert page.locator(".name").all_inner_texts() == [NAME]
    page.fill("[name=find]", "")
    page.select_option("[name=order]", "name")
    assert page.locator(".name").all_inner_texts()[1].endswith("00.mp4")
    page.click(".facts >> text=with a problem")
    page.wait_for_selector("text=1–48 of 50")


def test_no_page_is_wider_than_a_phone(tab):
    tab.page.set_viewport_size(PHONE)
    for card in (0, 5):
        assert not tab.is_too_wide()
        tab.page.locator(".name").nth(card).click()
        tab.page.wait_for_selector(".source")
        assert not tab.is_too_wide()
        tab.page.go_back()
