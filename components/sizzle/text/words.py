"""The words of a video with their four text features, found one window at a time."""

import hashlib
import re
import shutil
from collections.abc import Iterable, Sequence
from functools import cached_property, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from sizzle.cache import cached_folder, digest
from sizzle.errors import UsageError
from sizzle.lake.schemas import TIMED_WORDS
from sizzle.text.affect import (
    BUNDLED_MODEL,
    DIMENSIONS,
    AffectModel,
    ContextAffect,
    PretrainedAffect,
    affect_form,
    read_affect_model,
)
from sizzle.text.cues import Cue
from sizzle.text.languages import VERSION_COLUMNS, choose_versions
from sizzle.text.networks import (
    FAST_ENCODER,
    WORD_VECTORS,
    converted_whisper,
    converted_word_vectors,
    whisper_fingerprint,
    write_fast_encoder,
)
from sizzle.text.seams import mend_seams
from sizzle.text.settings import WHISPER_SIZES, SpeechSettings
from sizzle.text.vectors import PretrainedVectors
from sizzle.timeline import SPEECH_RATE_HZ

if TYPE_CHECKING:
    from sizzle.media.sound import Sound
    from sizzle.text.alignment import Aligner
    from sizzle.text.part_of_speech import Tagger
    from sizzle.text.transcription import Transcriber
    from sizzle.text.word import Word

VERSION = 1  # Raising it makes every lake transcribe all its videos again at its next run.
GRAPH_VERSION = 1  # Raise it when the graph of Whisper's encoder changes, so that it is made again.
SHORTEST_WORD_S = 0.01
OVERRUN_S = 5.0  # How far a cue may outlast its video and still have its last words moved inside.


def words_space(settings: SpeechSettings) -> str:
    """A name that changes with anything that would change the words."""
    speech = settings.speech and (_whisper_id(settings), settings.speech_language)
    size = settings.speech_model if settings.speech_model in WHISPER_SIZES else "own"
    source = f"whisper-{size}" if settings.speech else "subtitles"
    return f"{source}-{digest(VERSION, speech, settings.subtitle_language, _affect_id(settings))}"


def prepare(settings: SpeechSettings) -> Path:
    """One folder with all that a `WordFinder` loads. The first call fetches and converts the networks."""
    if settings.speech and settings.speech_language:
        _check_language(settings.speech_language, converted_whisper(settings.speech_model))

    def build(folder: Path) -> None:
        shutil.copyfile(settings.affect_model or BUNDLED_MODEL, folder / "affect.json")
        if isinstance(affect := read_affect_model(folder / "affect.json"), PretrainedAffect):
            if affect.vectors_sha256 != WORD_VECTORS.fingerprint():
                raise UsageError("The affect model was fitted to other word vectors. Run `sizzle affect fit` again.")
            shutil.copytree(converted_word_vectors(), folder / "vectors")
        if settings.speech:
            shutil.copytree(converted_whisper(settings.speech_model), folder / "whisper")
            write_fast_encoder(settings.speech_model, folder / "whisper" / FAST_ENCODER)

    whisper = settings.speech and (_whisper_id(settings), GRAPH_VERSION)
    return cached_folder(f"words-{digest(whisper, _affect_id(settings))}", build)


def _whisper_id(settings: SpeechSettings) -> str:
    return whisper_fingerprint(settings.speech_model)


def _affect_id(settings: SpeechSettings) -> tuple[str, str]:
    if settings.affect_model:
        read_affect_model(settings.affect_model)
    model = (settings.affect_model or BUNDLED_MODEL).read_bytes()
    return hashlib.sha256(model).hexdigest(), WORD_VECTORS.fingerprint()


def _check_language(language: str, whisper: Path) -> None:
    known = sorted(set(re.findall(r'"<\|([a-z]{2,3})\|>"', (whisper / "tokenizer.json").read_text("utf-8"))))
    if language not in known:
        raise UsageError(f"Whisper has no language {language!r}. Set speech_language to one of: {', '.join(known)}.")


class WordFinder:
    """Each model is loaded when a window first needs it."""

    def __init__(self, folder: Path, settings: SpeechSettings, threads: int = 1, device: str = "cpu") -> None:
        self._folder, self._settings, self._threads, self._device = folder, settings, threads, device

    def find(self, sound: "Sound | None", start_s: float, end_s: float, cues: Sequence[Cue] | None) -> pa.Table:
        """The words that belong to one window. Some may lie a few seconds past its end; no other window gives them.

        `sound` includes the lead and tail of the window, and `cues` are those of the whole video. A transcript may come
        in several languages, of which `join_windows` keeps one.
        """
        if cues:
            return self._table(*self._from_subtitles(sound, start_s, end_s, cues), "subtitles")
        if self._settings.speech and sound is not None and sound.samples.any():
            return self._from_speech(sound.resampled(SPEECH_RATE_HZ), start_s, end_s)
        return _no_words()

    def _from_subtitles(
        self, sound: "Sound | None", start_s: float, end_s: float, cues: Sequence[Cue]
    ) -> tuple[list["Word"], bool]:
        from sizzle.text.subtitle_words import aligned_words, in_english, spread_words, starting_in

        own = starting_in(cues, start_s, end_s)
        english = bool(own) and in_english(cues, own, self.aligner)
        if english and sound is not None:
            return aligned_words(cues, own, sound.resampled(SPEECH_RATE_HZ), self.aligner), True
        return spread_words(cues, own), english

    def _from_speech(self, sound: "Sound", start_s: float, end_s: float) -> pa.Table:
        from sizzle.text.listening import OVERHEAR_S, Listener
        from sizzle.text.voice import SHORTEST_SPEECH_S, between, handover_s, speech_pieces

        start_s, end_s = handover_s(sound, start_s), handover_s(sound, end_s)
        pieces = speech_pieces(sound, start_s, end_s + OVERHEAR_S)
        if not between(pieces, start_s, end_s, SHORTEST_SPEECH_S):
            return _no_words()
        language = self._settings.speech_language or self._transcriber.only_language
        tables = []
        for version in Listener(self._transcriber, sound, pieces, start_s, end_s).versions(language, self.aligner):
            if table := self._table(version.words, version.language == "en", "transcript"):
                for name in VERSION_COLUMNS:
                    table = table.append_column(name, pa.repeat(getattr(version, name), len(table)))
                tables.append(table.append_column("is_seam", pa.array(version.seams)))
        return pa.concat_tables(tables) if tables else _no_words()

    def _table(self, words: Sequence["Word"], english: bool, origin: str) -> pa.Table:
        from sizzle.text.word import bare

        if not words:
            return _no_words()
        written = [word.written for word in words]
        columns: dict[str, Sequence[object]] = {
            "word": [bare(word) for word in written],
            "start_s": [word.start_s for word in words],
            "end_s": [word.end_s for word in words],
            "origin": [origin] * len(words),
            "written": written,
        }
        if english:
            columns["pos_weight"] = self._tagger.weights(written)
            columns |= dict(zip(DIMENSIONS, self._rate([affect_form(bare(word)) for word in written]), strict=True))
        return pa.table({name: columns.get(name, [None] * len(words)) for name in TIMED_WORDS.names}, TIMED_WORDS)

    def _rate(self, words: list[str]) -> list[list[float]]:
        distinct, rows = np.unique(words, return_inverse=True)
        if isinstance(self._affect, ContextAffect):
            ratings = self._affect.rate(distinct.tolist())
        else:
            ratings = self._affect.rate(distinct.tolist(), self._vectors)
        return ratings[rows].round(4).T.tolist()

    @cached_property
    def aligner(self) -> "Aligner":
        from sizzle.text.alignment import Aligner

        return Aligner()

    @cached_property
    def _transcriber(self) -> "Transcriber":
        from sizzle.text.transcription import Transcriber

        return Transcriber(self._folder / "whisper", self._threads, self._device)

    @cached_property
    def _tagger(self) -> "Tagger":
        from sizzle.text.part_of_speech import Tagger

        return Tagger()

    @cached_property
    def _affect(self) -> AffectModel:
        return read_affect_model(self._folder / "affect.json")

    @cached_property
    def _vectors(self) -> PretrainedVectors:
        return PretrainedVectors(self._folder / "vectors", self._threads)


@lru_cache(1)
def shared_finder(folder: Path, settings: SpeechSettings, threads: int) -> WordFinder:
    """So that a process loads each model once, whether it checks subtitles or extracts."""
    return WordFinder(folder, settings, threads)


def _no_words() -> pa.Table:
    return pa.Table.from_batches([], TIMED_WORDS)


def join_windows(tables: Iterable[pa.Table], duration_s: float) -> pa.Table:
    """The words of all windows, given in any order: in order of time, not overlapping, and inside the video."""
    windows = sorted((table for table in tables if len(table)), key=lambda table: table["start_s"][0].as_py())
    if not windows:
        return _no_words()
    words = pa.concat_tables(windows)
    if "language" in words.column_names:
        words = mend_seams(choose_versions(words))
    starts_s, ends_s = np.array(words["start_s"].to_pylist()), np.array(words["end_s"].to_pylist())
    count = min(_count_inside(starts_s, ends_s, duration_s), int(duration_s / SHORTEST_WORD_S))
    starts_s, ends_s = _without_overlaps(starts_s[:count], ends_s[:count], duration_s)
    columns = {name: words[name][:count] for name in TIMED_WORDS.names} | {"start_s": starts_s, "end_s": ends_s}
    return pa.table(columns, TIMED_WORDS)


def _count_inside(starts_s: np.ndarray, ends_s: np.ndarray, duration_s: float) -> int:
    """Subtitles may go on after their video ends. Only the words that finish a cue already begun are kept."""
    count = int(np.flatnonzero(starts_s < duration_s).max(initial=-1)) + 1
    while 0 < count < len(starts_s) and starts_s[count] <= min(ends_s[count - 1] + 1e-6, duration_s + OVERRUN_S):
        count += 1
    return count


def _without_overlaps(starts_s: np.ndarray, ends_s: np.ndarray, duration_s: float) -> tuple[np.ndarray, np.ndarray]:
    """Words that overlap meet halfway, and each gets a least length. Times are whole milliseconds."""
    edges_ms = np.column_stack([starts_s, ends_s]).ravel() * 1000
    meeting_ms = (edges_ms[1:-1:2] + edges_ms[2::2]) / 2
    edges_ms[1:-1:2], edges_ms[2::2] = np.minimum(edges_ms[1:-1:2], meeting_ms), np.maximum(edges_ms[2::2], meeting_ms)
    least_ms = (np.arange(len(edges_ms)) + 1) // 2 * round(SHORTEST_WORD_S * 1000)
    slack_ms = np.maximum.accumulate(edges_ms.round() - least_ms)
    edges_s = (np.clip(slack_ms, 0, int(duration_s * 1000) - least_ms.max(initial=0)) + least_ms) / 1000
    return np.ascontiguousarray(edges_s[::2]), np.ascontiguousarray(edges_s[1::2])
