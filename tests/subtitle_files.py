"""Subtitles as a file's text, and as the tracks of a Matroska file."""

import io
from contextlib import ExitStack

import av


def srt(cues):
    def stamp(time_s):
        return f"{int(time_s // 3600):02}:{int(time_s // 60 % 60):02}:{time_s % 60:06.3f}".replace(".", ",")

    return "".join(f"{n}\n{stamp(c.start_s)} --> {stamp(c.end_s)}\n{c.text}\n\n" for n, c in enumerate(cues, 1))


def matroska(file, *tracks):
    """Writes silence, and text tracks that are given as (subtitles, language, disposition) and perhaps a title."""
    with ExitStack() as stack, av.open(file, "w", "matroska") as output:
        sound = output.add_stream("pcm_s16le", rate=8000, layout="mono")
        sources = [stack.enter_context(av.open(io.BytesIO(text.encode()))) for text, *_ in tracks]
        streams = [output.add_stream_from_template(source.streams[0]) for source in sources]
        for stream, (_, language, disposition, *title) in zip(streams, tracks, strict=True):
            stream.metadata.update(language=language, title="".join(title))
            stream.disposition = disposition
        frame = av.AudioFrame("s16", "mono", 800)
        frame.planes[0].update(bytes(frame.planes[0].buffer_size))
        frame.sample_rate = 8000
        output.mux(sound.encode(frame))
        for source, stream in zip(sources, streams, strict=True):
            for packet in source.demux():
                if packet.size:
                    packet.stream = stream
                    output.mux(packet)
    file.seek(0)
    return file
