"""Reading subtitles: a file beside a video, or the text tracks inside it."""

import re
import warnings
from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING

from sizzle.errors import UsageError
from sizzle.text.cues import Cue, spoken_cues
from sizzle.text.settings import SpeechSettings
from sizzle.text.subtitle_choice import MOST_CANDIDATES, is_whole_speech, language_rank

if TYPE_CHECKING:
    from av import Packet
    from av.container import InputContainer
    from pysubs2 import SSAEvent

Readers = Sequence[Callable[[], list[Cue]]]  # Each gives what is spoken in one file or track, or raises UsageError.

MAX_SUBTITLE_BYTES = 32 * 2**20
MAX_CUE_CHARACTERS = 20_000
TEXT_CODECS = {"mov_text", "subrip", "srt", "ass", "ssa", "webvtt", "text"}
_TRACK = "The subtitle track"

_TIME = r"(?:(\d{1,2}):)?(\d{1,2}):(\d{1,2})(?:[.,](\d{1,9})|:(\d{3}))?"
_ARROW = r"(?:[-–—]{1,3} ?>|→)"
_TIMING = re.compile(rf"\s*{_TIME}\s*{_ARROW}\s*{_TIME}(?:\s.*)?")
_MEANT_AS_TIMING = re.compile(r"\s*-?\d[^\s>]*\s*-->|\s*\d+:\d\d:\d\d[.,]\d+\W+\d+:\d\d:\d\d[.,]\d+\s*$")
_INLINE_TIME = re.compile(r"<[\d:.]+>")
_ASS_DRAWING = re.compile(r"\\p[1-9]")
_ASS_EVENT = re.compile(r"^[ \t]*Dialogue:", re.MULTILINE)


def check_size(size_bytes: int, name: str) -> None:
    if size_bytes > MAX_SUBTITLE_BYTES:
        raise UsageError(f"{name} is larger than the limit for subtitles, {MAX_SUBTITLE_BYTES // 2**20} MiB.")


def read_cues(data: bytes, name: str) -> list[Cue]:
    """What is spoken in an SRT, WebVTT or ASS file, in order of time. The content decides which it is."""
    from pysubs2 import SSAFile

    from sizzle.textfile import decode_text

    check_size(len(data), name)
    text = decode_text(data, name).replace("\ufeff", "").rstrip("\x1a\0")
    text = "\n".join(text.replace("\r\r\n", "\n").splitlines())
    if not text.strip():
        raise UsageError(f"{name} is empty. Export it again, or remove it.")
    has_header = text.lstrip().upper().startswith("WEBVTT")
    try:
        with warnings.catch_warnings(action="ignore"):  # They are about styles.
            if _ASS_EVENT.search(text):
                events = SSAFile.from_string(_ass_events(text, name), "ass").events
            else:
                webvtt = has_header or name.lower().endswith(".vtt")
                events = SSAFile.from_string(_subrip(text, name, webvtt), "srt", keep_html_tags=True).events
    except ValueError as error:
        raise UsageError(f"{name} cannot be read as subtitles: {str(error)[:200]}") from error
    if not events and not has_header:
        raise UsageError(f"{name} has no timed lines such as `00:01:05,500 --> 00:01:07,000`. Use SRT, WebVTT or ASS.")
    return _cues(events, name)


def _ass_events(text: str, name: str) -> str:
    """The lines of dialogue alone, so that a fault in a style costs nothing."""
    lines = [line.strip() for line in text.split("\n")]
    for number, line in enumerate(lines, 1):
        if line.startswith("Dialogue:") and line.count(",") < 9:
            raise UsageError(f"{name}, line {number}: an ASS line needs ten fields, but this is {line[:80]!r}.")
    return "\n".join(line for line in lines if line.startswith("Dialogue:"))


def _subrip(text: str, name: str, webvtt: bool) -> str:
    """SRT or WebVTT as strict SRT.

    pysubs2 would take a timing line in any other spelling, and WebVTT's notes and cue names, for spoken text.
    """
    blocks: list[list[str]] = []
    in_cue = False
    for number, line in enumerate(text.split("\n"), 1):
        if timing := _TIMING.fullmatch(line):
            start, end = _stamp(*timing.groups()[:5]), _stamp(*timing.groups()[5:])
            if end < start:
                raise UsageError(f"{name}, line {number}: the cue ends before it starts: {line.strip()[:80]!r}.")
            if in_cue and len(blocks[-1]) > 1 and blocks[-1][-1].rstrip(".").isdigit():
                blocks[-1].pop()  # This cue's number.
            blocks.append([f"{start} --> {end}"])
            in_cue = True
        elif _MEANT_AS_TIMING.match(line):
            raise UsageError(
                f"{name}, line {number}: cannot read the times in {line.strip()[:80]!r}. "
                "Write them as `00:01:05,500 --> 00:01:07,000`."
            )
        elif webvtt and in_cue and not line.strip() and (not line or len(blocks[-1]) > 1):
            in_cue = False
        elif in_cue and line.strip():
            blocks[-1].append(line.strip())
    # Each text is one line that starts with a tag and has no plain colon, so none can pass for times or a number.
    return "".join(
        timing + "\n{}" + _INLINE_TIME.sub("", r"\N".join(lines)).replace(":", "&#58;") + "\n\n"
        for timing, *lines in blocks
    )


def _stamp(hours: str | None, minutes: str, seconds: str, fraction: str | None, milliseconds: str | None) -> str:
    return f"{hours or '':0>2}:{minutes:0>2}:{seconds:0>2},{fraction or milliseconds or '':0<3.3}"


def text_tracks(container: "InputContainer", origin_s: float, settings: SpeechSettings) -> Readers:
    """The tracks that may hold the speech, best first. `origin_s` is the timestamp at which playback starts.

    If there are any, the container is left at its end. In MP4 and MOV only those tracks' bytes are read.
    """
    import av
    from av.stream import Discard, Disposition

    tracks = [
        track
        for track in container.streams.subtitles
        if track.codec_context
        and track.codec_context.name in TEXT_CODECS
        and not track.disposition & (Disposition.forced | Disposition.comment | Disposition.descriptions)
        and is_whole_speech(" ".join(track.metadata.get(key, "") for key in ("title", "name", "handler_name")))
    ]
    tracks.sort(key=lambda t: (language_rank(t.language, settings), not t.disposition & Disposition.default))
    packets: dict[int, list[Packet]] = {track.index: [] for track in tracks[:MOST_CANDIDATES]}
    sizes_bytes, failure = dict.fromkeys(packets, 0), ""
    for stream in container.streams:
        stream.discard = Discard.default if stream.index in packets else Discard.all
    try:
        for packet in container.demux(tracks[:MOST_CANDIDATES]) if tracks else ():
            if packet.pts is not None and packet.size:
                sizes_bytes[packet.stream_index] += packet.size
                if sizes_bytes[packet.stream_index] <= MAX_SUBTITLE_BYTES:
                    packets[packet.stream_index].append(packet)
    except av.FFmpegError as error:
        failure = str(error.strerror)

    def read(index: int) -> list[Cue]:
        check_size(sizes_bytes[index], _TRACK)
        if failure:
            raise UsageError(f"{_TRACK} cannot be read: {failure}.")
        try:
            return _cues([event for packet in packets[index] for event in _events(packet, origin_s)], _TRACK)
        except av.FFmpegError as error:
            raise UsageError(f"{_TRACK} cannot be read: {error.strerror}.") from error

    return [partial(read, index) for index in packets]


def _events(packet: "Packet", origin_s: float) -> "list[SSAEvent]":
    """FFmpeg gives every text codec as the fields of an ASS line."""
    from pysubs2 import SSAEvent

    start_ms = round(1000 * ((packet.pts or 0) * packet.time_base - origin_s))
    end_ms = start_ms + round(1000 * (packet.duration or 0) * packet.time_base)
    texts = (getattr(subtitle, "ass", b"").decode(errors="replace").split(",", 8)[-1] for subtitle in packet.decode())
    return [SSAEvent(start=start_ms, end=end_ms, text=text) for text in texts]


def _cues(events: "list[SSAEvent]", name: str) -> list[Cue]:
    shown = [event for event in events if event.end > 0 and not _ASS_DRAWING.search(event.text)]
    for event in shown:
        if len(event.text) > MAX_CUE_CHARACTERS:
            raise UsageError(
                f"{name}: the cue at {event.start / 1000:.1f} s is longer than the limit, "
                f"{MAX_CUE_CHARACTERS:,} characters."
            )
    return spoken_cues((Cue(max(event.start, 0) / 1000, event.end / 1000, event.plaintext) for event in shown), name)
