"""What a file says of its audio tracks: flags, titles and languages."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from av.audio.stream import AudioStream
from av.stream import Disposition

_EXTRA_FLAGS = (
    Disposition.comment
    | Disposition.visual_impaired
    | Disposition.descriptions
    | Disposition.hearing_impaired
    | Disposition.karaoke
)
_COMMENTARY = r"[ck]omm?ent(?:ar|ár|air|o\b|\b)|коммент|コメンタリー|评论|評論|코멘터리"
_OTHER_EXTRAS = (
    r"des[ck]ri[pçzb]|h[öo]e?rfilm|visual(?:ly)?.impair|\b(?-i:AD)\b|\bDVS\b|тифло|解説|口述"
    r"|isolated|(?:music|score).only|\bM ?[&+] ?E\b|karaoke|instrumental"
)
_DENIED = re.compile(r"\b(?:no|non|without|ohne|sans|sin)\W+(?:audio\W*)?\w+", re.IGNORECASE)  # As "No commentary".
_GAME = re.compile(r"\b(?:game|gameplay|desktop|system)\b(?! of)", re.IGNORECASE)
_DESCRIPTION_LANGUAGES = ("qad", "nar")  # As broadcasters tag audio description.
_NO_LANGUAGE = ("und", "unk", "zxx", "mis", "mul")


class Label(NamedTuple):
    stream: int
    language: str  # Empty if it is not stated.
    is_extra: bool  # Description, commentary or the like.
    channels: int  # 0 if there is no decoder for it.


def ranked_labels(streams: Sequence[AudioStream]) -> list[Label]:
    """The likeliest main track first: one that can be decoded, is no extra, is the default, and comes early."""
    # Beside a game's sound, the commentary is the player's microphone.
    is_game = any(_GAME.search(_title(stream)) for stream in streams)
    extra = re.compile(_OTHER_EXTRAS if is_game else f"{_COMMENTARY}|{_OTHER_EXTRAS}", re.IGNORECASE)
    labels = []
    for stream in sorted(streams, key=lambda each: not each.disposition & Disposition.default):
        language = (stream.language or "").lower()
        is_extra = stream.disposition & _EXTRA_FLAGS or extra.search(_DENIED.sub("", _title(stream)))
        labels.append(
            Label(
                stream.index,
                "" if language in _NO_LANGUAGE else language,
                bool(is_extra) or language in _DESCRIPTION_LANGUAGES,
                max(stream.codec_context.layout.nb_channels, 1) if stream.codec_context else 0,
            )
        )
    return sorted(labels, key=lambda label: (not label.channels, label.is_extra))


def main_stream(streams: Sequence[AudioStream]) -> int:
    return ranked_labels(streams)[0].stream


def may_accompany(main: Label, other: Label) -> bool:
    """Whether `other` could be a part of the same recording, as a microphone is, and not an alternative to `main`."""
    if main.is_extra or other.is_extra or not other.channels:
        return False
    if main.language and other.language:  # Surround in a stated language is a finished mix.
        return main.language == other.language and not main.channels > 2 >= other.channels
    return True


def _title(stream: AudioStream) -> str:
    keys = ("title", "name", "handler_name", "track_name")
    return " ".join(value for key, value in stream.metadata.items() if key.lower() in keys).replace("_", " ")
