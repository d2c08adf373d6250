import pytest


@pytest.fixture(params=["local", "s3"])
def place(request, tmp_path):
    return str(tmp_path / "lake") if request.param == "local" else f"{request.getfixturevalue('s3_bucket')}/a lake"
