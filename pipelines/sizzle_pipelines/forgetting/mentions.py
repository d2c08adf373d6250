"""Finding the names and ids of some videos in text, and taking them out of JSON records."""

import re
from collections.abc import Collection, Iterable
from pathlib import PurePosixPath
from typing import Any

from sizzle.lake.forgotten import IN_PLACE_OF_A_NAME

ID_START = 10  # Exported files are named by so many characters of a `video_id`.
_HEX = re.compile(f"[0-9a-f]{{{ID_START},}}")
_PATTERN_KEYS = ("include", "exclude")  # Such settings name a file without its suffix too.


class Words:
    """Finds any of very many texts as a whole word, in any letter case."""

    def __init__(self, words: Iterable[str]) -> None:
        self._words = {word.lower() for word in words if word}
        self._lengths = set(map(len, self._words))
        endings = "|".join({re.escape(word[-3:]) for word in self._words})
        self._ends = re.compile(rf"(?=({endings})(?!\w))")

    def are_in(self, text: str) -> bool:
        text = text.lower()
        for end in (match.end(1) for match in self._ends.finditer(text) if self._words):
            for start in (end - length for length in self._lengths if length <= end):
                if text[start:end] in self._words and not (
                    start and re.fullmatch(r"[\w-]\w", text[start - 1 : start + 1])
                ):
                    return True
        return False


class Mentions:
    """A file's name counts in any folder, since it may have moved, but not in the URIs of the videos that stay."""

    def __init__(self, names: Collection[str], ids: Iterable[str], kept_uris: Collection[str] = ()) -> None:
        paths = list(map(PurePosixPath, names))
        self._names = Words(path.name if path.suffix else f"/{path.name}" for path in paths)
        self._stems = Words(path.stem for path in paths)
        self._ids, self._kept_uris = {each[:ID_START] for each in ids}, kept_uris

    def has_id(self, text: str) -> bool:
        return any(found[:ID_START] in self._ids for found in _HEX.findall(text))

    def are_in(self, text: str) -> bool:
        return text not in self._kept_uris and (self.has_id(text) or self._names.are_in(text))

    def taken_from(self, value: Any, key: str = "") -> Any:
        """A JSON value less each string that mentions one of the videos, and less what it says of that video."""
        if isinstance(value, list):
            return [self.taken_from(each, key) for each in value]
        if isinstance(value, dict):
            is_theirs = self.are_in(str(value.get("uri", "")))
            return dict(
                (IN_PLACE_OF_A_NAME, IN_PLACE_OF_A_NAME)
                if self.are_in(key)
                else (key, IN_PLACE_OF_A_NAME if is_theirs and key == "error" else self.taken_from(each, key))
                for key, each in value.items()
            )
        if isinstance(value, str) and (self.are_in(value) or (key in _PATTERN_KEYS and self._stems.are_in(value))):
            return IN_PLACE_OF_A_NAME
        return value
