"""Which rows of `videos` a `forget` means. Whatever is in doubt is refused."""

import difflib
import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Sequence
from contextlib import suppress
from datetime import datetime

from sizzle.errors import UsageError
from sizzle.ingest.legacy_content import LegacyContent
from sizzle.lake.location import canonical_uri
from sizzle.lake.schemas import RENAMED_TO, Row

MOST_SHOWN = 10
MOST_COMPARED = 5000  # Comparing spellings is slow.
_UNITS_S = {"s": 1, "min": 60, "h": 3600, "d": 86_400, "w": 7 * 86_400, "y": 365.25 * 86_400}


def age_s(text: str) -> float:
    """Stricter than other lengths of time: `90` and `6m`, meant as days and months, would forget nearly everything."""
    match = re.fullmatch(r"\s*(\d{1,9}(?:\.\d+)?)\s*([a-z]+)\s*", text.lower())
    if not match or match[2] not in _UNITS_S:
        raise UsageError(f"Write --older-than as 30min, 12h, 90d, 8w or 2y, not as {text!r}.")
    return float(match[1]) * _UNITS_S[match[2]]


def arrived_at(video: Row) -> datetime:
    """When a run first saw it or, if the file has been replaced since, when that was. A future date counts as none."""
    return max(
        video["first_seen_at"], min(video["source_modified_at"] or video["first_seen_at"], video["processed_at"])
    )


def spellings(text: str) -> set[str]:
    """`text` as a name, URI or id, and as a path from here."""
    found = {text}
    with suppress(UsageError, ValueError, RuntimeError):
        found.add(canonical_uri(text))
    return set(map(_composed, found))


def is_renamed(video: Row) -> bool:
    return video["status"] == "deleted" and (video["error"] or "").startswith(RENAMED_TO)


class VideoChooser:
    def __init__(self, videos: Sequence[Row], legacy: LegacyContent) -> None:
        self._legacy = legacy
        self._videos, self._by_key = videos, defaultdict[str, list[Row]](list)
        for video in videos:
            for key in {video["video_id"], _composed(video["name"]), _composed(video["uri"])}:
                self._by_key[key].append(video)

    def matches(self, text: str) -> list[Row]:
        """A name, URI, path or id means one video. Only `*` is a wildcard, since names often hold brackets."""
        if found := [video for key in spellings(text) for video in self._by_key.get(key, [])]:
            return self._one_video(text, found)
        if "*" not in text:
            return []
        by_name = self._like("name", {_composed(text)})
        # `*talk*` must not take all of a source that is called `talks`.
        return by_name if by_name or text.startswith("*") else self._like("uri", spellings(text))

    def _like(self, column: str, patterns: Collection[str]) -> list[Row]:
        either = re.compile("|".join(".*".join(map(re.escape, each.split("*"))) for each in patterns), re.DOTALL)
        return [video for video in self._videos if either.fullmatch(_composed(video[column]))]

    def no_match(self, text: str) -> UsageError:
        names = [video["name"] for video in self._videos]
        near = [name for name in names if f"/{name}".casefold().endswith(f"/{text}".casefold())]
        near = near or difflib.get_close_matches(text[:500], names[:MOST_COMPARED], n=1)
        advice = f"Did you mean {near[0]!r}?" if near else "Give a name, uri or video_id from the videos table."
        return UsageError(f"Nothing was forgotten: the lake has no video {text!r}. {advice}")

    def _content(self, video: Row) -> object:
        """The same for copies alone. Different files can share an id of lake format 1, but not its ETag too."""
        if not video["content_id"]:
            return video["uri"]
        return self._legacy.hash_of(video) or (video["content_id"], video["source_version"])

    def _one_video(self, text: str, found: list[Row]) -> list[Row]:
        if not (current := [video for video in found if not is_renamed(video)]):
            earlier = set(map(_lineage, found))
            for video in self._videos:
                is_successor = _lineage(video) in earlier or _new_uri(found[0]) == video["uri"]
                if is_successor and not is_renamed(video):
                    raise UsageError(
                        f"Nothing was forgotten: {text!r} has been renamed. Did you mean {video['uri']!r}?"
                    )
            return found
        places = {video["uri"]: self._content(video) for video in current}
        if len(set(places.values())) > 1:
            shown = "".join(f"\n  {uri}" for uri in sorted(places)[:MOST_SHOWN])
            raise UsageError(f"Nothing was forgotten: {text!r} names {len(places)} videos. Give a uri:{shown}")
        return current

    def with_copies(self, chosen: Collection[Row]) -> list[Row]:
        """With the videos that have the same bytes, which hold the same words, and the rows of their earlier names."""
        contents = {self._content(video) for video in chosen}
        taken = [video for video in self._videos if self._content(video) in contents]
        left_behind = [video for video in self._videos if is_renamed(video) and self._content(video) not in contents]
        while True:  # A file may have been renamed several times.
            uris, lineages = {video["uri"] for video in taken}, set(map(_lineage, taken))
            more = [each for each in left_behind if _lineage(each) in lineages or _new_uri(each) in uris]
            if not more:
                return sorted(taken, key=lambda video: video["uri"])
            ids = {video["video_id"] for video in more}
            taken, left_behind = taken + more, [each for each in left_behind if each["video_id"] not in ids]


def _new_uri(renamed: Row) -> str:
    return renamed["error"].removeprefix(RENAMED_TO).removesuffix(".")


def _lineage(video: Row) -> tuple:
    """What a rename leaves as it is."""
    return video["first_seen_at"], video["size_bytes"]


def _composed(text: str) -> str:
    return unicodedata.normalize("NFC", text)
