"""Which subtitle files and tracks are a video's speech, and in what order of preference, by their names alone."""

import re
import unicodedata
from collections.abc import Iterable
from pathlib import PurePosixPath

from sizzle.text.settings import SpeechSettings

SUBTITLE_SUFFIXES = (".srt", ".vtt", ".ass", ".ssa")  # In order of preference.
MOST_CANDIDATES = 4  # Of files, and of tracks, that are read for one video.

# In a file's name, beside or in place of a language.
_NEUTRAL_WORDS = {"sdh", "cc", "hoh", "default", "auto", "orig", "original", "und", "full", "dialogue", "transcript"}
_NEUTRAL_WORDS |= {"sub", "subs", "subtitles", "captions", "utf8"}
# Names that are in use and that ISO 639 does not give, in lower case and without accents.
_OTHER_NAMES = {
    "zh-hans": "chs sc gb zhs cn zh-cn zh-sg simplified chinese-simplified 简 简体 简中 简体中文 简英 简日",
    "zh-hant": "cht tc big5 zht zh-tw zh-hk traditional chinese-traditional 繁 繁体 繁體 繁中 繁體中文 繁英 繁日",
    "zh": "cmn mandarin 中文 中英",
    "yue": "yue cantonese",
    "pt-br": "pob pb ptbr brazilian portuguese-brazil",
    "pt": "portugues",
    "es": "espanol castellano latino",
    "ja": "jp jap jpsc jptc 日本語",
    "ko": "한국어",
    "fil": "fil filipino",
    "el": "greek",
    "he": "iw",
    "fa": "farsi",
    "de": "deutsch",
    "fr": "francais",
    "it": "italiano",
    "nl": "nederlands",
    "pl": "polski",
    "sv": "svenska",
    "tr": "turkce",
    "ru": "русскии",
}
_TAG_OF_NAME = {name: tag for tag, names in _OTHER_NAMES.items() for name in names.split()}
_NOT_THE_SPEECH = re.compile(r"\b(comm?ent\w*|komment\w*|descri\w*|trivia|chapters?|chat|thumbnails?)\b|评论|解説")
_PART_OF_IT = re.compile(r"\b(forced?|forces|forzad\w+|forzat\w|erzwungen\w*|foreign|signs?|songs?|s&s)\b|强制|強制")
_ALL_OF_IT = re.compile(r"\b(full|complete?|dialog(ue)?s?|(non|not|no|un)\W?forced)\b")


def choose_sidecars(video_name: str, subtitle_names: Iterable[str], settings: SpeechSettings) -> list[str]:
    """Which of the subtitle files in a video's folder are its own, best first.

    `film.mp4` owns `film.srt`, `film.mp4.srt`, `film.en.srt` and `film.pt-BR.sdh.srt`. It owns neither
    `film.part2.srt`, which is another video's, nor `film.en.forced.srt`, which holds only the foreign lines.
    """
    video = PurePosixPath(video_name.lower())
    stem = f"{video.stem}."
    ranked = []
    for name in subtitle_names:
        base = name.rpartition("/")[2].lower()
        if not base.startswith(stem) or not base.endswith(SUBTITLE_SUFFIXES):
            continue
        *parts, suffix = base.removeprefix(stem).split(".")
        tags = [tag for part in parts if f".{part}" != video.suffix and (tag := _without_neutral_words(part))]
        languages = [tag for tag in tags if tag == _plain(settings.subtitle_language) or _language_tag(tag)]
        others = [tag for tag in tags[bool(languages) :] if tag not in languages]
        is_own = tags[:1] == languages[:1] and all(tag.isdigit() and len(tag) < 3 for tag in others)  # `film.en.2.srt`
        if is_own and is_whole_speech(" ".join(parts)):
            rank = language_rank(tags[0] if tags else None, settings)
            ranked.append((rank, SUBTITLE_SUFFIXES.index(f".{suffix}"), len(name), name))
    return [name for *_, name in sorted(ranked)[:MOST_CANDIDATES]]


def is_whole_speech(title: str) -> bool:
    """False for the title of a commentary, or of only the signs, the songs or the foreign lines."""
    title = _plain(title)
    return not _NOT_THE_SPEECH.search(title) and (not _PART_OF_IT.search(title) or bool(_ALL_OF_IT.search(title)))


def language_rank(tag: str | None, settings: SpeechSettings) -> int:
    """The very tag that was asked for comes first, then its language, then an unstated one, then any other."""
    if not tag or tag == "und":
        return 2
    given, wanted = (_language_tag(_plain(each)) or _plain(each) for each in (tag, settings.subtitle_language))
    return 0 if given == wanted else 1 if given.partition("-")[0] == wanted.partition("-")[0] else 3


def _plain(text: str) -> str:
    letters = (each for each in unicodedata.normalize("NFD", text.lower()) if not unicodedata.combining(each))
    return unicodedata.normalize("NFC", "".join(letters)).replace("_", "-")


def _without_neutral_words(part: str) -> str:
    """`English (SDH)` gives `english`, and `chs&eng` gives `chs-eng`."""
    return "-".join(word for word in re.findall(r"\w+", _plain(part)) if word not in _NEUTRAL_WORDS)


def _language_tag(name: str) -> str | None:
    """`en` for `en`, `eng` or `english`; `en-gb` for `eng-gb`; `zh-hans` for `chs` or `zh-hans-cn`."""
    from iso639 import Lang, is_language

    primary, *subtags = name.split("-")
    if tag := _TAG_OF_NAME.get("-".join([primary, *subtags[:1]])) or _TAG_OF_NAME.get(primary):
        return tag
    code = next((Lang(form).pt1 for form in (primary, primary.title()) if is_language(form)), None)
    return "-".join([code, *subtags[:1]]) if code else None
