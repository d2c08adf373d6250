"""A source and a lake on different stores, each with its own endpoint and keys."""

import pytest
from tests.lakes import QUICK_FLAGS
from tests.media import write_scene
from tests.processes import ON_RAY
from tests.store_front import SECRET, StoreFront

from sizzle.errors import UsageError
from sizzle.lake.location import open_store
from sizzle.lake.s3.clients import Access, make_client, profile_for


@pytest.fixture
def source_uri(s3_server, s3_bucket, lake_of_profile, aws_config, tmp_path):
    s3_server.client().create_bucket(Bucket=(uri := f"{s3_bucket}-in").removeprefix("s3://"))
    with StoreFront(s3_server) as front:
        aws_config.write_text(aws_config.read_text() + front.as_profile("media", uri))
        write_scene(tmp_path / "a.mp4", 7)
        open_store(uri).write("a.mp4", tmp_path / "a.mp4")
        yield uri


def holds_the_secret(lake_of_profile):
    store = open_store(lake_of_profile)
    return any(SECRET.encode() in store.read(entry.path) for entry in store.list())


def test_a_run_its_report_and_its_exports_reach_each_store(job, source_uri, lake_of_profile, caplog):
    job.lake = lake_of_profile
    record = job.run(source_uri, report=True, export=["clips"], export_to=f"{source_uri}/posts")
    assert (record.processed, record.exit_code) == (1, 0)
    assert any(entry.path.endswith(".mp4") for entry in open_store(lake_of_profile).list("report/media"))
    assert any(entry.path.endswith(".mp4") for entry in open_store(source_uri).list("posts"))
    assert not holds_the_secret(lake_of_profile)
    assert SECRET not in caplog.text


@pytest.mark.soak
@pytest.mark.parametrize("where", [(), ON_RAY], ids=["processes", "ray"])
def test_workers_reach_each_store(sizzle, source_uri, lake_of_profile, where):
    done = sizzle("run", source_uri, "--lake", lake_of_profile, *QUICK_FLAGS, *where, "--json")
    assert (done.json["processed"], bool(done.json["ray_logs"])) == (1, bool(where))
    assert SECRET not in done.out + done.err
    assert not holds_the_secret(lake_of_profile)


@pytest.mark.parametrize(
    ("lines", "endpoint"),
    [
        ("", "https://s3.eu-west-1.amazonaws.com"),
        ("use_fips_endpoint = true", "https://s3-fips.eu-west-1.amazonaws.com"),
        ("endpoint_url = https://bucket.vpce-1.s3.vpce.amazonaws.com", "https://bucket.vpce-1.s3.vpce.amazonaws.com"),
        ("services = own\n[services own]\ns3 =\n  endpoint_url = http://127.0.0.1:1", "http://127.0.0.1:1"),
    ],
)
def test_a_profile_keeps_its_own_endpoint_whatever_the_variables_say(aws_config, lines, endpoint):
    aws_config.write_text(f"[profile media]\nregion = eu-west-1\n{lines}\n")
    assert make_client("media", Access.ANONYMOUS).meta.endpoint_url == endpoint  # No request is sent.


@pytest.mark.parametrize(
    "typed", ["raw cut", "raw,cut", "s3://raw/, S3://cut", '["raw", "cut"]', "“raw”; “cut”", "raw\n  cut # not other"]
)
def test_buckets_may_be_listed_as_people_type_them(aws_config, typed):
    aws_config.write_text(f"[profile media]\nsizzle_buckets = {typed}\n")
    assert [profile_for(bucket) for bucket in ("raw", "cut", "other", "ra")] == ["media", "media", None, None]


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("[profile a]\nsizzle_buckets = raw\n[profile b]\nsizzle_buckets = raw", "profiles a and b"),
        ("[profile a]\nsizzle_buckets = raw/2027", "no prefix"),
        ("[profile a]\nsizzle_buckets = raw\nendpoint_url = no scheme", "Invalid endpoint"),
    ],
)
def test_a_wrong_profile_is_named(aws_config, text, named):
    aws_config.write_text(f"{text}\naws_access_key_id = a\naws_secret_access_key = b")
    with pytest.raises(UsageError, match=named):
        open_store("s3://raw").stat("a")
