"""What the server keeps between requests. None of it is a judgement, so a kill loses nothing that was saved."""

import threading
from pathlib import Path
from typing import Annotated

import pyarrow as pa
import pyarrow.compute as pc
from fastapi import Depends, HTTPException, Request

from sizzle.cache import digest
from sizzle.lake.lake import Lake
from sizzle.lake.schemas import USABLE_STATUSES, VIDEOS, Row
from sizzle.topics.store import topic_named
from sizzle_pipelines.review.dealing import Dealer
from sizzle_pipelines.review.training import Trainings


def key_of(video: Row) -> str:
    """How pages name a video. It changes with the content, so a judgement cannot land on footage that nobody saw."""
    return f"{video['video_id']}-{digest(video['content_id'])}"


class Desk:
    def __init__(self, lake: Lake, patience_s: float, config: Path | None = None) -> None:
        self._lake, self.patience_s = lake, patience_s
        self.trainings = Trainings(lake.uri, config)
        self._dealers: dict[str | None, Dealer] = {}
        self._videos, self._versions = VIDEOS.empty_table(), set[tuple[str, str]]()
        self._lock = threading.Lock()

    @property
    def lake(self) -> Lake:
        """As it is now: a run or another command may have changed it since the last request."""
        return self._lake.as_it_is_now()

    def topic(self, name: str | None) -> str | None:
        """As the lake spells it. A blank is None: highlights in general."""
        return topic_named(self.lake, name).name if name else None

    def dealer(self, topic: str | None) -> Dealer:
        with self._lock:
            if topic not in self._dealers:
                self._dealers[topic] = Dealer(self.lake, topic)
            return self._dealers[topic]

    def videos(self) -> pa.Table:
        """Those that can be played. The table is read again only when it has changed."""
        with self._lock:
            if (versions := {(each.path, each.version) for each in self._lake.store.list("videos")}) != self._versions:
                self._videos = self._lake.read("videos").filter(pc.field("status").isin(USABLE_STATUSES))
                self._versions = versions
            return self._videos

    def videos_of(self, moments: list[Row]) -> dict[str, Row]:
        """By id. A video that a run has just pruned is absent."""
        ids = pa.array([moment["video_id"] for moment in moments], pa.string())
        return {video["video_id"]: video for video in self.videos().filter(pc.field("video_id").isin(ids)).to_pylist()}

    def video(self, key: str) -> Row:
        """No path ever comes from a request: only the sources in `videos` can be opened."""
        for video in self.videos_of([{"video_id": key.partition("-")[0]}]).values():
            if key_of(video) == key:
                return video
        raise HTTPException(404, "The lake has no such video, or its file has changed. Load the page again.")


def _desk_of(request: Request) -> Desk:
    return request.app.state.desk


TheDesk = Annotated[Desk, Depends(_desk_of)]
