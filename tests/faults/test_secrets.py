import pytest
from tests.commands import command


@pytest.mark.parametrize("secret", ["hunter2", "hun/ter2+"])
def test_credentials_in_an_address_are_refused_and_neither_stored_nor_shown(job, s3_server, secret):
    job.source.mkdir()
    job.run()
    refused = command("run", f"s3://KEY:{secret}@bucket/x", "--lake", job.lake, "--json", expect=2)
    assert "AWS_SECRET_ACCESS_KEY" in refused.err
    stored = [path.read_text(errors="replace") for path in job.lake.rglob("*") if path.is_file()]
    assert not [text for text in (refused.out, refused.err, *stored) if secret[:3] in text and "KEY:" in text]
