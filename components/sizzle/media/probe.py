"""What a media file holds, found from its header and first frames."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import av
from av.container import Container, InputContainer
from av.stream import Disposition, Stream
from av.video.stream import VideoStream

from sizzle.errors import MediaError
from sizzle.media.container import MAX_DURATION_S, MAX_PIXELS
from sizzle.media.picture import displayed_size
from sizzle.media.track_labels import main_stream

PROBED_PACKETS = 3000
_STILL = Disposition.attached_pic | Disposition.timed_thumbnails | Disposition.still_image
INDEXED = ("mov", "matroska", "avi")  # A seek in these lands on a known keyframe, with true timestamps.
STATE_THEIR_LENGTH = ("mov", "matroska", "avi", "mxf", "flv", "flac")


@dataclass(frozen=True)
class Media:
    format: str
    video_stream: int | None
    audio_streams: tuple[int, ...]  # Those that are mixed.
    origin_s: float  # The timestamp at which playback starts.
    claimed_s: float | None  # The duration by the header or an estimate. Decoding finds the true one.
    width: int | None = None
    height: int | None = None
    frame_rate: float | None = None
    damage: str = ""
    audio_tracks: tuple[int, ...] = ()  # `audio_streams` as users count them: among the audio tracks, from 1.
    start_timecode: str | None = None  # These two are for `stated_timecode` to give.
    timecode_rate: float | None = None

    @property
    def has_video(self) -> bool:
        return self.video_stream is not None

    @property
    def has_audio(self) -> bool:
        return bool(self.audio_streams)

    @property
    def is_indexed(self) -> bool:
        return self.format in INDEXED

    @property
    def lead_stream(self) -> int:
        """The stream that seeks go by."""
        return self.audio_streams[0] if self.video_stream is None else self.video_stream


def probe(container: InputContainer, audio_tracks: Sequence[int] = ()) -> Media:
    """`audio_tracks` are counted from 1. Raises MediaError for a file with nothing to decode, or past the limits."""
    video = max(moving_pictures(container), key=preference, default=None)
    sounds = [stream for number, stream in enumerate(container.streams.audio, 1) if number in audio_tracks]
    sounds = sounds or [each for each in container.streams.audio if each.index == main_stream(container.streams.audio)]
    streams: list[Stream] = [*([video] if video else []), *sounds]
    if not streams:
        raise MediaError("The file has no video or audio track.")
    name, (origin_s, claimed_s) = format_of(container), stated_times_s(container)
    if claimed_s and claimed_s > MAX_DURATION_S and name in STATE_THEIR_LENGTH:
        raise MediaError(f"Its header states {claimed_s / 3600:.0f} hours; the limit is {MAX_DURATION_S // 3600}.")
    if video and video.codec_context and video.width * video.height > MAX_PIXELS:
        raise MediaError(f"The picture is {video.width}×{video.height}; the limit is as many pixels as 8192×8192.")

    frames, failures = _first_frames(container, streams)
    if len(failures) == len(streams):
        raise MediaError(" ".join(failures.values()))
    width = height = frame_rate = None
    if video and video.index in failures:
        video = None
    elif video:
        width, height = displayed_size(video, frames.get(video.index))
        average = None if name in ("h264", "hevc") else video.average_rate  # A bare stream's is always 25.
        frame_rate = float(average or video.guessed_rate or 0) or None
    return Media(
        name,
        video.index if video else None,
        tuple(stream.index for stream in sounds if stream.index not in failures),
        origin_s,
        claimed_s if claimed_s and claimed_s <= MAX_DURATION_S else None,
        width,
        height,
        frame_rate,
        " ".join(failures.values()),
        tuple(n for n, each in enumerate(container.streams.audio, 1) if each in sounds and each.index not in failures),
    )


def format_of(container: Container) -> str:
    return container.format.name.partition(",")[0]


def moving_pictures(container: InputContainer) -> list[VideoStream]:
    return [stream for stream in container.streams.video if not stream.disposition & _STILL]


def stated_times_s(container: InputContainer) -> tuple[float, float | None]:
    """The timestamp at which playback starts, and the duration by the header or an estimate."""
    claimed_s = container.duration / av.time_base if container.duration and container.duration > 0 else None
    starts_s = [
        float(stream.start_time * stream.time_base)
        for stream in [*moving_pictures(container), *container.streams.audio]
        if stream.start_time is not None and stream.time_base
    ]
    origin_s = min(starts_s, default=0.0)
    name = format_of(container)
    # The duration of Matroska, and of an MP4 in fragments, is really its end time.
    is_end_time = name == "matroska" or (name == "mov" and not any(each.frames for each in container.streams))
    if claimed_s and is_end_time and claimed_s > origin_s > 0:
        claimed_s -= origin_s
    return origin_s, claimed_s


def preference(stream: Stream) -> tuple[bool, bool, int]:
    """A player takes the first default track that it can decode."""
    return stream.codec_context is not None, bool(stream.disposition & Disposition.default), -stream.index


def _first_frames(container: InputContainer, streams: list[Stream]) -> tuple[dict[int, av.VideoFrame], dict[int, str]]:
    """The first frame of each stream, and the cause for each that gives none. One that starts late is in neither."""
    frames: dict = {}
    causes = {stream.index: "there is no decoder for its codec" for stream in streams if not stream.codec_context}
    waiting = {stream.index: stream for stream in streams if stream.codec_context}
    for stream in waiting.values():
        stream.codec_context.thread_count = 1
        stream.codec_context.options = {"max_pixels": str(MAX_PIXELS)}
    packets = container.demux(list(waiting.values())) if waiting else iter(())
    count, ending = 0, "it holds no frame"
    try:
        for count, packet in enumerate(itertools.islice(packets, PROBED_PACKETS), 1):  # noqa: B007
            if (index := packet.stream.index) not in waiting:
                continue
            decoder: Any = packet.stream.codec_context
            try:
                decoded = decoder.decode(packet)
                if not decoded and packet.size and packet.is_keyframe and packet.stream.type == "video":
                    decoded = decoder.decode(None)  # It would hold the frame back for several more packets.
                    decoder.flush_buffers()
            except av.FFmpegError as error:
                causes[index] = str(error.strerror)
                continue
            if decoded:
                frames[index] = decoded[0]
                causes.pop(index, None)
                del waiting[index]
                if not waiting:
                    break
    except av.FFmpegError as error:
        ending = f"the file cannot be read up to its first frame ({error.strerror})"
    except IndexError:  # PyAV raises it at the end of a file that gained a stream midway.
        pass
    if count < PROBED_PACKETS:
        causes = dict.fromkeys(waiting, ending) | causes
    kinds = {stream.index: stream.type for stream in streams}
    return frames, {index: f"The {kinds[index]} track cannot be decoded: {cause}." for index, cause in causes.items()}


def keyframe_times_s(container: InputContainer, media: Media) -> list[float]:
    """The times at which decoding can start. Empty if the file has no index."""
    stream = container.streams[media.lead_stream]
    if not media.is_indexed or not stream.time_base:
        return []
    try:
        container.seek(math.floor(media.origin_s / stream.time_base), stream=stream)  # Matroska reads its index now.
    except av.FFmpegError:
        return []
    unit_s = float(stream.time_base)
    return [entry.timestamp * unit_s - media.origin_s for entry in stream.index_entries if entry.is_keyframe]
