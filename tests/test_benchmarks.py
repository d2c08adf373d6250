"""The benchmarks take too long to run here, but they must still load, and what they measure with must be right."""

import importlib
import sys

import pytest
from benchmarks.__main__ import BENCHMARKS
from benchmarks.measuring import measure


@pytest.mark.parametrize("name", BENCHMARKS)
def test_each_benchmark_loads_and_explains_itself(name, capsys):
    with pytest.raises(SystemExit, match="0"):
        importlib.import_module(f"benchmarks.{name}").main(["--help"])
    assert capsys.readouterr().out.startswith("usage:")


def test_a_command_is_measured_with_its_output_and_its_cpu_time():
    busy = "import time\nwhile time.process_time() < 0.2: pass\nprint(time.process_time())"
    took = measure(sys.executable, "-c", busy)
    assert took.cpu_s == pytest.approx(float(took.out), abs=0.15)


def test_a_command_that_fails_gives_no_figure():
    with pytest.raises(RuntimeError, match="broken"):
        measure(sys.executable, "-c", "raise SystemExit('broken')")
