from tests.lakes import query

from sizzle.lake import costs
from sizzle.lake.ids import new_run_id
from sizzle.lake.lake import Lake

TOTALS = "SELECT video_id, sum(cpu_s) AS cpu_s FROM '@/costs/*.parquet' GROUP BY ALL ORDER BY ALL"


def test_costs_add_up_over_saves_and_files_and_a_video_can_be_dropped(tmp_path, monkeypatch):
    monkeypatch.setattr(costs, "FILE_ROWS", 2)
    lake, spent, run_id = Lake(tmp_path, create=True), costs.Costs(), new_run_id()
    for video_ids, cpu_s in [(["secret"], 1), (["secret", "kept", "kept"], 6), (["secret"], 4), ([], 9)]:
        spent.add(video_ids, cpu_s=cpu_s)
        spent.save(lake.store, run_id)
    assert query(tmp_path, TOTALS) == [{"video_id": "kept", "cpu_s": 4}, {"video_id": "secret", "cpu_s": 7}]
    assert len(list(tmp_path.glob("costs/*"))) == 2

    (tmp_path / f"costs/{new_run_id()}-0.parquet").write_text("damaged, with a secret")
    costs.drop_costs(lake, ["secret"])
    assert query(tmp_path, TOTALS) == [{"video_id": "kept", "cpu_s": 4}]
    assert not any(b"secret" in file.read_bytes() for file in tmp_path.glob("costs/*"))
