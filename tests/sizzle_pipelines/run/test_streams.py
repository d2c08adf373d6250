"""A saved HLS stream is one video, or is passed over and counted. No segment is a video."""

import io
import shutil
import socket

import av
import pytest
from tests.jobs import counts
from tests.lakes import query, videos
from tests.media import write_scene
from tests.sizzle.media.test_decoding import decode, loud_s

from sizzle.errors import UnavailableError
from sizzle.ingest.discovery import list_sources
from sizzle.lake.location import open_store
from sizzle.lake.source import open_source
from sizzle.text.settings import SpeechSettings

FMP4 = {"hls_segment_type": "fmp4"}
EVENT_S = (6, 9)


@pytest.fixture(scope="module")
def scene(tmp_path_factory):
    return write_scene(tmp_path_factory.mktemp("scene") / "scene.mp4", 12, EVENT_S, size=(64, 48))


def segment(scene, playlist, format="hls", **options):
    playlist.parent.mkdir(parents=True, exist_ok=True)
    options = {"hls_time": "2", "hls_list_size": "0"} | options if format == "hls" else options
    with av.open(scene) as source, av.open(str(playlist), "w", format, container_options=options) as out:
        streams = [out.add_stream_from_template(each) for each in source.streams]
        for packet in filter(lambda packet: packet.size, source.demux()):
            packet.stream = streams[packet.stream_index]
            out.mux(packet)
    return playlist


def listed(source):
    listing = list_sources([source], None, SpeechSettings())
    return {file.name: file for file in listing.files.values()}, dict(listing.passed_over)


def decoded(file):
    with file.open() as stream:
        (window,) = decode(io.BytesIO(stream.read()))[1]
    assert not window.damage
    return window


def assert_is_the_scene(file):
    window = decoded(file)
    assert window.end_s == pytest.approx(12, abs=0.25) and loud_s(window) == pytest.approx(EVENT_S, abs=0.25)


def master(path, *lines):
    path.write_text("\n".join(["#EXTM3U", *lines]))


@pytest.mark.parametrize(
    "options",
    [
        {},
        FMP4,
        FMP4 | {"hls_flags": "single_file"},
        {"hls_list_size": "2"},
        FMP4 | {"hls_segment_filename": "{}/%d.mp4"},
    ],
    ids=str,
)
def test_a_playlist_and_its_segments_are_one_video(scene, tmp_path, options):
    segment(scene, tmp_path / "a/index.m3u8", **{key: each.format(tmp_path / "a") for key, each in options.items()})
    files, passed_over = listed(tmp_path)
    assert list(files) == ["a/index.m3u8"] and not passed_over
    assert_is_the_scene(files["a/index.m3u8"])
    assert_is_the_scene(listed(tmp_path / "a/index.m3u8")[0]["index.m3u8"])


@pytest.mark.parametrize("options", [{}, FMP4], ids=str)
def test_a_discontinuity_is_closed(scene, tmp_path, options):
    text = segment(scene, tmp_path / "a.m3u8", **options).read_text().replace("#EXT-X-ENDLIST", "#EXT-X-DISCONTINUITY")
    (tmp_path / "a.m3u8").write_text(text + text[text.index("#EXTINF") :])
    window = decoded(listed(tmp_path)[0]["a.m3u8"])
    assert window.end_s == pytest.approx(24, abs=0.5) and loud_s(window) == pytest.approx((6, 21), abs=0.5)


def test_a_master_playlist_gives_its_best_complete_variant(scene, tmp_path):
    rates = {"low": 1, "high": 2, "broken": 3, "absent": 4}
    for name in ("low", "high", "broken"):
        segment(scene, tmp_path / name / "v.m3u8")
    (tmp_path / "broken/v2.ts").unlink()
    master(tmp_path / "m.m3u8", *(f"#EXT-X-STREAM-INF:BANDWIDTH={rate}\n{name}/v.m3u8" for name, rate in rates.items()))
    files, passed_over = listed(tmp_path)
    assert list(files) == list(listed(tmp_path / "m.m3u8")[0]) == ["high/v.m3u8"]
    assert passed_over == {"segments of streams": 11, "playlists": 2}


def test_streams_that_cannot_be_played_are_counted_and_explained(scene, tmp_path, caplog):
    locked = segment(scene, tmp_path / "locked/a.m3u8")
    locked.write_text(locked.read_text().replace("#EXTINF", '#EXT-X-KEY:METHOD=AES-128,URI="key"\n#EXTINF', 1))
    for name in ("sound", "pictures"):
        segment(scene, tmp_path / "apart" / name / "a.m3u8", **FMP4)
    sound = '#EXT-X-MEDIA:TYPE=AUDIO,GROUP-ID="a",NAME="a",URI="sound/a.m3u8"'
    master(tmp_path / "apart/m.m3u8", sound, '#EXT-X-STREAM-INF:BANDWIDTH=1,AUDIO="a"', "pictures/a.m3u8")
    names = {"init_seg_name": "$RepresentationID$.mp4", "media_seg_name": "$RepresentationID$-$Number%03d$.mp4"}
    segment(scene, tmp_path / "dash/a.mpd", "dash", **names)
    shutil.copy(scene, tmp_path / "dash/2026-01.mp4")
    segment(scene, tmp_path / "no playlist/a.m3u8", **FMP4).unlink()
    files, passed_over = listed(tmp_path)
    assert list(files) == ["dash/2026-01.mp4"] and passed_over["streams"] == 3 and "other files" not in passed_over
    assert all(why in caplog.text for why in ("encrypted", "separate segments", "DASH"))


@pytest.mark.parametrize(
    "tags", ["", "#EXT-X-TARGETDURATION:12\n", '#EXT-X-TARGETDURATION:12\n#EXT-X-MAP:URI="a.mp4"\n']
)
def test_a_playlist_hides_no_whole_video(scene, tmp_path, tags):
    for name in ("a.mp4", "b.mp4", "c.ts", "initiation.mp4"):
        shutil.copy(scene, tmp_path / name)
    master(tmp_path / "list.m3u8", tags, "#EXTINF:12,\na.mp4\n#EXTINF:12,\nb.mp4\n#EXTINF:12,\nc.ts")
    master(tmp_path / "one.m3u8", tags, "#EXTINF:12,\nc.ts")
    files, passed_over = listed(tmp_path)
    assert sorted(files) == ["a.mp4", "b.mp4", "c.ts", "initiation.mp4"] and passed_over == {"playlists": 2}


def test_a_playlist_opens_no_address_and_nothing_outside_its_source(scene, tmp_path):
    playlist, outside = segment(scene, tmp_path / "source/a.m3u8"), segment(scene, tmp_path / "outside/b.m3u8").parent
    with socket.create_server(("127.0.0.1", 0)) as server:
        address = f"http://127.0.0.1:{server.getsockname()[1]}/live"
        text = playlist.read_text().replace("\na", f"\n{address}/a").replace(".ts", ".ts?token=1")
        others = [f"{address}/b0.ts", "../outside/b1.ts", f"{outside}/b2.ts", f"file://{outside}/b3.ts"]
        playlist.write_text("\ufeff" + text + "".join(f"#EXTINF:2,\r\n{each}\r\n" for each in others))
        (file,) = listed(tmp_path / "source")[0].values()
        assert_is_the_scene(file)
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


def test_a_stream_in_a_bucket_is_read_until_a_segment_changes(scene, tmp_path, s3_bucket):
    store = open_store(s3_bucket)
    for path in segment(scene, tmp_path / "a.m3u8", **FMP4).parent.iterdir():
        store.write(f"day/{path.name}", path.read_bytes())
    (file,) = listed(s3_bucket)[0].values()
    assert_is_the_scene(file)
    row = {"source": s3_bucket, "name": file.name, "uri": file.uri}
    row |= {"source_version": file.entry.version, "size_bytes": file.entry.size_bytes}
    with open_source(row) as stream:
        assert stream.read(8)[4:] == b"ftyp"
    store.write("day/a1.m4s", store.read("day/a2.m4s"))
    with pytest.raises(UnavailableError), open_source(row):
        pass


def test_a_stream_is_partial_until_its_last_segment_arrives(scene, job):
    late = segment(scene, job.source / "a.m3u8").with_name("a5.ts").rename(job.source.parent / "a5.ts")
    job.run()
    row = videos(job.lake)["a.m3u8"]
    assert row["status"] == "partial" and "'a5.ts'" in row["error"]
    late.rename(job.source / "a5.ts")
    assert counts(job.run(reels=True)) == {"processed": 1} and videos(job.lake)["a.m3u8"]["status"] == "ok"
    (best,) = query(job.lake, "select start_s, end_s from '@/highlights/*.parquet' where rank = 1")
    assert tuple(best.values()) == pytest.approx(EVENT_S, abs=1) and list(job.lake.glob("reels/*.mp4"))
    assert counts(job.run(reels=True)) == {"skipped": 1}
