"""benchmarks/gpu.py must run on a bare machine, so here it gets only the packages that it names."""

import os
import subprocess
import sys
from importlib.metadata import distribution
from pathlib import Path

from packaging.requirements import Requirement

ROOT = Path(__file__).parents[1]
PACKAGES = ("torch", "transformers", "av", "pillow", "pyarrow", "pydantic", "scipy", "soxr")


def link_with_its_needs(package, folder, linked):
    if (found := distribution(package)).name not in linked:
        linked.add(found.name)
        for top in {file.parts[0] for file in found.files} - {"..", *(each.name for each in folder.iterdir())}:
            (folder / top).symlink_to(found.locate_file(top))
        for need in map(Requirement, found.requires or ()):
            if not need.marker or need.marker.evaluate({"extra": ""}):
                link_with_its_needs(need.name, folder, linked)


def test_it_runs_on_the_cpu_with_few_packages_and_no_weights(tmp_path):
    (packages := tmp_path / "packages").mkdir()
    linked = set()
    for package in PACKAGES:
        link_with_its_needs(package, packages, linked)
    variables = {"PYTHONPATH": f"{packages}{os.pathsep}{ROOT / 'components'}", "HOME": str(tmp_path)}
    command = [sys.executable, "-S", "-m", "benchmarks", "gpu", "--tiny"]
    done = subprocess.run(command, cwd=ROOT, env=variables | {"OMP_NUM_THREADS": "1"}, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    passed = [line.split()[1] for line in done.stdout.splitlines() if line.startswith("ok")]
    assert passed == ["siglip2:", "whisper:", "training:", "decoding:"]
    assert "against plain batched transformers: siglip2 " in done.stdout and "File to features: " in done.stdout
