import itertools
import json
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote, urlsplit

import numpy as np
import psutil
import pytest
import requests
from tests.commands import command
from tests.media import write_scene
from tests.playback import play
from tests.reviewed_lake import DUNK_S, DURATION_S, PROMPT, Client, add_videos, copies, new_lake, serving
from tests.scored_lake import publish

from sizzle.labels.judgements import judgements
from sizzle.lake.lake import Lake
from sizzle.lake.publishing import Publisher
from sizzle.topics.store import topics_of
from sizzle_pipelines.review.desk import key_of


def judgement(video, start_s=6, answer="yes", **more):
    return {"video": key_of(video), "start_s": start_s, "end_s": start_s + 0.5, "answer": answer} | more


def previewed(app, video, folder):
    response = app.get(f"media/{key_of(video)}/preview.mp4?start=5&end=10")
    assert response.status_code == 200, response.text
    (folder / "preview.mp4").write_bytes(response.content)
    return play(folder / "preview.mp4")


def test_a_request_without_the_token_or_from_elsewhere_is_refused(app, lake, videos):
    address, token = urlsplit(app.url), urlsplit(app.url).path.strip("/")
    paths = ["", "judge", "static/app.js", f"media/{key_of(videos[0])}/still.jpg?time=1"]
    for path in paths:
        assert app.get(path).status_code == 200
        for prefix in ("/", f"/{token[:-1]}/", f"/{token}x/", "/é/"):
            response = app.get(prefix + path)
            assert response.status_code == 403 and token not in response.text

    strangers = [
        {"Origin": "https://example.com"},
        {"Origin": "null"},
        {"Origin": f"http://127.0.0.1:{address.port + 1}"},
        {"Host": f"example.com:{address.port}"},
        {"Host": "localhost.example.com", "Origin": "http://localhost.example.com"},
    ]
    for headers in strangers:
        assert app.get("", headers=headers).status_code == 403
        assert app.post("judgements", json=judgement(videos[0]), headers=headers).status_code == 403
    assert app.post("/judgements", json=judgement(videos[0])).status_code == 403
    assert judgements(lake) == []

    tunnel = {"Host": "localhost:9", "Origin": "http://localhost:9"}
    assert app.post("judgements", json=judgement(videos[0]), headers=tunnel).json() == {"yes": 1, "no": 0}


def test_only_the_media_that_the_lake_names_is_served(app, lake, videos, scene, tmp_path):
    (unlisted,) = copies(scene, tmp_path / "videos", ["unlisted.mkv"])
    publish(lake.uri, videos[1] | {"status": "deleted"})
    keys = [key_of(videos[1]), videos[0]["video_id"], "unlisted.mkv", quote(str(unlisted), safe=""), "%2E%2E"]
    for key, file in itertools.product(keys, ["preview.mp4", "clip.mp4", "still.jpg"]):
        assert app.get(f"media/{key}/{file}?start=0&end=1&time=0").status_code == 404
    for path in ["lake.json", "static/..%2Fapp.py", f"static/{quote(f'{lake.uri}/lake.json', safe='')}", "docs"]:
        assert app.get(path).status_code == 404

    Path(videos[0]["uri"]).write_bytes(b"another file")
    assert "has changed" in app.get(f"media/{key_of(videos[0])}/preview.mp4?start=0&end=1").json()["error"]


def test_bad_input_gets_a_message_and_changes_nothing(app, lake, videos):
    media = f"media/{key_of(videos[0])}"
    assert app.post("topics", json={"name": "Dunks", "prompt": PROMPT}).json() == {"topic": "Dunks"}
    refused = [
        *(
            app.get(f"{media}/preview.mp4?{query}")
            for query in ("start=5&end=5", "start=99&end=100", "start=nan&end=1")
        ),
        app.get(f"{media}/clip.mp4?start=0&end=1&aspect=wide"),
        app.post("judgements", json=judgement(videos[0], start_s=500)),
        app.post("judgements", json=judgement(videos[0], answer="perhaps")),
        app.post("judgements", json=judgement(videos[0], topic="unknown")),
        app.post("judgements", data="{", headers={"Content-Type": "application/json"}),
        app.post("topics", json={"name": "dunks", "prompt": "something else"}),
        app.post("topics", json={"name": " ", "prompt": PROMPT}),
    ]
    assert [(each.status_code, bool(each.json()["error"])) for each in refused] == [(400, True)] * len(refused)
    assert judgements(lake) == [] and [topic.prompts for topic in topics_of(Lake(lake.uri))] == [(PROMPT,)]

    page = app.get("judge?topic=<b>", headers={"Accept": "text/html"})
    assert page.status_code == 400 and "no topic &#39;&lt;b&gt;" in page.text
    assert "A search takes up to" in app.get("", params={"q": "long " * 300}).text


def test_every_page_of_an_empty_lake_opens_and_training_says_what_it_lacks(tmp_path):
    with serving(publish(tmp_path)) as app:
        assert [app.get(path).status_code for path in ("", "?q=goal", "judge", "train")] == [200] * 4
        assert "no highlights yet" in app.get("").text

        app.post("trainings", json={})
        while app.get("trainings").json()["is_running"]:
            time.sleep(0.1)
        assert "Training failed" in (page := app.get("train").text) and "`sizzle " in page and "code 1" not in page


def test_any_format_plays_and_so_does_sound_alone(app, lake, videos, tmp_path):
    assert previewed(app, videos[0], tmp_path).bright_s == pytest.approx(np.array([[1, 4]]), abs=0.03)

    (sound,) = add_videos(lake, [write_scene(tmp_path / "talk.flac", DURATION_S, DUNK_S, video=None, audio="flac")])
    assert previewed(app, sound, tmp_path).loud_s == pytest.approx(np.array([[1, 4]]), abs=0.05)


def test_a_lake_and_its_sources_may_be_on_s3(s3_bucket, scene, tmp_path):
    Lake(s3_bucket, create=True).store.write("raw/a.mkv", scene)
    (video,) = add_videos(lake := new_lake(f"{s3_bucket}/lake"), [f"{s3_bucket}/raw/a.mkv"])
    with serving(lake) as app:
        assert key_of(video) in app.get("", params={"q": PROMPT}).text
        assert previewed(app, video, tmp_path).bright_s == pytest.approx(np.array([[1, 4]]), abs=0.03)
        app.post("judgements", json=judgement(video))
    assert [each.start_s for each in judgements(lake)] == [6]


def test_it_works_beside_a_run_and_never_judges_content_that_has_replaced_what_was_seen(app, lake, videos):
    with Publisher(lake):
        assert app.post("topics", json={"name": "dunks", "prompt": PROMPT}).ok
        assert app.post("judgements", json=judgement(videos[0], topic="dunks")).ok
        assert len(app.post("suggestions", json={"topic": "dunks", "tab": "a", "count": 2}).json()) == 2

    (edited,) = add_videos(Lake(lake.uri), [videos[1]["uri"]], content="second")
    assert app.post("judgements", json=judgement(videos[1], topic="dunks")).status_code == 404
    assert key_of(edited) in app.get("", params={"q": PROMPT}).text
    assert [each.content_id for each in judgements(lake, "dunks")] == [videos[0]["content_id"]]


def test_two_tabs_get_different_moments_and_lose_none_of_each_others_judgements(app, lake, videos):
    def deal(tab, count=2, **more):
        moments = app.post("suggestions", json={"topic": "dunks", "tab": tab, "count": count} | more).json()
        return [(each["video_id"], each["start_s"], each["end_s"]) for each in moments]

    app.post("topics", json={"name": "dunks", "prompt": PROMPT})
    first, second = deal("first"), deal("second")
    assert len({*first, *second}) == 4
    deal("first", 0, skipped=first[:1])  # It is closed, having skipped one and not shown the other.
    rest = deal("second", 20, held=second)
    assert first[0] not in rest and any(
        each[0] == first[1][0] and each[1] < first[1][2] and first[1][1] < each[2] for each in rest
    )

    def judge(start_s):
        with Client(app.url) as tab:
            assert tab.post("judgements", json=judgement(videos[0], start_s)).ok

    with ThreadPoolExecutor(4) as tabs:
        list(tabs.map(judge, range(8)))
    app.post("judgements", json=judgement(videos[0], 3, answer=None))
    assert sorted(each.start_s for each in judgements(lake)) == [0, 1, 2, 4, 5, 6, 7]


def test_the_command_listens_on_loopback_and_a_kill_loses_no_saved_judgement(lake, videos):
    saved, enough = [], threading.Event()

    def keep_judging(video):
        with Client(url) as tab, suppress(requests.RequestException):
            for start_s in range(DURATION_S):
                tab.post("judgements", json=judgement(video, start_s)).raise_for_status()
                saved.append((video["content_id"], start_s))
                if len(saved) >= 7:
                    break
        enough.set()

    line = [sys.executable, "-m", "sizzle_pipelines.cli", "review", "--lake", lake.uri, "--json"]
    with psutil.Popen(line, stdout=subprocess.PIPE) as server, ThreadPoolExecutor(3) as tabs:
        try:
            url = json.loads(server.stdout.readline())["url"]
            port = urlsplit(url).port
            assert [tuple(each.laddr) for each in server.net_connections()] == [("127.0.0.1", port)]
            assert "Cannot listen on port" in command("review", "--lake", lake.uri, "--port", port, expect=2).err
            tabs.map(keep_judging, videos)
            enough.wait()
        finally:
            server.kill()

    assert len(saved) >= 7 and {(each.content_id, each.start_s) for each in judgements(lake)} >= set(saved)
    with serving(lake) as app:
        assert app.post("judgements", json=judgement(videos[0], 23, "no")).json()["yes"] >= len(saved)
