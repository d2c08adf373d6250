"""The released Sizzle, from this repository's history, to run beside the present one on the same libraries."""

import io
import subprocess
import tarfile
from pathlib import Path

from benchmarks.media_sets import ROOT

RELEASE = "2f65068"  # Version 0.1.0.


def variables_of(commit: str = RELEASE) -> dict[str, str]:
    """With these set, `sizzle` is that commit's."""
    if not (folder := ROOT / "commits" / commit).exists():
        command = "git", "archive", commit, "components", "pipelines"
        archive = subprocess.run(command, cwd=Path(__file__).parents[1], capture_output=True, check=True).stdout
        with tarfile.open(fileobj=io.BytesIO(archive)) as opened:
            opened.extractall(folder, filter="data")
    return {"PYTHONPATH": f"{folder}/components:{folder}/pipelines"}
