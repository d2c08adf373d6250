import math
from datetime import UTC, datetime

import numpy as np
import pyarrow as pa
import pytest

from sizzle.ingest.vitals import FEATURE_VITALS, feature_vitals
from sizzle.labels.schema import label_table
from sizzle.lake.features import VideoFeatures, vectors
from sizzle.lake.lake import Lake
from sizzle.lake.publishing import Publisher
from sizzle.lake.schemas import TABLES
from sizzle_pipelines.gates.checks import GateError, check_features, check_labels, check_tables

NOW = datetime(2027, 1, 1, tzinfo=UTC)
GOOD, BAD = "aa", "bb"
LIVELY = {GOOD: 0.5, BAD: 0.5}


def batch():
    rows = {name: [] for name in TABLES}
    for video_id in (GOOD, BAD):
        shared = {"video_id": video_id, "run_id": "1", "uri": "u", "name": video_id, "model": "m", "text": ""}
        dates = {"first_seen_at": NOW, "processed_at": NOW}
        rows["videos"].append(shared | dates | {"source": "s", "content_id": video_id, "status": "ok", "duration_s": 9})
        for index in range(3):
            times = {"start_s": 3 * index, "end_s": 3 * index + 3, "score": index / 4}
            rows["clips"].append(shared | times | {"clip_index": index})
            rows["shots"].append(shared | times | {"shot_index": index})
        rows["highlights"].append(shared | times | {"highlight_id": "h", "rank": 1, "reasons": ["motion"]})
        rows["words"].append(shared | times | {"word_index": 0, "word": "a", "written": "a", "origin": "subtitles"})
    return rows


def arrow(rows):
    return {name: pa.Table.from_pylist(its_rows, TABLES[name]) for name, its_rows in rows.items()}


def test_sound_tables_pass_and_get_a_page(tmp_path):
    report = check_tables(arrow(batch()), 3.0, LIVELY)
    report.write_docs(Lake(tmp_path, create=True).store)
    assert report.passed
    assert "default-src 'none'" in (tmp_path / "data_docs/latest/clips.html").read_text()


@pytest.mark.parametrize(
    ("table", "change", "cause"),
    [
        ("clips", {"score": math.nan}, "score is a finite number"),
        ("words", {"valence": math.nan}, "valence is a finite number"),
        ("highlights", {"score": 1.5}, "from 0 to 1"),
        ("highlights", {"end_s": 9.5}, "within the video"),
        ("highlights", {"end_s": 1.0}, "ends before it starts"),
        ("highlights", {"model": None}, "model has a value"),
        ("clips", {"clip_index": 1}, "no two rows share"),
        ("videos", {"duration_s": 30}, "shots tile the video"),
        ("clips", {"clip_index": 3}, "number of clips fits"),
        ("shots", {"start_s": 6.5}, "shots tile the video"),
        ("shots", {"end_s": 8.5}, "shots tile the video"),
        ("videos", {"status": "fine"}, "status is one of"),
    ],
)
def test_a_video_with_a_broken_row_is_set_aside_alone(table, change, cause):
    rows = batch()
    rows[table][-1] |= change
    report = check_tables(arrow(rows), 3.0, LIVELY)
    assert list(report.set_aside) == [BAD]
    assert cause in report.set_aside[BAD]
    assert not report.refusals


def test_a_video_is_found_behind_more_broken_rows_than_one_result_names():
    rows = batch()
    rows["words"] = [rows["words"][0] | {"word_index": index, "valence": 2} for index in range(500)]
    rows["words"].append(rows["words"][0] | {"video_id": BAD, "valence": 2})
    assert set(check_tables(arrow(rows), 3.0, LIVELY).set_aside) == {GOOD, BAD}


def test_empty_tables_do_not_pass():
    assert len(check_tables(arrow(batch() | {"clips": []}), 3.0, dict.fromkeys(LIVELY, 0)).set_aside) == 2
    assert "at least one row" in check_tables(arrow({name: [] for name in TABLES}), 3.0, {}).refusals[0]


def test_a_wrong_column_type_refuses_the_batch():
    tables = arrow(batch())
    tables["clips"] = tables["clips"].set_column(4, "score", tables["clips"]["score"].cast(pa.float32()))
    assert "score: float" in check_tables(tables, 3.0, LIVELY).refusals[0]


def test_flat_scores_refuse_the_batch_only_where_the_videos_are_eventful():
    rows = batch()
    rows["clips"] = [row | {"score": 0.5} for row in rows["clips"]]
    assert "collapsed" in check_tables(arrow(rows), 3.0, LIVELY).refusals[0]
    assert check_tables(arrow(rows), 3.0, dict.fromkeys(LIVELY, 0.0)).passed


@pytest.mark.parametrize(
    ("embeddings", "cause"),
    [
        (np.full((3, 4), np.nan), "finite"),
        (np.full((3, 4), 1e9), "no value is beyond"),
        (np.ones((2, 4)), "fits the duration"),
        (np.ones((0, 4)), "rows"),
    ],
)
def test_broken_features_are_set_aside(embeddings, cause):
    vitals = []
    for video_id, values in {GOOD: np.ones((3, 4)), BAD: embeddings}.items():
        vitals += feature_vitals(video_id, VideoFeatures(9.0, 3.0, pa.table({"embedding": vectors(values)})))
    report = check_features(pa.Table.from_pylist(vitals, FEATURE_VITALS))
    assert list(report.set_aside) == [BAD]
    assert cause in report.set_aside[BAD]


def test_no_features_at_all_refuse_the_batch():
    assert check_features(FEATURE_VITALS.empty_table()).refusals


def test_broken_labels_stop_training(tmp_path):
    lake = Lake(tmp_path, create=True)
    with Publisher(lake) as publisher:
        publisher.publish(arrow(batch()))
    label = {"content_id": GOOD, "name": "a.mp4", "kind": "highlight", "start_s": 1, "end_s": 2}
    assert check_labels(lake, label_table([label])).passed
    for rows, cause in [
        ([], "one row"),
        ([label | {"score": math.nan}], "finite"),
        ([label | {"end_s": 99}], "within"),
    ]:
        with pytest.raises(GateError, match=cause):
            check_labels(lake, label_table(rows))
