"""A lake of real files and made-up features, and the review app serving it.

Each video has a dunk from 6 to 9 s, when its picture is bright. The prompt suits a lay-up in it just as well, so only
judgements can tell them apart.
"""

import shutil
import threading
from contextlib import contextmanager

import numpy as np
import pyarrow as pa
import requests
from tests.scored_lake import publish, scored, video_row

from sizzle.encoders import siglip2
from sizzle.lake.features import Stamp, vectors
from sizzle.lake.kinds import Spaces
from sizzle.lake.lake import Lake
from sizzle.lake.schemas import TIMED_WORDS
from sizzle_pipelines.review.desk import Desk
from sizzle_pipelines.review.server import Server

PROMPT = "basketball"
DURATION_S, DUNK_S = 24, (6, 9)
DUNK_CLIP, LAY_UP_CLIP = 2, 6
STATISTICS = ("brightness", "contrast", "colourfulness", "flatness", "motion")


def new_lake(location):
    lake = publish(location)
    lake.update_record(
        spaces=Spaces("pictures-1", "sounds-1", 3.0, words="words-1"), settings={"visual_encoder": "siglip2"}
    )
    return lake


def copies(file, folder, names):
    folder.mkdir(exist_ok=True)
    return [shutil.copy(file, folder / name) for name in names]


def add_videos(lake, files, **options):
    return add_rows(lake, map(video_row, files), **options)


def add_rows(lake, rows, said="", content="first", duration_s=DURATION_S):
    """Each row of `videos` counts as content of its own. Returns them as they are published."""
    prompt, usual = siglip2.ENCODER.embed_texts([PROMPT, "a photo"], remember=True)
    shown, dunk = 2 * (prompt - (prompt @ usual) * usual), np.random.default_rng(0).normal(0, 768**-0.5, 768)
    dunk -= (dunk @ prompt) * prompt
    videos = []
    for row in rows:
        video = row | {"visual_space": lake.spaces.visual, "audio_space": lake.spaces.audio}
        video |= {"content_id": f"{content} {video['name']}", "duration_s": duration_s}
        random, clips = np.random.default_rng(list(video["content_id"].encode())), duration_s // 3
        pictures = random.normal(0, 768**-0.5, (clips, 768))
        pictures[DUNK_CLIP] += shown + dunk
        pictures[LAY_UP_CLIP] += shown - dunk
        videos.append(tables := scored(video, [(*DUNK_S, 0.5)], said=said))
        features = {
            "visual": pa.table({"embedding": vectors(pictures)} | {name: np.full(clips, 0.2) for name in STATISTICS}),
            "audio": pa.table({"embedding": vectors(random.random((clips, 8)))}),
            "words": pa.Table.from_pylist(tables["words"], TIMED_WORDS),
        }
        for kind, table in features.items():
            lake.features.write(kind, video["video_id"], table, Stamp(video["content_id"]))
    publish(lake.uri, *videos)
    return [tables["videos"][0] for tables in videos]


class Client(requests.Session):
    """It takes paths below the app's address, and no proxy."""

    def __init__(self, url):
        super().__init__()
        self.url, self.trust_env = url, False

    def request(self, method, path, **options):
        return super().request(method, requests.compat.urljoin(self.url, path), timeout=120, **options)


@contextmanager
def serving(lake):
    """The app in this process."""
    server = Server(Desk(Lake(lake.uri), patience_s=1))
    (thread := threading.Thread(target=server.run)).start()
    try:
        with Client(server.url) as client:
            yield client
    finally:
        server.stop()
        thread.join()
