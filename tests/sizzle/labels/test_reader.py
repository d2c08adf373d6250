import contextlib
import csv
import io
import json
import unicodedata

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from sizzle import tablefile
from sizzle.errors import UsageError
from sizzle.labels.reader import read_labels

VIDEOS = pa.Table.from_pylist(
    [
        dict(zip(("content_id", "name", "uri", "status", "duration_s"), row, strict=True))
        | {"frame_rate": 25.0, "start_timecode": None, "timecode_rate": None}
        for row in [
            ("a", "match.mp4", "/v/match.mp4", "ok", 5400.0),
            ("b", "2024/café, été.mp4", "/v/2024/café, été.mp4", "ok", 99.4),
            ("c", "twin.mp4", "/v/twin.mp4", "ok", 60.0),
            ("d", "twin.mp4", "s3://b/twin.mp4", "ok", 60.0),
            ("e", "broken.mp4", "/v/broken.mp4", "failed", None),
        ]
    ]
)
CLEAN = 'video,start_s,end_s,annotator\nmatch.mp4,65.5,70,Zoë\n"2024/café, été.mp4",3,9.25,José\n'
EXPECTED = [("a", 65.5, 70.0, "Zoë"), ("b", 3.0, 9.25, "José")]
RECORDS = list(csv.DictReader(io.StringIO(CLEAN)))
seeded = settings(derandomize=True, deadline=None, suppress_health_check=[HealthCheck.function_scoped_fixture])


@pytest.fixture
def read(tmp_path):
    def read(content, columns=("content_id", "start_s", "end_s", "annotator")):
        path = tmp_path / "labels.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return [tuple(row.values()) for row in read_labels(path, VIDEOS).select(columns).to_pylist()]

    return read


def parquet(records):
    sink = io.BytesIO()
    pq.write_table(pa.Table.from_pylist(records), sink)
    return sink.getvalue()


SAVED_FORMS = {
    "clean": CLEAN,
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "UTF-16 with tabs": "video\tstart_s\tend_s\tannotator\r\nmatch.mp4\t65.5\t70\tZoë\r\n"
    "2024/café, été.mp4\t3\t9.25\tJosé\r\n".encode("utf-16"),
    "Windows-1252": CLEAN.encode("cp1252"),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "semicolons": "sep=;\nvideo;start_s;end_s;annotator\nmatch.mp4;65,5;70;Zoë\n2024/café, été.mp4;3;9,25;José",
    "header case": CLEAN.replace("video,start_s,end_s", " Video ,Start (s),END"),
    "empty rows": CLEAN.replace("\n", "\n\n,,,\n"),
    "title": "Best moments; video labels, 2024\n\n" + CLEAN,
    "clock times": CLEAN.replace("65.5,70", '"00:01:05,500",1:10').replace("9.25", "0:00:09.25"),
    "joined files": CLEAN + CLEAN,
    "decomposed accents": unicodedata.normalize("NFD", CLEAN),
    "backslashes and uri": CLEAN.replace("2024/", "2024\\").replace("match", "/v/match"),
    "JSON Lines": "\n\n".join(map(json.dumps, RECORDS)),
    "Parquet": parquet([row | {"start_s": float(row["start_s"]), "score": float("nan")} for row in RECORDS]),
}


@pytest.mark.parametrize("form", SAVED_FORMS)
def test_a_file_reads_the_same_however_it_was_saved(read, form):
    assert read(SAVED_FORMS[form]) == EXPECTED


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("mach.mp4,1,2", "no video 'mach.mp4'. Did you mean 'match.mp4'"),
        ("twin.mp4,1,2", "2 videos are named 'twin.mp4'. Give the uri"),
        ("broken.mp4,1,2", "has not been read"),
        ("/v/twin.mp4,50,61", "outside 'twin.mp4', which lasts 60.00 s"),
        ("/v/twin.mp4,-1,5", "outside"),
        ("/v/twin.mp4,00:10:00,00:15:00", "A spreadsheet turns m:ss"),
        ("match.mp4,9,9", "not after the start"),
        ("match.mp4,,", "blank"),
        ("match.mp4,nan,inf", "'nan' is not a time"),
        ("match.mp4,1:75,2:00", "'1:75' is not a time"),
        ('match.mp4,"1,234",2000', "could mean 1234 or 1.234 seconds"),
        ("match.mp4,1,2,goal", "kind is 'goal'"),
        ("match.mp4,1,2,,4", "from 0 to 1"),
        ("match.mp4,1,2,,,test", "line 3 gives this video 'train'"),
        ("match.mp4,1,5,2,5,,,train", "8 values, but the header has 6"),
        ('"match.mp4,1,2', "not valid CSV"),
    ],
)
def test_a_bad_row_is_named_by_its_line(read, row, message):
    with pytest.raises(UsageError, match=f"No labels were added.*\n  line 5: .*{message}"):
        read(f"A title\nvideo,start_s,end_s,kind,score,split\nmatch.mp4,1,2,,,train\n\n{row}\n")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("video,start_s\nmatch.mp4,1\n", "lacks the column end_s"),
        ("", "is empty"),
        ("match.mp4,1,2\n", "lacks the columns video, start_s, end_s"),
        ("// exported today\n" + json.dumps(RECORDS[0]), "line 1: it is not a JSON object"),
        ("video,start_s,end_s\n", "holds no labels"),
        ("video,start_s,end_s,annotater\nmatch.mp4,1,2,Al\n", "If you meant annotator"),
        ("video,start,start_s,end_s\nmatch.mp4,1,2,3\n", "start_s twice"),
        (json.dumps(RECORDS), "JSON array"),
        (json.dumps(RECORDS[0]) + '\n{"video": \n', "line 2: it is not a JSON object"),
        (b"PK\x03\x04sheet", "Save the table as CSV"),
        (parquet(RECORDS)[:-20], "not a readable Parquet file"),
    ],
)
def test_a_file_that_cannot_be_used_says_why(read, content, message):
    with pytest.raises(UsageError, match=message):
        read(content)


@pytest.mark.parametrize(
    ("limit", "content"), [("MAX_BYTES", CLEAN), ("MAX_ROWS", CLEAN), ("MAX_ROWS", parquet(RECORDS))]
)
def test_a_file_past_the_limit_is_refused(read, monkeypatch, limit, content):
    monkeypatch.setattr(tablefile, limit, 1)
    with pytest.raises(UsageError, match="over the limit"):
        read(content)


def test_the_other_times_show_whether_a_mark_groups_thousands(read):
    times = ("start_s", "end_s")
    assert read('video,start_s,end_s\nmatch.mp4,"1,234","1,240.5"\nmatch.mp4,1.5,2.250', times) == [
        (1234, 1240.5),
        (1.5, 2.25),
    ]
    assert read("video;start_s;end_s\nmatch.mp4;1.234;1.240,5\nmatch.mp4;1,5;2,250", times) == [
        (1234, 1240.5),
        (1.5, 2.25),
    ]


def test_blank_reviewed_times_and_a_rounded_end_reach_the_end_of_the_video(read):
    content = 'video,start_s,end_s,kind\n"2024/café, été.mp4",,,Reviewed\n"2024/café, été.mp4",1:30,1:40\n'
    assert read(content, ("kind", "start_s", "end_s")) == [("reviewed", 0, 99.4), ("highlight", 90, 99.4)]


@seeded
@given(
    stretches=st.lists(
        st.tuples(st.integers(0, 5_000_000), st.integers(250, 400_000)), min_size=1, max_size=5, unique=True
    ),
    annotator=st.text("abc ,;\"'\t\n|=", max_size=8).map(lambda text: f"Zoë{text}x"),
    dialect=st.sampled_from([(",", "."), (";", ","), ("\t", ".")]),
    clock=st.booleans(),
    order=st.permutations(range(4)),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    newline=st.sampled_from(["\n", "\r\n"]),
)
def test_what_is_written_is_what_is_read(read, stretches, annotator, dialect, clock, order, encoding, newline):
    def written(ms):
        whole = f"{ms // 3_600_000}:{ms // 60_000 % 60:02}:{ms // 1000 % 60:02}" if clock else ms // 1000
        return f"{whole}{dialect[1]}{ms % 1000:03}"

    rows = [("VIDEO", "start_s", "End_s", "annotator")]
    rows += [("match.mp4", written(start), written(start + length), annotator) for start, length in stretches]
    text = io.StringIO()
    csv.writer(text, delimiter=dialect[0], lineterminator=newline).writerows([row[i] for i in order] for row in rows)
    assert read(text.getvalue().encode(encoding)) == [
        ("a", pytest.approx(start / 1000), pytest.approx((start + length) / 1000), annotator)
        for start, length in stretches
    ]


@seeded
@given(
    form=st.sampled_from(sorted(SAVED_FORMS)),
    edits=st.lists(st.tuples(st.floats(0, 1), st.integers(0, 3), st.binary(max_size=3)), min_size=1, max_size=3),
)
def test_a_damaged_file_gives_valid_labels_or_a_message(read, form, edits):
    content = SAVED_FORMS[form]
    data = bytearray(content if isinstance(content, bytes) else content.encode())
    for where, cut, inserted in edits:
        data[int(where * len(data)) : int(where * len(data)) + cut] = inserted
    with contextlib.suppress(UsageError):
        for content_id, start_s, end_s, _ in read(bytes(data)):
            assert 0 <= start_s < end_s <= {"a": 5400, "b": 99.4}[content_id]
