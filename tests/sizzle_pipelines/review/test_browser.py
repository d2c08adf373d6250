from pathlib import Path

import numpy as np
import pytest
from tests.browser import CHROMIUM, PHONE, chromium, new_tab
from tests.playback import play
from tests.reviewed_lake import DUNK_S, PROMPT, add_videos, copies

from sizzle.labels.judgements import judgements
from sizzle.lake.lake import Lake
from sizzle.topics.store import add_topic
from sizzle.topics.topic import Topic
from sizzle_pipelines.registry.models import resolve

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="Chromium is not on the PATH")
TOPIC = '-dunks <b>&"x"'
SAID = "</script><img src=x onerror=alert(1)> {{7*7}}"
JUDGEMENTS = 24


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def tab(browser, app):
    with new_tab(browser) as tab:
        tab.page.set_default_timeout(300_000)
        yield tab


def press_on(page, selector):
    """Reach it with Tab alone, and press Enter."""
    target = page.locator(selector).first
    target.wait_for()
    for _ in range(60):
        if target.evaluate("each => each === document.activeElement"):
            return page.keyboard.press("Enter")
        page.keyboard.press("Tab")
    raise AssertionError(f"Tab does not reach {selector}")


def on_screen(page):
    """The name, start and end of the moment, once it can be judged."""
    page.wait_for_selector("#yes[aria-disabled=false]")
    name, *times = page.locator("#name, #start, #end").all_inner_texts()[::-1]
    return name, *sorted(float(each.removeprefix("0:")) for each in times)


def is_dunk(start_s, end_s):
    return start_s < np.mean(DUNK_S) < end_s


def test_by_keyboard_from_a_search_to_a_promoted_model_and_a_downloaded_clip(tab, app, lake, scene, tmp_path):
    add_videos(lake, copies(scene, tmp_path / "videos", [f"<i>{number}.mkv" for number in range(20)]), said=SAID)
    page, keyboard = tab.page, tab.page.keyboard
    page.goto(app.url)
    keyboard.type(f"{PROMPT}\n")
    page.wait_for_selector("text=20 moments")
    press_on(page, ".highlight >> nth=1")
    tab.playing()
    press_on(page, "text=More like this >> visible=true")
    page.wait_for_selector("h2:has-text('Like <i>')")
    page.go_back()

    page.fill("#new-topic [name=name]", TOPIC)
    keyboard.press("Enter")
    answers, slip = {}, None
    for _ in range(JUDGEMENTS):
        name, start_s, end_s = on_screen(page)
        is_yes = is_dunk(start_s, end_s)
        if is_yes and not slip and sum(answers.values()) == 3:
            slip, is_yes = name, False
        answers[f"first {name}", start_s] = is_yes
        keyboard.press("y" if is_yes else "n")
    page.wait_for_selector(f"text={sum(answers.values())} yes, {JUDGEMENTS - sum(answers.values())} no")
    stored = {(each.content_id, int(10 * each.start_s + 0.01) / 10): each.is_yes for each in judgements(lake, TOPIC)}
    assert stored == answers and page.inner_text("h1") == f"Is this “{TOPIC}”?"
    assert page.locator("main i, h1 b, img[src=x]").count() == 0

    press_on(page, "main a:text-is('Train')")
    press_on(page, "#train")
    page.wait_for_selector("progress")
    assert app.get("judge").ok  # While it trains.
    page.wait_for_selector(".verdict, .notice:visible")
    own, other = map(float, page.locator(".bars b").all_inner_texts())
    assert page.inner_text(".verdict") == "Better" and own > other
    assert slip in page.locator(".tile:has-text('false alarm') .from").all_inner_texts()
    assert resolve(Lake(lake.uri), f"topics/{TOPIC}") is None
    press_on(page, "#promote")
    page.wait_for_selector("#promoted")
    assert resolve(Lake(lake.uri), f"topics/{TOPIC}").name in page.inner_text("#champion")

    page.goto(app.url)
    assert page.inner_text(".said") == SAID and page.locator("main i, img[src=x], main script").count() == 0
    press_on(page, ".download:visible")
    with page.expect_download() as download:
        keyboard.press("Enter")
    clip = play(download.value.path())
    assert download.value.suggested_filename.endswith("-6000-9000.mp4")
    assert clip.bright_s == pytest.approx(np.array([[0, 3]]), abs=0.03) and clip.length_s == pytest.approx(3, abs=0.05)
    assert tab.errors == [] and all(url.startswith((app.url, "blob:", "data:")) for url in tab.requests)


def test_keys_move_the_ends_skip_and_undo_and_the_next_moment_is_loaded_beforehand(tab, app, lake, videos):
    page, keyboard = tab.page, tab.page.keyboard
    add_topic(lake, Topic.of("dunks", [PROMPT]))
    page.goto(f"{app.url}judge?topic=dunks")
    name, start_s, end_s = first = on_screen(page)
    for key in ("ArrowLeft", "ArrowLeft", "Shift+ArrowLeft"):
        keyboard.press(key)
    assert on_screen(page) == pytest.approx((name, start_s - 1, end_s - 0.5))
    keyboard.press("y")
    page.wait_for_selector("#history >> text=Saved")
    (stored,) = judgements(lake, "dunks")
    assert (stored.start_s, stored.end_s) == pytest.approx((start_s - 1, end_s - 0.5), abs=0.1) and stored.is_yes

    second = on_screen(page)
    page.wait_for_function("() => fetchedFiles.has(waiting[1]?.clip)")
    page.evaluate("() => fetchedFiles.get(waiting[1].clip)")
    page.route("**/preview.mp4*", lambda route: route.abort())
    keyboard.press("s")
    assert len({first, second, on_screen(page)}) == 3
    page.unroute("**/preview.mp4*")
    keyboard.press("u")
    assert on_screen(page) == second and len(judgements(lake, "dunks")) == 1
    keyboard.press("u")
    page.wait_for_selector("text=0 yes, 0 no")
    assert on_screen(page)[0] == name and judgements(lake, "dunks") == []


def test_a_judgement_that_did_not_reach_the_lake_is_not_called_saved_and_is_sent_again(tab, app, lake, videos):
    page = tab.page
    page.goto(f"{app.url}judge")
    page.route("**/judgements", lambda route: route.abort())
    for key in "yn":
        on_screen(page)
        page.keyboard.press(key)
    page.wait_for_function("() => document.querySelectorAll('.is-unsaved').length == 2")
    assert page.inner_text("#tally") == "0 yes, 0 no" and judgements(lake) == []

    page.unroute("**/judgements")
    page.click("text=Try again")
    page.wait_for_selector("text=1 yes, 1 no")
    assert page.locator(".state").all_inner_texts() == ["Saved"] * 2 and len(judgements(lake)) == 2


def test_a_moment_that_cannot_be_played_can_only_be_skipped(tab, app, lake, videos):
    for video in videos:
        Path(video["uri"]).unlink()
    tab.page.goto(f"{app.url}judge")
    tab.page.wait_for_selector("text=is gone or has changed")
    tab.page.keyboard.type("ys")

    assert tab.page.locator("#history b").all_text_contents() == ["skip"] and judgements(lake) == []


def test_on_a_phone_results_are_judged_by_touch_and_no_page_is_too_wide(browser, app, lake, scene, tmp_path):
    add_videos(lake, copies(scene, tmp_path / "videos", [f"{'long_' * 30}{number}.mkv" for number in range(2)]))
    topic = add_topic(lake, Topic.of("w" * 60, [PROMPT])).name
    with new_tab(browser, PHONE, has_touch=True, color_scheme="dark") as tab:
        page = tab.page
        page.goto(f"{app.url}?topic={topic}&q={PROMPT}")
        page.tap(".yes:visible")
        page.wait_for_selector(".yes[aria-pressed=true]")
        page.reload()
        assert page.locator("[aria-pressed=true]").all_text_contents() == ["Yes"] and not tab.is_too_wide()
        page.tap(".yes:visible")
        page.wait_for_selector(".yes[aria-pressed=true]", state="detached")
        assert judgements(lake, topic) == []

        page.tap(".bar >> text=Judge")
        on_screen(page)
        page.tap("#no")
        page.wait_for_selector("text=0 yes, 1 no")
        assert not tab.is_too_wide()
        page.tap(".bar >> text=Train")
        page.wait_for_selector("#train")
        assert not tab.is_too_wide() and tab.errors == []
