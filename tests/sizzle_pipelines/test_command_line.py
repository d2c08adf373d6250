import shlex
import subprocess
import sys

import pytest
from tests.commands import command

from sizzle_pipelines.cli.command import app
from sizzle_pipelines.cli.main import main, parse
from sizzle_pipelines.cli.tables import columns, first_rows

COMMANDS = [*app.registered_commands]
COMMANDS += [each for group in app.registered_groups for each in group.typer_instance.registered_commands]


@pytest.mark.parametrize("declared", COMMANDS, ids=lambda declared: declared.epilog.split("sizzle ")[1][:20])
def test_every_command_has_a_summary_and_an_example_of_itself(declared):
    call = parse(shlex.split(declared.epilog.splitlines()[-1])[1:])
    assert call.function.__doc__ == declared.help and declared.help


def test_only_the_flags_that_were_typed_are_settings():
    call = parse(shlex.split("run a --lake l b --no-speech --prompts x --prompts '' --model= --max-failed 0"))
    assert call.flags == {"speech": False, "prompts": ["x", ""], "model": "", "max_failed": "0"}
    assert (call.arguments, call.lake) == ({"sources": ["a", "b"]}, "l")


@pytest.mark.parametrize(
    ("line", "cause"),
    [("", "Missing command"), ("status", "--lake"), ("score --lake l --promts x", "--prompts"), ("lables", "labels")],
)
def test_a_wrong_command_line_exits_with_2_and_names_the_cause(line, cause):
    refused = command(*line.split(), expect=2)
    assert cause in refused.err and not refused.out


def test_help_loads_no_large_library():
    code = f"import sys, {main.__module__}; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"numpy", "pyarrow", "torch", "ray", "mlflow", "av"}.intersection(loaded)


@pytest.mark.parametrize(("line", "text"), [("--version", "sizzle 0."), ("labels add -h", "--dry-run")])
def test_help_and_version_need_no_other_argument(line, text, capsys):
    with pytest.raises(SystemExit, match="0"):
        parse(line.split())
    assert text in capsys.readouterr().out


def test_a_table_shows_users_text_whole_and_as_text():
    long = "/videos/" + "x" * 300
    lines = columns(["video", "n"], [("[bold]a\x1b[2J\nb", 1), ("試合", None), (long, 0.5)]).splitlines()
    assert lines[1].split() == ["[bold]a", "[2J", "b", "1"] and lines[3] == f"{long}  0.5"
    assert lines[2] == "試合" + " " * (len(long) - 4) + "  -"  # Each of the two is twice as wide as a letter.
    assert first_rows(["n"], zip(range(21))).endswith("19\n--json lists all 21.")
