"""Forgetting videos, letting them back, and finishing a `forget` that was killed."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime
from fnmatch import fnmatchcase

from sizzle.errors import UsageError
from sizzle.ingest.legacy_content import LegacyContent
from sizzle.lake.forgotten import key_of, read_entries, write_entries
from sizzle.lake.lake import Lake
from sizzle.lake.publishing import Publisher
from sizzle.lake.schemas import Row
from sizzle_pipelines.forgetting.choosing import VideoChooser, age_s, arrived_at, spellings
from sizzle_pipelines.forgetting.erasing import erase
from sizzle_pipelines.forgetting.erasure import NAMED, RETENTION, Erasure, content_ids_of, entries_of, new_footage_ids
from sizzle_pipelines.forgetting.models import contents_by_model
from sizzle_pipelines.settings.groups import Settings

log = logging.getLogger(__name__)
EARLIER_NAME = "an earlier name"


@dataclass(frozen=True)
class Forgotten:
    videos: list[Row] = field(default_factory=list)  # Each with `video_id`, `name`, `uri` and why it is among them.
    models: list[str] = field(default_factory=list)  # Those trained or chosen on any of them, such as "highlights/3".
    re_encodes: list[str] = field(default_factory=list)  # The URIs of videos that look the same, and stay.
    already: list[str] = field(default_factory=list)  # What was named, and had been forgotten before.


def forget(lake: Lake, settings: Settings, texts: Sequence[str], older_than: str | None = None) -> Forgotten:
    """With both `texts` and `older_than`, only the videos that match the one and arrived before the other."""
    if not texts and older_than is None:
        raise UsageError("Name the videos to forget, or give --older-than.")
    if lake.record.imported:
        raise UsageError(f"{lake.uri} holds the imported set {lake.record.imported}, and no videos. Delete the lake.")
    oldest_s = None if older_than is None else age_s(older_than)
    with _holding(lake, settings) as publisher:
        rows, legacy = lake.read("videos").to_pylist(), LegacyContent(lake, mend=True)
        chooser, entries = VideoChooser(rows, legacy), read_entries(lake) if texts else []
        matches = {text: chooser.matches(text) for text in texts}
        already = [text for text, found in matches.items() if not found]
        for text in already:
            if not _entries_named(text, entries) and not ("*" in text and older_than):
                raise chooser.no_match(text)
        chosen = [video for found in matches.values() for video in found] if texts else rows
        if oldest_s is not None:
            now = min(datetime.now(UTC), lake.store.now())  # One wrong clock must not age every video.
            chosen = [video for video in chosen if (now - arrived_at(video)).total_seconds() > oldest_s]
        already = [text for text in already if "*" not in text]
        if not chosen:
            return Forgotten(already=already)
        videos, chosen_ids = chooser.with_copies(chosen), {video["video_id"] for video in chosen}
        names = {video["video_id"]: video["name"] for video in videos}
        others = [row for row in rows if row["video_id"] not in names]
        contents, learned = content_ids_of(lake, videos, others), contents_by_model(lake)
        models = {key: sorted(name for name in learned if learned[name] & ids) for key, ids in contents.items()}
        if publisher:
            content_ids, reason = set[str]().union(*contents.values()), NAMED if older_than is None else RETENTION
            footage_ids = new_footage_ids(videos, others, content_ids)
            new_entries = entries_of(videos, legacy, reason, models)
            erasure = Erasure(names, new_entries, sorted(content_ids), footage_ids, is_named=reason == NAMED)
            publisher.check_hold()
            erasure.save(lake)
            erase(lake, publisher, erasure)
    footages = {video["footage_id"] for video in videos} - {None}
    return Forgotten(
        [_described(video, is_chosen=video["video_id"] in chosen_ids) for video in videos],
        sorted({name for each in models.values() for name in each}),
        [row["uri"] for row in others if row["footage_id"] in footages],
        already,
    )


def let_back(lake: Lake, settings: Settings, texts: Sequence[str]) -> list[Row]:
    """Take videos off the list of what stays out, with their copies. The next run reads them as new ones."""
    if not texts:
        raise UsageError("Name the videos to let back, or give '*' for all.")
    with _holding(lake, settings) as publisher:
        entries, found = read_entries(lake), list[Row]()
        for text in texts:
            named = _entries_named(text, entries) or [each for each in entries if fnmatchcase(each["video_id"], text)]
            if not named:
                raise UsageError(f"Nothing was let back: no forgotten video is {text!r}. Give its name, uri or id.")
            if "*" not in text and all(len({each[column] for each in named}) > 1 for column in ("video_id", "hash")):
                raise UsageError(f"Nothing was let back: several forgotten videos were {text!r}. Give a uri or id.")
            found += named
        ids, hashes = ({each[column] for each in found} - {None} for column in ("video_id", "hash"))
        ids |= {each["video_id"] for each in entries if each["hash"] in hashes}
        if publisher:
            write_entries(lake, (each for each in entries if each["video_id"] not in ids))
    return overview([each for each in entries if each["video_id"] in ids])


def overview(entries: Sequence[Row]) -> list[Row]:
    """One row for each place at which a video stays out, newest first."""
    shown = ("video_id", "forgotten_at", "reason", "size_bytes", "models")
    return list({each["video_id"]: {name: each[name] for name in shown} for each in reversed(entries)}.values())


def finish(lake: Lake, publisher: Publisher) -> None:
    """Of a `forget` that was killed, if there is one."""
    if erasure := Erasure.unfinished(lake):
        erase(lake, publisher, erasure)
        models = ", ".join(sorted({name for entry in erasure.entries for name in entry["models"]})) or "none"
        log.info("Finished a `sizzle forget` that was cut short. Models that learned from its videos: %s.", models)


@contextmanager
def _holding(lake: Lake, settings: Settings) -> Iterator[Publisher | None]:
    """None in a dry run."""
    if settings.sources.dry_run:
        yield None
        return
    with Publisher(lake, settings.run.lease) as publisher:
        finish(lake, publisher)
        yield publisher


def _entries_named(text: str, entries: Sequence[Row]) -> list[Row]:
    keys = {text, *map(key_of, spellings(text))}
    return [each for each in entries if not keys.isdisjoint([each["video_id"], each["uri_key"], each["name_key"]])]


def _described(video: Row, *, is_chosen: bool) -> Row:
    why = "chosen" if is_chosen else "a copy" if video["content_id"] else EARLIER_NAME
    return {name: video[name] for name in ("video_id", "name", "uri")} | {"why": why}
