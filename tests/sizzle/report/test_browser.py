import shutil
import threading
from datetime import timedelta
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import unquote, urlsplit

import numpy as np
import pytest
from tests.browser import CHROMIUM, PHONE, chromium, new_tab
from tests.media import write_scene
from tests.playback import play
from tests.scored_lake import SEEN_AT, publish, scored, unread_row, video_row

from sizzle.media.render import write_mp3
from sizzle.report.site import Site, write_report
from sizzle.topics.store import add_topic
from sizzle.topics.topic import Topic

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="Chromium is not on the PATH")
NAME = '=1+1 <b>&"x".mp4'
SAID = "</script><img src=x onerror=alert(1)> <i>Zoë</i> &amp; {{7*7}} <!--<script>"
HIGHLIGHTS = [(1, 3, 0.4), (5.5, 7.5, 0.9)]
TOPIC = "<i>dunks</i> 1/2"
# In `old.mkv`, whose highlights are from 2.5 to 3.5 s and from 5.5 to 7.5 s.
TALK = [(0.5, 2, "My teacher’s “old” bike, d'you see?"), (5.6, 6, "Here."), (6.5, 8.5, "It goes on past the end.")]
CAUSE = f"{'The decoder gave up. ' * 20}{SAID}"


def talking(tables):
    for start_s, end_s, text in TALK:
        edges_s = np.linspace(start_s, end_s, len(text.split()) + 1)
        for index, word in enumerate(text.split()):
            row = {"word": word, "written": f"{word} ", "origin": "transcript", "word_index": len(tables["words"])}
            tables["words"].append(row | {"start_s": edges_s[index], "end_s": edges_s[index + 1]})
    return tables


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
    newer = scored(video_row(marked_up), HIGHLIGHTS, said=SAID, summary_uri="/lake/summaries/a/5x.mp3", sentinel=0.2)
    newer["topic_highlights"] = [newer["highlights"][0] | {"topic": TOPIC, "start_s": 5.8, "end_s": 7.1, "text": ""}]
    older = scored(video_row(broadcast, first_seen_at=SEEN_AT - timedelta(days=1)), [(5.5, 7.5, 0.5), (2.5, 3.5, 0.3)])
    lake = publish(
        folder / "lake",
        newer,
        talking(older),
        *(unread_row("/in", f"{'long_' * 30}{number:02}.mp4", status="failed", error=CAUSE) for number in range(50)),
    )
    for name in (TOPIC, "unicorns"):
        add_topic(lake, Topic.of(name, []))
    write_mp3(folder / "summary.mp3", [np.zeros(4 * 44_100, np.float32)])
    lake.store.write("summaries/a/5x.mp3", folder / "summary.mp3")
    return Path(shutil.move(Path(write_report(lake)).parent, folder / "copied"))


@pytest.fixture
def tab(browser, report):
    with new_tab(browser) as tab:
        tab.open(report / "index.html")
        yield tab
        assert tab.errors == []


@pytest.fixture(scope="module")
def address(report):
    """The report on a server that sends no ranges of a file."""
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=report)) as server:
        threading.Thread(target=server.serve_forever, args=[0.05]).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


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
    assert texts == [NAME, SAID] and tab.page.inner_text(".problem") == f"failed: {CAUSE}"

    tab.page.click(".name")
    assert tab.page.title() == f"{NAME} · Sizzle" and tab.page.inner_text("h1") == NAME
    assert tab.page.inner_text(".said") == SAID and tab.page.inner_text(".source dd").endswith(NAME)
    assert "".join(tab.page.locator("mark").all_text_contents()).split() == 2 * SAID.split()
    assert tab.page.locator("main i, h1 b, img[src=x], main script").count() == 0

    tab.page.click("text=Best moments")
    assert [tab.page.inner_text(part) for part in (".from", ".said", ".chips a >> nth=1")] == [NAME, SAID, TOPIC]
    assert tab.page.locator("main i, .from b, img[src=x], main script").count() == 0


def test_the_index_searches_sorts_turns_pages_and_remembers(tab):
    page = tab.page
    assert page.locator(".name").all_inner_texts()[:2] == [NAME, "old.mkv"]
    page.click("#next")
    assert page.locator(".card").count() == 4
    page.click(".name")
    page.go_back()
    assert page.inner_text("#shown") == "49–52 of 52"

    page.fill("[name=find]", "ZOE motion")
    page.wait_for_selector("text=1–1 of 1")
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
    tab.page.click("text=Best moments")
    tab.page.wait_for_selector(".tile")
    assert not tab.is_too_wide()


def test_a_search_finds_any_spoken_word_whatever_its_quotes_and_leads_to_the_phrase(tab):
    page = tab.page
    for typed in ("teacher", "TEACHER'S", '"old bike"', "d’you", "teachers bike"):
        page.fill("[name=find]", typed)
        page.wait_for_selector("text=1–1 of 1")
        assert page.locator(".name, .found bdi").all_inner_texts() == ["old.mkv", TALK[0][2]]
    assert page.locator(".found mark").all_inner_texts() == ["teacher’s", "bike,"]

    page.fill("[name=find]", "past the end")
    page.click(".found a")
    assert page.inner_text(".transcript .current span").strip() == TALK[2][2]
    assert play(file_of(tab.playing()[0])).bright_s == pytest.approx(np.array([[0, 0.5]]), abs=0.03)


def test_the_address_follows_what_plays_and_outlasts_the_next_scoring(tab, folder, tmp_path):
    tab.page.click(".name")
    tab.page.goto(f"{tab.page.url}#play=2")
    tab.wait_for_address("#t=1,3")
    tab.page.click(".highlight")
    tab.wait_for_address("#t=5.5,7.5")

    lake = publish(tmp_path, scored(video_row(folder / "videos #1" / NAME), [(1, 2, 0.9), (4.5, 8, 0.5)]))
    tab.page.goto(f"{Path(write_report(lake)).parent.as_uri()}/videos/{tab.page.url.rpartition('/')[2]}")
    tab.page.wait_for_function("() => player.readyState > 2")
    tab.page.evaluate("() => player.play()")  # A page that was reached by no click may not start by itself.
    tab.playing()
    assert tab.page.inner_text("#now") == "Highlight 2 · 0:04–0:08"
    assert tab.played_s()[0][0] == pytest.approx(1, abs=0.01)


def test_on_a_server_without_ranges_a_phrase_plays_from_its_start_to_its_end_or_is_grey(tab, address):
    page = tab.page
    page.goto(f"{address}/index.html")
    page.click("text=old.mkv")
    page.wait_for_selector("#unplayable")
    assert [each.is_disabled() for each in page.locator(".transcript button").all()] == [True, False, False]
    colours = page.locator(".transcript li").evaluate_all("lines => lines.map(line => getComputedStyle(line).color)")
    assert colours[0] != colours[1] == colours[2]

    page.click("text=goes on")
    page.wait_for_function("() => player.ended")
    assert playhead_s(tab) == pytest.approx(8.5, abs=0.1)

    page.goto(f"{page.url.partition('#')[0]}#t=5.9")
    tab.playing()
    assert tab.played_s()[0][0] == pytest.approx(0.4, abs=0.01)

    page.goto(f"{address}/index.html")
    page.click(".name")
    page.wait_for_function("() => document.querySelector('audio').src.startsWith('blob:')")
    page.evaluate("() => { document.querySelector('audio').currentTime = 2.5 }")
    page.wait_for_selector("text=at 0:06")


def test_the_best_moments_of_each_night_and_topic_play_in_a_row(tab):
    def shown():
        return page.locator(".playlist:visible").locator("h2, .highlight b").all_inner_texts()

    page = tab.page
    assert "as of 1 Jan 2027" in page.inner_text(".facts")
    page.click("text=Best moments")
    page.wait_for_selector(".current")
    assert shown() == ["1 Jan 2027 from 1 new video", "0:05–0:07", "0:01–0:03"]
    page.select_option("#period", "all")
    page.wait_for_selector("[data-period=all]")
    assert shown() == ["All time from 2 videos", "0:05–0:07", "0:05–0:07", "0:01–0:03", "0:02–0:03"]

    page.select_option("#period", "2026-12-31")
    page.wait_for_selector("[data-period='2026-12-31']")
    page.evaluate("() => { ended = []; document.addEventListener('ended', e => ended.push(e.target.duration), true) }")
    page.evaluate("() => { document.querySelector('video').defaultPlaybackRate = 4 }")
    page.click(".play-all:visible")
    page.wait_for_function("() => ended.length == 2")
    assert page.evaluate("ended") == pytest.approx([2, 1], abs=0.1)

    page.click(".chips a >> nth=1")
    page.wait_for_selector("text=found in none of these videos")
    page.select_option("#period", "2027-01-01")
    page.click("text=Open in its video >> visible=true")
    assert play(file_of(tab.playing()[0])).bright_s == pytest.approx(np.array([[0.2, 1.2]]), abs=0.03)
    assert page.inner_text("#now") == f"{TOPIC} 1 · 0:05–0:07"


def test_a_long_name_keeps_its_end_and_a_cause_is_whole(tab):
    card = tab.page.locator(".card").nth(2)
    assert card.locator(".name").inner_text().endswith("long_00.mp4")
    cut = card.locator("h2, .problem").evaluate_all("all => all.map(each => each.scrollHeight > each.clientHeight)")
    assert cut == [False, False]


def test_a_lost_summary_leaves_no_dead_player(browser, report, tmp_path):
    copy = shutil.copytree(report, tmp_path / "report", ignore=shutil.ignore_patterns("*.mp3"))
    with new_tab(browser) as tab:
        tab.open(copy / "index.html")
        tab.page.click(".name")
        tab.page.wait_for_selector("text=Its file is missing")
        assert tab.page.is_hidden("audio")


def test_on_a_phone_a_summary_shows_its_position_and_focus_stays_clear_of_the_player(tab):
    page = tab.page
    page.set_viewport_size(PHONE)
    page.click(".name")
    page.wait_for_selector(".current")
    page.evaluate("() => { document.querySelector('audio').currentTime = 2.5 }")
    page.wait_for_selector(".summary .playhead")
    track, playhead = (page.locator(f".summary {part}").bounding_box() for part in (".track", ".playhead"))
    assert (playhead["x"] - track["x"]) / track["width"] == pytest.approx(6 / 9, abs=0.01)

    page.locator(".transcript button").last.focus()
    while not page.evaluate("() => document.activeElement.matches('video')"):
        stage = page.locator(".stage").bounding_box()
        assert page.evaluate("() => document.activeElement.getBoundingClientRect().top") >= stage["y"] + stage["height"]
        page.keyboard.press("Shift+Tab")
