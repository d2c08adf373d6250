"""The demo, and every `sh`, `sql` and `python` example of the README and the docs."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pandas
import pytest
from scripts.write_reference import pages
from tests import commands
from tests.lakes import query

from sizzle.cache import cached_folder
from sizzle.demo.sample import SAMPLE_NAME, write_sample

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("docs/*.md"))]
EXAMPLES = {
    page.name: found
    for page in PAGES
    if (found := re.findall(r"^```(sh|sql|python)\n(.*?)^```", page.read_text(), re.M | re.S))
}


@pytest.fixture(scope="module")
def demo(sizzle, tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")
    shutil.copytree(cached_folder(SAMPLE_NAME, write_sample), folder / "videos")
    return folder, sizzle("demo", folder / "videos", "--lake", folder / "lake")


def test_the_demo_finds_the_crash_and_not_the_credits(demo):
    folder, done = demo
    highlights = pandas.read_parquet(folder / "lake/highlights")
    assert set(highlights["name"]) == {"race.mp4", "replay.mp4"}  # The empty track has none.
    race = highlights[highlights["name"] == "race.mp4"]
    assert any("terrible crash" in text for text in race["text"]) and race["start_s"].between(3, 35).all()
    assert "terrible crash" in done.out and Path(done.out.split()[-1]).name == "index.html"
    topics = pandas.read_parquet(folder / "lake/topic_highlights")
    assert sorted(topics["name"]) == ["race.mp4", "replay.mp4"] and topics["text"].str.contains("crash").all()
    searched = done.out.partition("$ sizzle search")[2].splitlines()
    assert "wonderful victory" in searched[2] and "$ sizzle topics add crashes" in done.out
    origins = query(folder, "select distinct origin from '@/lake/words/*.parquet' order by 1")
    assert origins == [{"origin": "subtitles"}, {"origin": "transcript"}]


def run_process(*arguments):
    done = subprocess.run(arguments, capture_output=True, text=True)
    assert done.returncode == 0, arguments[-1] + done.stderr


def run_shell(code):
    """A plain `sizzle` line runs in this process, which saves importing torch and MLflow for each."""
    for part in re.split(r"^(sizzle [\w ./,=-]+)\n", code, flags=re.M):
        if re.fullmatch(r"sizzle .*", part):
            commands.command(*part.split()[1:])
        elif part:
            run_process("sh", "-ec", part)


@pytest.mark.parametrize("page", EXAMPLES)
def test_the_examples_run(demo, page, monkeypatch, tmp_path):
    folder, _ = demo
    shutil.copytree(folder / "lake", tmp_path / "lake")
    (tmp_path / "videos").symlink_to(folder / "videos")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    for language, code in EXAMPLES[page]:
        if language == "sql":
            assert query("", code.partition(";")[0])
            query("", code)
        elif language == "python":
            run_process(sys.executable, "-c", code)
        else:
            run_shell(code)


def test_the_reference_pages_are_current():
    for path, text in pages():
        assert path.read_text() == text, "run `just docs`"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
