"""Every way from one row of `videos` to the next."""

from datetime import UTC, datetime

import pytest

from sizzle.ingest.discovery import SourceFile
from sizzle.ingest.rows import file_row
from sizzle.lake.local import LocalStore
from sizzle.lake.storage import Entry
from sizzle_pipelines.run.state import History, Setback, row_after_removal, row_after_setback, row_after_success

THEN, NOW = (datetime(2027, 1, day, tzinfo=UTC) for day in (1, 2))
SAME, CHANGED = (SourceFile("id", LocalStore("/in"), Entry("a.mp4", 9, THEN, version)) for version in "12")
EARLIER = file_row(SAME) | {"run_id": "old", "first_seen_at": THEN}
GOOD = EARLIER | {"status": "partial", "defect": "Cut short.", "error": "Cut short.", "model": "m", "visual_space": "v"}
WAITING = GOOD | {"error": "Cut short. These rows are from an earlier run. Away.", "retry": True}
BAD = EARLIER | {"status": "failed", "error": "Why."}
KEPT = "Cut short. These rows are from an earlier run. Why."


@pytest.mark.parametrize(
    ("previous", "file", "cause", "status", "retry", "run_id", "error"),
    [
        (None, SAME, "bad_file", "failed", False, "new", "Why."),
        (None, SAME, "temporary", "failed", True, "new", "Why."),
        (None, SAME, "store_outage", "failed", True, "new", "Why."),
        (None, SAME, "deferred", "deferred", True, "new", "Why."),
        (GOOD, SAME, "bad_file", "partial", True, "old", KEPT),
        (GOOD, CHANGED, "bad_file", "failed", False, "new", "Why."),
        (GOOD, CHANGED, "temporary", "partial", True, "old", KEPT),
        (GOOD, CHANGED, "deferred", "partial", True, "old", KEPT),
        (GOOD, None, "bad_file", "partial", True, "old", "Cut short. These rows could not be scored again. Why."),
        (WAITING, SAME, "temporary", "partial", True, "old", KEPT),
        (BAD, SAME, "bad_file", "failed", False, "old", "Why."),
        (BAD, SAME, "temporary", "failed", True, "new", "Why."),
        (BAD, CHANGED, "bad_file", "failed", False, "new", "Why."),
    ],
)
def test_after_a_setback(previous, file, cause, status, retry, run_id, error):
    row = row_after_setback(History(previous, file), Setback("id", cause, "Why."), "new", NOW)
    assert [row[name] for name in ("status", "retry", "run_id", "error")] == [status, retry, run_id, error]
    assert row["first_seen_at"] == (THEN if previous else NOW)


@pytest.mark.parametrize(
    ("history", "scored_by", "model", "run_id", "first_seen_at"),
    [
        (History(None, SAME), "n", "n", "new", NOW),
        (History(None, SAME, renamed_from=GOOD), "n", "n", "new", THEN),
        (History(WAITING), "n", "n", "new", THEN),
        (History(GOOD, SAME), None, "m", "old", THEN),
        (History(GOOD, CHANGED), None, None, "new", THEN),
        (History(BAD, SAME), None, None, "new", NOW),
        (History(BAD | {"status": "deferred"}, CHANGED), "n", "n", "new", NOW),
        (History(BAD | {"status": "deferred", "size_bytes": None}, SAME), "n", "n", "new", THEN),
    ],
)
def test_after_a_success(history, scored_by, model, run_id, first_seen_at):
    row = row_after_success(history, WAITING | {"model": scored_by}, "new", NOW)
    assert [row[name] for name in ("model", "run_id", "first_seen_at")] == [model, run_id, first_seen_at]
    assert row["error"] == "Cut short."


@pytest.mark.parametrize(("keeps_features", "space"), [(False, None), (True, "v")])
def test_after_a_removal(keeps_features, space):
    row = row_after_removal(GOOD, "Gone.", "new", NOW, keeps_features=keeps_features)
    assert [row[name] for name in ("status", "model", "visual_space", "uri")] == ["deleted", None, space, "/in/a.mp4"]
