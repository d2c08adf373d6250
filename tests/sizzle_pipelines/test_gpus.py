"""How many workers share a GPU, and which."""

import os
from types import SimpleNamespace

import pytest

from sizzle.gpu import Gpu
from sizzle_pipelines.cluster import gpus


def card(free_gb, node_id="here", visible_as="0"):
    return gpus.Card(Gpu("card", True, free_gb * 10**9), node_id, visible_as, True)


@pytest.mark.parametrize(
    ("free_gb", "workers", "seats"), [([80], 16, 7), ([80], 4, 2), ([15], 16, 3), ([5], 16, 0), ([80, 80], 16, 8)]
)
def test_seats_are_bounded_by_a_cards_engines_its_memory_and_the_cpus(free_gb, workers, seats):
    assert len(gpus.seats_beside(list(map(card, free_gb)), workers)) == seats


def test_each_seat_of_this_node_is_taken_once_and_shows_its_own_gpu(tmp_path, monkeypatch):
    monkeypatch.setattr(gpus.ray, "get_runtime_context", lambda: SimpleNamespace(get_node_id=lambda: "here"))
    monkeypatch.setattr(gpus, "ray_log_folder", lambda: tmp_path / "logs")
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    seats = [card(80, "there"), card(80, visible_as="3"), card(80, visible_as="5")]
    taken = [(gpus.take_seat(seats), os.environ["CUDA_VISIBLE_DEVICES"]) for _ in range(2)]
    assert [visible for _, visible in taken] == ["3", "5"]
    assert gpus.take_seat(seats) is None
    taken[0][0].release()
    assert gpus.take_seat(seats)
