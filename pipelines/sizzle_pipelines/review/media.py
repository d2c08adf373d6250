"""Any stretch of a lake's videos, in a form that every browser plays, and as a clip to keep."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated
from urllib.parse import quote

from fastapi import APIRouter, HTTPException, Query, Response

from sizzle.errors import UsageError
from sizzle.export.clips import LONGEST_CLIP_S, write_clip
from sizzle.export.export import stem_of
from sizzle.lake.schemas import Row
from sizzle.render.footage import Footage
from sizzle.render.sources import Sources
from sizzle.render.styling import Style
from sizzle.report.previews import still, write_preview
from sizzle.temporary import temporary_file
from sizzle_pipelines.review.desk import Desk, TheDesk

router = APIRouter(prefix="/media/{key}")
Seconds = Annotated[float, Query(ge=0, allow_inf_nan=False)]
_KEPT = {"Cache-Control": "private, max-age=3600, immutable"}  # The address changes with the content.
_still_slots = threading.Semaphore(max((os.cpu_count() or 1) // 2, 1))  # A page of stills leaves cores for playing.


@router.get("/preview.mp4")
def preview(desk: TheDesk, key: str, start: Seconds, end: Seconds) -> Response:
    video = desk.video(key)
    end = min(end, video["duration_s"])
    if not start < end <= start + LONGEST_CLIP_S:
        raise UsageError(f"A preview lies within its video, and is at most {LONGEST_CLIP_S // 60} minutes long.")
    with _footage(desk, video) as footage, temporary_file() as draft:
        write_preview(draft, footage, start, end)
        return Response(draft.read_bytes(), media_type="video/mp4", headers=_KEPT)


@router.get("/still.jpg")
def thumbnail(desk: TheDesk, key: str, time: Seconds) -> Response:
    video = desk.video(key)
    with _still_slots, _footage(desk, video) as footage:
        if jpeg := still(footage, min(time, video["duration_s"])):
            return Response(jpeg, media_type="image/jpeg", headers=_KEPT)
    raise HTTPException(404, "The video has no picture there.")


@router.get("/clip.mp4")
def clip(desk: TheDesk, key: str, start: Seconds, end: Seconds, aspect: str = "", captions: bool = False) -> Response:
    video = desk.video(key)
    with temporary_file() as draft:
        write_clip(draft, desk.lake, video, start, end, Style(aspect or None, captions))
        shape = f"-{aspect.replace(':', 'x')}" if aspect else ""
        name = f"{stem_of(video)}-{round(1000 * start)}-{round(1000 * end)}{shape}.mp4"
        headers = {"Content-Disposition": f"attachment; filename*=UTF-8''{quote(name)}"}
        return Response(draft.read_bytes(), media_type="video/mp4", headers=headers)


@contextmanager
def _footage(desk: Desk, video: Row) -> Iterator[Footage]:
    """`Sources` remembers an outage, so each request has its own."""
    with Sources(desk.lake, desk.patience_s).footage(video) as footage:
        yield footage
