set positional-arguments

# uv takes the wheel folders that pip has been given.
export UV_FIND_LINKS := env("UV_FIND_LINKS", env("PIP_FIND_LINKS", ""))
bin := ".venv/bin"
lowest_venv := ".venv-lowest"
# Two test files at a time, each on one thread. In their own order, the slow end-to-end files come first.
pytest := "OMP_NUM_THREADS=1 " + bin + "/pytest -n 2 --dist loadfile --no-loadscope-reorder"

[private]
default:
    @just --list

# Make .venv, or bring it up to date with the pins.
setup:
    #!/bin/sh
    set -eu
    [ -n "$UV_FIND_LINKS" ] || unset UV_FIND_LINKS
    wanted=$(cat pyproject.toml constraints.txt | cksum)
    [ "$(cat .venv/installed 2>/dev/null)" = "$wanted" ] && exit
    [ -d .venv ] || uv venv -q --python 3.11 .venv
    uv pip install -q --python .venv --compile-bytecode -c constraints.txt -e '.[dev,dagster,bench]'
    echo "$wanted" > .venv/installed

# Run the whole job on a sample, or on your folder.
demo *args: setup
    @{{bin}}/sizzle demo "$@"

test *args: setup
    {{pytest}} "$@"

# The long tests: crashes, corrupt files, two nodes, a Dagster daemon.
soak *args: setup
    {{pytest}} -m soak "$@"

# The tests in a venv of their own, with the oldest version of each dependency that pyproject.toml allows.
lowest *args:
    #!/bin/sh
    set -eu
    [ -n "$UV_FIND_LINKS" ] || unset UV_FIND_LINKS
    uv venv -q --clear --python 3.11 {{lowest_venv}}
    uv pip install -q --python {{lowest_venv}} -c constraints.txt --no-deps torch # Or its CUDA build would count as the lower.
    uv pip install -q --python {{lowest_venv}} --resolution lowest-direct -e '.[dev,dagster]'
    OMP_NUM_THREADS=1 {{lowest_venv}}/bin/pytest -n 2 --dist loadfile "$@"

# The S3 tests against another server, whose program is on the PATH: seaweedfs (`weed`), minio or moto.
test-s3 server *args: setup
    shift; S3_TEST_SERVER={{quote(server)}} {{pytest}} -m 's3 and not soak' "$@"

lint: setup
    {{bin}}/ruff check .
    {{bin}}/ruff format --check .
    {{bin}}/mypy
    {{bin}}/lint-imports

format: setup
    {{bin}}/ruff check --fix .
    {{bin}}/ruff format .

# Run a benchmark, or list them if none is named. Needs ffmpeg and SIZZLE_TEST_DATA.
bench *args: setup
    {{bin}}/python -m benchmarks "$@"

# Any sizzle command, such as `just sizzle status --lake lake`.
sizzle *args: setup
    @{{bin}}/sizzle "$@"

# Start Dagster with the nightly schedule: `just nightly videos --lake lake`.
nightly *args: setup
    {{bin}}/python -m sizzle_pipelines.orchestration "$@"

# Rewrite the pages that derive from the schemas and settings.
docs: setup
    {{bin}}/python scripts/write_reference.py

# Rewrite constraints.txt from what .venv holds.
pin:
    uv pip freeze --python .venv | grep -v -E '^-e|^sizzle' | sed 's/+cpu//; s/ @ .*//' > constraints.txt
