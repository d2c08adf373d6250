"""Media fixtures: a scene that is still and quiet but for one loud, moving event."""

from fractions import Fraction

import av
import numpy as np


def picture(time_s, event_s, size, seed=0):
    """(height, width, 3). The ground is red at its top left, so that any turn or flip shows. The event is brighter."""
    width, height = size
    y, x = np.mgrid[0 : 1 : height * 1j, 0 : 1 : width * 1j]
    phases = np.random.default_rng(seed).uniform(0, 6, 3)
    pixels = 90 + 45 * np.sin(np.dstack([5 * x + y, 7 * y, 4 * x - 6 * y]) + phases)
    if event_s and event_s[0] <= time_s + 1e-6 < event_s[1]:
        pixels = 170 + 80 * np.sin(np.dstack([19 * x + 9 * y, 23 * y, 13 * x - 17 * y]) + 5.3 * time_s + phases)
    pixels[(x < 0.3) & (y < 0.3)] = (220, 20, 20)
    return pixels.astype(np.uint8)


def sound(duration_s, event_s, rate_hz, seed=0):
    random = np.random.default_rng(seed)
    samples = 0.002 * random.standard_normal(round(duration_s * rate_hz), np.float32)
    if event_s:
        samples[round(event_s[0] * rate_hz) : round(event_s[1] * rate_hz)] *= 100
    return samples.clip(-1, 1)


def write_scene(
    path,
    duration_s=12.0,
    event_s=(6.0, 9.0),
    *,
    seed=0,
    video="libx264",
    audio="aac",
    size=(160, 96),
    rate=10,
    times_s=None,  # Of the frames, for a variable rate.
    draw=picture,
    pixel_format="yuv420p",
    video_options=None,
    rotation=0,  # Stored turned by this many degrees clockwise, with the matrix that turns it back.
    pixel_aspect=1,
    colour=None,  # Attributes of the codec context, such as `color_trc`.
    samples=None,  # In place of the scene's own sound: (samples,) or (channels, samples).
    sample_rate_hz=44_100,
    layout="mono",
    audio_from_s=0.0,
    audio_gap_s=None,
    more_tracks=(),  # The samples of further mono tracks.
    clock_s=0.0,  # The first timestamp.
    timecode=None,
    format=None,
    container_options=None,
):
    """`video` and `audio` name codecs, or are None for no such track. Returns `path`."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(str(path), "w", format=format, options=container_options or {}) as container:
        if timecode:
            container.metadata["timecode"] = timecode
        frames = []
        if video:
            usual = {"preset": "veryfast", "g": str(2 * round(rate) or 1)} if video == "libx264" else {}
            stream = container.add_stream(video, Fraction(rate), usual | (video_options or {}))
            stored = (int(size[0] / pixel_aspect), size[1])
            stream.width, stream.height = stored[::-1] if rotation % 180 else stored
            stream.pix_fmt, stream.codec_context.thread_count = pixel_format, 1
            stream.codec_context.sample_aspect_ratio = Fraction(pixel_aspect)
            for name, value in (colour or {}).items():
                setattr(stream.codec_context, name, value)
            if rotation:
                stream.set_display_rotation(rotation)
            unit_s = 1 / Fraction(rate) if times_s is None else Fraction(1, 1000)
            stream.codec_context.time_base = unit_s
            for time_s in np.arange(round(duration_s * rate)) / float(rate) if times_s is None else times_s:
                frames.append((time_s, stream, unit_s, None))
        if audio:
            own = sound(duration_s, event_s, sample_rate_hz, seed) if samples is None else samples
            for track, its_layout in [(own, layout), *((each, "mono") for each in more_tracks)]:
                track_stream = container.add_stream(audio, sample_rate_hz, layout=its_layout)
                track = np.broadcast_to(track, (track_stream.layout.nb_channels, track.shape[-1]))
                for first in range(round(audio_from_s * sample_rate_hz), track.shape[1], 1024):
                    time_s = first / sample_rate_hz
                    if not (audio_gap_s and audio_gap_s[0] <= time_s < audio_gap_s[1]):
                        frames.append(
                            (time_s, track_stream, Fraction(1, sample_rate_hz), track[:, first : first + 1024])
                        )
        for time_s, target, unit_s, block in sorted(frames, key=lambda each: each[0]):
            if block is None:
                pixels = np.rot90(draw(time_s, event_s, stored, seed), -rotation // 90)
                frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(pixels), "rgb24")
            else:
                packed = np.ascontiguousarray(block.T, np.float32).reshape(1, -1)
                frame = av.AudioFrame.from_ndarray(packed, "flt", target.layout.name)
                frame.sample_rate = sample_rate_hz
            frame.pts, frame.time_base = round((time_s + clock_s) / unit_s), unit_s
            container.mux(target.encode(frame))
        for target in container.streams:
            container.mux(target.encode(None))
    return path
