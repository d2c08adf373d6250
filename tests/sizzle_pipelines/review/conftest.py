import pytest
from tests.media import write_scene
from tests.reviewed_lake import DUNK_S, DURATION_S, add_videos, copies, new_lake, serving


@pytest.fixture(scope="session")
def scene(tmp_path_factory):
    """In a format that no browser plays."""
    path = tmp_path_factory.mktemp("scene") / "scene.mkv"
    return write_scene(path, DURATION_S, DUNK_S, size=(96, 54), video="mpeg2video", audio="ac3", sample_rate_hz=32_000)


@pytest.fixture
def lake(tmp_path):
    return new_lake(tmp_path / "lake")


@pytest.fixture
def videos(lake, scene, tmp_path):
    return add_videos(lake, copies(scene, tmp_path / "videos", [f"{number}.mkv" for number in range(3)]))


@pytest.fixture
def app(lake):
    with serving(lake) as client:
        yield client
