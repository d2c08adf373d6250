"""What is to be erased. It is worked out first and written to the lake, so that any command can finish the job."""

import json
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass, field
from functools import cache
from itertools import chain, filterfalse
from typing import Self

from sizzle.errors import SizzleError, StorageError
from sizzle.ingest.discovery import SourceFile
from sizzle.ingest.hashing import READERS, hash_of
from sizzle.ingest.legacy_content import LegacyContent
from sizzle.ingest.moves import PATIENCE_S
from sizzle.ingest.rows import file_row
from sizzle.labels.store import ever_labelled
from sizzle.lake.forgotten import entry_for
from sizzle.lake.hls import stat_source
from sizzle.lake.lake import Lake
from sizzle.lake.layout import FORGETTING
from sizzle.lake.location import open_store
from sizzle.lake.schemas import Row
from sizzle_pipelines.forgetting.choosing import is_renamed

NAMED, RETENTION = "named", "retention"


@dataclass(frozen=True)
class Erasure:
    names: dict[str, str]  # By `video_id`.
    entries: list[Row]  # For the list of what stays out.
    content_ids: list[str] = field(default_factory=list)  # Present and earlier ones.
    footage_ids: dict[str, str | None] = field(default_factory=dict)  # What each becomes, if other videos have it.
    is_named: bool = False

    def save(self, lake: Lake) -> None:
        lake.store.write(FORGETTING, json.dumps(asdict(self)).encode())

    @classmethod
    def unfinished(cls, lake: Lake) -> Self | None:
        try:
            return cls(**json.loads(lake.store.read(FORGETTING)))
        except FileNotFoundError:
            return None
        except (ValueError, TypeError) as error:
            uri = lake.store.uri_of(FORGETTING)
            raise StorageError(f"{uri} is damaged. Delete it, and repeat the last `sizzle forget`.") from error


def content_ids_of(lake: Lake, videos: Sequence[Row], others: Sequence[Row]) -> dict[str, set[str]]:
    """By `video_id`. Labels tell of a file's earlier content, and of that of a pruned one, by the name alone."""
    held, other_names = ({row[column] for row in others} for column in ("content_id", "name"))
    labelled = defaultdict(set)
    for content_id, name in ever_labelled(lake):
        labelled[name].add(content_id)
    found = {}
    for video in videos:
        earlier = set() if video["name"] in other_names else labelled[video["name"]] - held
        is_own = video["content_id"] not in held or video["content_id"] in labelled[video["name"]]
        found[video["video_id"]] = earlier | ({video["content_id"]} - {None} if is_own else set())
    return found


def new_footage_ids(
    videos: Sequence[Row], others: Sequence[Row], content_ids: Collection[str]
) -> dict[str, str | None]:
    """A `footage_id` is the `content_id` of the first of its videos, so re-encodes that stay need another."""
    old = {*content_ids, *(video[column] for video in videos for column in ("footage_id", "video_id"))}
    new: dict[str, str | None] = dict.fromkeys(old - {None} - {row["content_id"] for row in others})
    for row in others:
        if row["footage_id"] in new:
            new[row["footage_id"]] = new[row["footage_id"]] or row["content_id"]
    return new


def entries_of(videos: Sequence[Row], legacy: LegacyContent, reason: str, models: Mapping[str, list[str]]) -> list[Row]:
    """What keeps these videos out. A file is read now if the lake has no hash of it, or it is named and has changed."""
    store_of, unreachable = cache(lambda source: open_store(source, PATIENCE_S)), set[str]()

    def read_now(video: Row, *, has_hash: bool) -> list[tuple[Row, str]]:
        """Its file's row and hash, if that is needed and can be had."""
        try:
            store = store_of(video["source"])
            if video["source"] not in unreachable and (entry := stat_source(store, video["name"])):
                file = SourceFile(video["video_id"], store, entry)
                is_needed = not has_hash if file.is_as_in(video) else reason == NAMED
                return [(file_row(file), whole)] if is_needed and (whole := hash_of(file)) else []
        except SizzleError:
            unreachable.add(video["source"])
        return []

    def entries(video: Row) -> list[Row]:
        whole = legacy.hash_of(video)
        files = [(video, whole)]
        # Retention is spared reading a bucket of lake format 1: an ETag stands for the whole content.
        if reason == NAMED or not (whole or (video["content_id"] and video["uri"].startswith("s3://"))):
            files += read_now(video, has_hash=bool(whole))
        if reason == NAMED and (video["status"] == "deferred" or not any(its_hash for _, its_hash in files)):
            files.append((video | {"source_version": None}, None))  # It may still be arriving, or be restored.
        return [entry_for(row, its_hash, reason, models[video["video_id"]]) for row, its_hash in files]

    with ThreadPoolExecutor(READERS) as pool:
        return list(chain.from_iterable(pool.map(entries, filterfalse(is_renamed, videos))))
