"""Lakes of made-up features to search. A clip that shows something has the embedding of its description."""

from functools import cache

import numpy as np
import pyarrow as pa
from tests.scored_lake import publish, unread_row

from sizzle.cache import digest
from sizzle.encoders import siglip2
from sizzle.lake.features import Stamp, vectors
from sizzle.lake.kinds import Spaces
from sizzle.lake.lake import Lake
from sizzle.lake.schemas import TIMED_WORDS

SPACES = Spaces(visual="pictures-1", audio="sounds-1", clip_s=3.0, words="words-1")
WORD_S = 0.4


@cache
def _picture_of(description):
    """What sets this text apart, since all texts are much alike."""
    own, usual = siglip2.ENCODER.embed_texts([description, "a photo"])
    return 2 * (own - (own @ usual) * usual)


def new_lake(location, visual_encoder="siglip2"):
    lake = publish(location)
    lake.update_record(spaces=SPACES, settings={"visual_encoder": visual_encoder})
    return lake


def add_video(lake, name, clips=20, shows=None, says=None, seed=None, **columns):
    """`shows` gives descriptions by clip, and `says` sentences by their start. Returns the row of `videos`."""
    content_id = digest(seed or name, shows, says)
    noise = np.random.default_rng(int(content_id, 16)).normal(0, 768**-0.5, (clips, 768))
    for clip, description in (shows or {}).items():
        noise[clip] += _picture_of(description)
    words = [
        {"word": word, "written": f"{word} ", "origin": "subtitles"}
        | {"start_s": start_s + WORD_S * place, "end_s": start_s + WORD_S * (place + 1)}
        for start_s, sentence in (says or {}).items()
        for place, word in enumerate(sentence.split())
    ]
    known = {"content_id": content_id, "duration_s": 3.0 * clips, "has_video": True, "has_audio": False}
    video = unread_row("/videos", name, visual_space=lake.spaces.visual, **known | columns)
    tables = {"visual": pa.table({"embedding": vectors(noise)}), "words": pa.Table.from_pylist(words, TIMED_WORDS)}
    for kind, table in tables.items():
        lake.features.write(kind, video["video_id"], table, Stamp(video["content_id"]))
    publish(lake.uri, video)
    return video


def index_bytes(lake: Lake):
    return {entry.path: lake.store.read(entry.path) for entry in lake.store.list("index")}
