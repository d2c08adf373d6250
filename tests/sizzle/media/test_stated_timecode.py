"""Timelines count as the source's own timecode does."""

import struct

import numpy as np
import opentimelineio as otio
import pytest
from tests.media import write_scene
from tests.sizzle.report.test_timelines import events, frames, rows

from sizzle.export.timelines import edl_text, otio_text
from sizzle.media.container import open_container
from sizzle.media.probe import probe
from sizzle.media.stated_timecode import stated_timecode

NTSC = 30000 / 1001
SMALL = {"size": (32, 32), "audio": None}


def timelines(path):
    """For a cut at 60 s: the first label, the EDL's mode and source in, and the OTIO's rate and first frame."""
    with path.open("rb") as file, open_container(file) as (container, part):
        media = probe(container)
        label, rate = stated_timecode(container, media, part.bytes_at)
    given = rows(media.frame_rate, label, [(60, 61)], timecode_rate=rate, has_video=media.has_video)
    edl, track = edl_text(*given), otio.adapters.read_from_string(otio_text(*given)).tracks[0]
    return label, edl.splitlines()[1][5:-6], events(edl)[0][4], round(track.duration().rate, 2), frames(track)[0][0]


def test_drop_frame_at_exactly_60_frames_a_second(tmp_path):
    path = write_scene(tmp_path / "a.mov", 0.2, rate=60, timecode="09:00:00;00", **SMALL)
    first = 9 * (3600 * 60 - 54 * 4)  # Four labels are dropped in 54 minutes of each hour.
    assert timelines(path) == ("09:00:00;00", "DROP", "09:01:00;04", 60, first + 3600)


@pytest.mark.parametrize(("suffix", "rate", "kept"), [("mov", 25, 0.8), ("mp4", 24, 0.9), ("mkv", 50, 0.7)])
def test_the_nominal_rate_counts_where_frames_were_dropped(tmp_path, suffix, rate, kept):
    times_s = np.flatnonzero(np.arange(40) % 10 < 10 * kept) / rate
    path = write_scene(tmp_path / f"a.{suffix}", rate=rate, times_s=times_s, timecode="20:00:00:10", **SMALL)
    assert timelines(path) == ("20:00:00:10", "NON-DROP", "20:01:00:10", rate, 72_060 * rate + 10)


def test_a_timecode_track_counts_at_its_own_rate(tmp_path):
    data = bytearray(write_scene(tmp_path / "a.mov", 0.2, rate=30, timecode="20:00:00:00", **SMALL).read_bytes())
    struct.pack_into(">II", data, data.rindex(b"tmcd\0\0\0\0\0\0\0\1") + 20, 30_000, 1001)
    (tmp_path / "a.mov").write_bytes(data)
    assert timelines(tmp_path / "a.mov") == ("20:00:00:00", "NON-DROP", "20:00:59:28", 29.97, 72_000 * 30 + 1798)


@pytest.mark.parametrize(
    ("notes", "start_s", "expected"),
    [
        (None, 3600.5, ("01:00:00:15", "NON-DROP", "01:01:00:15", 30, 3660 * 30 + 15)),
        (("25/1", "NDF"), 3600.4, ("01:00:00:10", "NON-DROP", "01:01:00:10", 25, 3660 * 25 + 10)),
        (("24000/1001", "NDF"), 3603.6, ("01:00:00:00", "NON-DROP", "01:00:59:23", 23.98, 3600 * 24 + 1439)),
        (("30000/1001", "DF"), 107_892 / NTSC, ("01:00:00;00", "DROP", "01:00:59;28", 29.97, 107_892 + 1798)),
    ],
)
def test_a_broadcast_wave_starts_where_its_recorder_says(tmp_path, notes, start_s, expected):
    def chunk(name, body):
        return name + len(body).to_bytes(4, "little") + body + bytes(len(body) % 2)

    body = chunk(b"bext", (bytes(338) + round(start_s * 96_000).to_bytes(8, "little")).ljust(602, b"\0"))
    body += chunk(b"fmt ", struct.pack("<HHIIHH", 1, 1, 96_000, 192_000, 2, 16)) + chunk(b"data", bytes(19_200))
    if notes:
        speed = "<TIMECODE_RATE>{}</TIMECODE_RATE><TIMECODE_FLAG>{}</TIMECODE_FLAG>".format(*notes)
        body += chunk(b"iXML", f"<BWFXML><SPEED>{speed}</SPEED></BWFXML>".encode())
    (tmp_path / "a.wav").write_bytes(chunk(b"RIFF", b"WAVE" + body))
    assert timelines(tmp_path / "a.wav") == expected
