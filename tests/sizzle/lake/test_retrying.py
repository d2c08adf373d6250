"""Whatever is tried again because of other writers ends, and says why."""

import pytest
from tests.planted_lake import label, planted_lake
from tests.searchable_lake import add_video, new_lake

from sizzle.errors import ConflictError, StorageError
from sizzle.labels import store
from sizzle.labels.history import History
from sizzle.labels.schema import label_table
from sizzle.lake import retrying
from sizzle.search import opening
from sizzle.search.updating import update_index


@pytest.fixture(autouse=True)
def no_pauses(monkeypatch):
    monkeypatch.setattr(retrying, "LONGEST_PAUSE_S", 0)
    monkeypatch.setattr(retrying, "MOST_TRIES", 5)


def test_a_change_of_labels_that_is_always_too_late_ends(tmp_path, monkeypatch):
    before = store.stored_labels(lake := planted_lake(tmp_path, 2))
    monkeypatch.setattr(History, "append", lambda *_: False)
    for change in (store.undo_labels, lambda lake: store.add_labels(lake, label_table([label(5)]))):
        with pytest.raises(ConflictError, match="at every try"):
            change(lake)
    assert store.stored_labels(lake) == before


def test_a_search_whose_index_lists_what_is_not_there_ends(tmp_path, monkeypatch):
    def missing(*_, **__):
        raise FileNotFoundError

    add_video(lake := new_lake(tmp_path, "resnet18"), "a.mp4")
    update_index(lake)
    monkeypatch.setattr(opening, "map_segment", missing)
    with pytest.raises(StorageError, match="cannot be read"):
        opening.open_index(lake)
