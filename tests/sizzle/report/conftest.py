import shutil

import pytest
from tests.media import write_scene


@pytest.fixture(scope="session")
def _scenes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("scenes")
    for seed, name in enumerate(["a.mp4", "b.mp4"]):
        write_scene(folder / name, 9, (6, 7), size=(96, 54), seed=seed)
    return folder


@pytest.fixture
def videos(_scenes, tmp_path):
    """A folder of `a.mp4` and `b.mp4`: 9 s each, with the event from 6 to 7 s."""
    return shutil.copytree(_scenes, tmp_path / "videos")
