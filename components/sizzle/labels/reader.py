"""A user's label file, checked against the lake's videos. It is taken whole or not at all."""

import difflib
import math
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from sizzle.errors import UsageError
from sizzle.labels.formats import LabelFile, read_label_file
from sizzle.labels.schema import KINDS, SPLITS, VIDEO_COLUMNS, as_judgement, folded, label_table
from sizzle.labels.times import SPREADSHEET_HINT, TIMECODE, Notation, number
from sizzle.tablefile import Cell, Row

if TYPE_CHECKING:
    from sizzle.labels.timecodes import Timeline

TIMES = ("start_s", "end_s")
FAULTS_SHOWN = 20
SHORTEST_S = {"highlight": 0.25, "reviewed": 0.25, "audio": 0.1, "semantic": 0.1}  # The last two may mark one word.
POINT_S = 3.0  # A marker with no length stands for this much around it.
ANSWERS = dict.fromkeys(("yes", "y", "true", "1"), True) | dict.fromkeys(("no", "n", "false", "0"), False)


@dataclass(frozen=True)
class Given:
    """What a file may leave unsaid."""

    video: str | None = None
    topic: str | None = None
    frame_rate: float | None = None  # Of its timecodes, if not the video's.
    start_timecode: str | None = None  # Of the video's first frame on the editor's timeline.


@dataclass(frozen=True)
class Video:
    content_id: str | None
    name: str
    uri: str
    status: str
    duration_s: float | None
    frame_rate: float | None
    start_timecode: str | None
    timecode_rate: float | None


class VideoIndex:
    """Finds a video by its `uri`, or by a `name` that only one video has."""

    COLUMNS = ("content_id", "name", "uri", "status", "duration_s", "frame_rate", "start_timecode", "timecode_rate")

    def __init__(self, videos: pa.Table) -> None:
        self._named: defaultdict[str, list[Video]] = defaultdict(list)
        for row in videos.select(self.COLUMNS).to_pylist():
            video = Video(**row)
            for key in {_composed(video.name), _composed(video.uri)}:
                self._named[key].append(video)

    def __contains__(self, text: str) -> bool:
        return text in self._named

    def find(self, text: str) -> Video:
        """ValueError says why `text` names no one video that can be labelled."""
        found = self._named.get(_composed(text)) or self._named.get(_composed(text).replace("\\", "/"))
        if not found:
            raise ValueError(f"the lake has no video {text!r}. {self._advice(text)}")
        found = [video for video in found if video.status != "deleted"] or found
        if len({video.content_id for video in found}) > 1:
            raise ValueError(f"{len(found)} videos are named {text!r}. Give the uri, such as {found[0].uri!r}")
        video = max(found, key=lambda video: video.duration_s or 0)
        if not video.content_id or not video.duration_s:
            raise ValueError(f"{text!r} has not been read (it is {video.status}). `sizzle status` says why")
        return video

    def _advice(self, text: str) -> str:
        near = [key for key in self._named if key.endswith("/" + text) or key.casefold() == text.casefold()]
        if not near and len(self._named) <= 5000:  # Comparing spellings is slow.
            near = difflib.get_close_matches(text[:500], self._named, n=1, cutoff=0.8)
        return f"Did you mean {min(near, key=len)!r}?" if near else "Give a name or uri from the videos table"


def read_labels(path: Path, videos: pa.Table, topics: Collection[str] = (), given: Given | None = None) -> pa.Table:
    """The file's labels. `videos` holds the lake's rows, with `VideoIndex.COLUMNS`, and `topics` its topics' names."""
    given = given or Given()
    file = read_label_file(path, of_one_video=bool(given.video))
    if file.of_markers and not given.video:
        raise UsageError(f"{path.name} is a list of markers, which names no video. Name it with --video.")
    reader = _RowReader(file, VideoIndex(videos), topics, given)
    labels, faults = {}, dict[str, str]()
    stated: dict[tuple[str, str], tuple[str, str]] = {}
    for row in file.table.rows:
        try:
            for label in reader.labels(row):
                for key in filter(label.get, VIDEO_COLUMNS):
                    value, place = stated.setdefault((label["content_id"], key), (label[key], row.place))
                    if value != label[key]:
                        raise ValueError(f"{key} is {label[key]!r}, but {place} gives this video {value!r}")
                labels[tuple(label.values())] = label  # A repeated row counts once.
        except ValueError as error:  # Markers share a video and a timeline, and so their faults.
            faults.setdefault(str(error) if file.of_markers else row.place, f"  {row.place}: {error}")
            if len(faults) > FAULTS_SHOWN:
                break
    if faults:
        shown = [*list(faults.values())[:FAULTS_SHOWN], *["  and more"] * (len(faults) > FAULTS_SHOWN)]
        raise UsageError("\n".join([f"No labels were added. Correct {path.name}:", *shown]))
    if not labels:
        raise UsageError(f"{path.name} holds no {'judgement: write yes or no' if reader.of_judgements else 'labels'}.")
    return label_table(labels.values())


class _RowReader:
    def __init__(self, file: LabelFile, index: VideoIndex, topics: Collection[str], given: Given) -> None:
        self._file, self._index, self._topics, self._given = file, index, topics, given
        rows = file.table.rows
        self.of_judgements = any("judgement" in row.cells for row in rows)
        self._notation = Notation.of((row.cells.get(key) for row in rows for key in TIMES), file.table.delimiter)
        self._starts = defaultdict[str | None, list[str]](list)  # Those given as timecode, by the video's name.
        for row in rows:
            if TIMECODE.fullmatch(start := str(row.cells.get("start_s"))):
                self._starts[self._name(row)].append(start)
        self._timelines: dict[str | None, Timeline | ValueError] = {}
        if (given.frame_rate or given.start_timecode) and not self._starts:
            raise UsageError("--frame-rate and --start-timecode are for timecodes, and the file has none.")
        if given.start_timecode and not TIMECODE.fullmatch(given.start_timecode):
            raise UsageError(f"--start-timecode must be like 01:00:00:00, not {given.start_timecode!r}.")

    def labels(self, row: Row) -> list[dict[str, Any]]:
        """One label, or those of a judgement, or none for a moment that was not judged."""
        if row.fault:
            raise ValueError(row.fault)
        answer = _choice(row, "judgement", ["skip", *ANSWERS])
        if self.of_judgements and answer not in ANSWERS:
            return []
        if not (name := self._name(row)):
            raise ValueError("video is blank")
        video = self._index.find(name)
        if self._given.video and video.content_id != self._index.find(self._given.video).content_id:
            raise ValueError(f"its video is {name!r}, but --video names another")
        kind = _choice(row, "kind", KINDS) or "highlight"
        topic = _topic(_text(row.cells.get("topic")) or self._given.topic, kind, self._topics)
        if self._given.topic and topic != _topic(self._given.topic, kind, self._topics):
            raise ValueError(f"its topic is {topic!r}, but --topic names another")
        start_s, end_s = self._stretch_s(row, video, kind)
        label = {
            "content_id": video.content_id,
            "name": video.name,
            "topic": topic,
            "kind": kind,
            "start_s": start_s,
            "end_s": end_s,
            "score": _score(row.cells.get("score")),
            "split": _choice(row, "split", SPLITS),
        } | {key: _text(row.cells.get(key)) for key in ("annotator", "category", "group")}
        if not answer:
            return [label]
        if kind != "highlight" or label["annotator"]:
            raise ValueError("a judgement takes no kind or annotator. Leave them blank")
        return as_judgement(label | {"score": None}, is_yes=ANSWERS[answer])  # A score beside it is the suggestion's.

    def _name(self, row: Row) -> str | None:
        """In an export, an apostrophe guards a name that a spreadsheet would take for a formula."""
        video, uri, name = (_text(row.cells.get(key)) for key in ("video", "uri", "name"))
        known = [text for text in (uri, name, name and name.removeprefix("'")) if text and text in self._index]
        return video or next(iter(known), None) or name or uri or self._given.video

    def _stretch_s(self, row: Row, video: Video, kind: str) -> tuple[float, float]:
        start, end = (row.cells.get(key) for key in TIMES)
        duration_s = video.duration_s or 0.0
        if TIMECODE.fullmatch(str(start)):
            timeline = self._timeline(self._name(row), video)
            start_s = timeline.seconds(str(start))
            if isinstance(frames := row.cells.get("frames"), float):
                end_s = start_s + frames / timeline.timecode.rate
            elif TIMECODE.fullmatch(str(end)):
                end_s = timeline.seconds(str(end))
            else:
                raise ValueError(f"the start is a timecode, and so must the end be, not {end or ''!r}")
        elif self._file.of_markers and start is not None and end is not None:
            start_s, end_s = (self._notation.seconds(each, duration_s) for each in (start, end))
        else:
            return _typed_stretch_s(row, video, self._notation, kind)
        if end_s < start_s:
            raise ValueError(f"the end ({end}) is not after the start ({start})")
        if not 0 <= start_s <= duration_s or end_s > math.ceil(duration_s):
            raise ValueError(f"{start_s:.2f} to {end_s:.2f} s lies outside {video.name!r}, of {duration_s:.2f} s")
        if end_s - start_s < SHORTEST_S[kind]:
            start_s, end_s = max(start_s - POINT_S / 2, 0), start_s + POINT_S / 2
        return round(start_s, 6), min(round(end_s, 6), duration_s)

    def _timeline(self, name: str | None, video: Video) -> "Timeline":
        from sizzle.labels.timecodes import Timeline

        if name not in self._timelines:
            given, usual = self._given, filter(None, ["00:00:00:00", self._file.usual_start])
            starts = (None, [given.start_timecode]) if given.start_timecode else (video.start_timecode, list(usual))
            rate = given.frame_rate or video.timecode_rate or video.frame_rate
            try:
                self._timelines[name] = Timeline.of(self._starts[name], video.duration_s or 0, rate, *starts)
            except ValueError as error:
                self._timelines[name] = error
        if isinstance(found := self._timelines[name], ValueError):
            raise found
        return found


def _topic(text: str | None, kind: str, topics: Collection[str]) -> str | None:
    """As the lake spells it. An unknown one is refused, since a slip would hide its labels from training."""
    if not text:
        return None
    if kind not in ("highlight", "reviewed"):
        raise ValueError(f"a label of a topic is a highlight or reviewed, not {kind}. Leave topic blank")
    spellings = (folded(text), folded(text.removeprefix("'")))  # Sizzle's own files guard text from spreadsheets so.
    if found := [name for spelling in spellings for name in topics if folded(name) == spelling]:
        return found[0]
    near = difflib.get_close_matches(text[:100], topics, n=1)
    raise ValueError(
        f"the lake has no topic {text!r}. " + (f"Did you mean {near[0]!r}?" if near else "`sizzle topics add` adds one")
    )


def _typed_stretch_s(row: Row, video: Video, notation: Notation, kind: str) -> tuple[float, float]:
    duration_s = video.duration_s or 0.0
    shown_s = math.ceil(duration_s)  # Players round a video's length, so an end may be that far out.
    start, end = row.cells.get("start_s"), row.cells.get("end_s")
    if start is None and end is None and kind == "reviewed":
        return 0.0, duration_s
    if start is None or end is None:
        raise ValueError("start_s or end_s is blank. Only a `reviewed` row may leave out its times, and then both")
    start_s, end_s = notation.seconds(start, shown_s), notation.seconds(end, shown_s)
    hint = f". {SPREADSHEET_HINT}" if notation.before_spreadsheet(start) or notation.before_spreadsheet(end) else ""
    if end_s <= start_s:
        raise ValueError(f"the end ({end}) is not after the start ({start}){hint}")
    if not 0 <= start_s < duration_s or end_s > shown_s:
        raise ValueError(f"{start} to {end} lies outside {video.name!r}, which lasts {duration_s:.2f} s{hint}")
    typed_start = notation.before_spreadsheet(start) or (None if ":" in str(start) else start)
    is_watched_from_start = kind == "reviewed" and start_s == 0  # Whole minutes are usual there.
    if (typed_end := notation.before_spreadsheet(end)) and typed_start is not None and not is_watched_from_start:
        raise ValueError(
            f"{start} to {end} may have been typed as {typed_start} to {typed_end}{hint}. "
            f"If whole minutes are meant, write {start_s:g} and {end_s:g}"
        )
    if end_s - start_s < min(1, duration_s):
        _check_short(start, end, kind, notation, shown_s)
    return start_s, min(end_s, duration_s)


def _check_short(start: str | float, end: str | float, kind: str, notation: Notation, shown_s: float) -> None:
    """Refuse a stretch of under a second if it is too short to be meant, or reads better as minutes and seconds."""
    start_s, end_s = notation.seconds(start, shown_s), notation.seconds(end, shown_s)
    fault = f"{start} to {end} lasts only {end_s - start_s:.2g} s"
    is_too_short = round(end_s - start_s, 6) < SHORTEST_S[kind]
    first, last = notation.as_minutes(start), notation.as_minutes(end)
    if first and last and notation.seconds(last, shown_s) <= shown_s:
        as_seconds = "" if is_too_short else f". If seconds are meant, write {start_s:g}s and {end_s:g}s"
        raise ValueError(f"{fault}. If these are minutes and seconds, write {first} and {last}{as_seconds}")
    if is_too_short:
        cause = "Times are seconds: write minutes and seconds as 1:05, not 1.05"
        if end_s < 1 and len(str(end)) > 6:
            cause = "A spreadsheet stores a time as a fraction of a day: format the columns as text"
        raise ValueError(f"{fault}, and the shortest {kind} label is {SHORTEST_S[kind]} s. {cause}")


def _score(cell: Cell) -> float | None:
    if cell is None:
        return None
    try:
        score = number(cell[:-1].strip()) / 100 if isinstance(cell, str) and cell.endswith("%") else number(cell)
    except ValueError:
        score = math.nan
    if not 0 <= score <= 1:
        raise ValueError(f"score is {cell!r}, but must be a number from 0 to 1")
    return score


def _choice(row: Row, key: str, choices: Sequence[str]) -> str | None:
    text = _text(row.cells.get(key))
    if text and text.lower() not in choices:
        raise ValueError(f"{key} is {text!r}, but must be one of {', '.join(choices)}")
    return text and text.lower()


def _text(cell: Cell) -> str | None:
    if isinstance(cell, float):  # A data frame makes 7.0 of the id 7 where its column has blanks.
        return str(cell).removesuffix(".0")
    return cell and _composed(cell).encode(errors="replace").decode()


def _composed(text: str) -> str:
    """macOS spells the accents in file names differently from how they are typed."""
    return unicodedata.normalize("NFC", text)
