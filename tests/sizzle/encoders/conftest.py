import io

import pytest
from tests.media import write_scene

from sizzle.media.container import open_container
from sizzle.media.probe import probe
from sizzle.media.windows import Span, decode_windows
from sizzle.timeline import Grid


@pytest.fixture(scope="session")
def window_for(tmp_path_factory):
    """The one window of a 4.5 s scene that moves from 1.5 s, sampled as an encoder wants it."""
    data = write_scene(
        tmp_path_factory.mktemp("scene") / "a.mp4", 4.5, (1.5, 4.5), size=(400, 224), rate=2
    ).read_bytes()

    def window(encoder):
        with open_container(file := io.BytesIO(data)) as (container, _):
            media = probe(container)
        sampling = encoder.sampling and encoder.sampling(3)
        return next(decode_windows(file, media, Grid(3), Span(), sampling=sampling, with_sound=True))

    return window
