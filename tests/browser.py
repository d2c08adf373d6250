"""Headless Chromium, with a record of all that a page complains of and asks for."""

import shutil
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from playwright.sync_api import Page, sync_playwright

DESKTOP, PHONE = {"width": 1280, "height": 800}, {"width": 375, "height": 720}
CHROMIUM = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)


@dataclass
class Tab:
    page: Page
    errors: list[str] = field(default_factory=list)
    requests: list[str] = field(default_factory=list)

    def open(self, path):
        self.page.goto(Path(path).as_uri())

    def requests_outside(self, folder):
        return [url for url in self.requests if not url.startswith((f"{Path(folder).as_uri()}/", "data:"))]

    def playing(self):
        """Wait until the player is playing, pause it, and return its file's URL and its time."""
        self.page.wait_for_function(
            """() => {
                const player = document.getElementById("player");
                const started = !player.paused && !player.seeking && player.readyState > 2;
                const moved = Array.from(player.played).some((_, i) => player.played.end(i) > player.played.start(i));
                return started && moved && (player.pause(), true);
            }"""
        )
        return self.page.eval_on_selector("#player", "player => [player.currentSrc, player.currentTime]")

    def played_s(self):
        """The stretches of its file that the player has played."""
        ranges = "player => Array.from(player.played, (_, i) => [player.played.start(i), player.played.end(i)])"
        return [(start_s, end_s) for start_s, end_s in self.page.eval_on_selector("#player", ranges) if end_s > start_s]

    def wait_for_address(self, ending):
        self.page.wait_for_function("ending => location.href.endsWith(ending)", arg=ending)

    def is_too_wide(self):
        return self.page.evaluate("() => document.documentElement.scrollWidth > innerWidth")


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        flags = ["--disable-gpu", "--disable-quic", "--disable-sync", "--mute-audio"]
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=flags)
        yield browser
        browser.close()


@contextmanager
def new_tab(browser, viewport=DESKTOP, **options):
    with browser.new_context(viewport=viewport, **options) as context:
        tab = Tab(context.new_page())
        tab.page.on("console", lambda message: message.type in ("error", "warning") and tab.errors.append(message.text))
        tab.page.on("pageerror", lambda error: tab.errors.append(str(error)))
        tab.page.on("request", lambda request: tab.requests.append(request.url))
        yield tab
