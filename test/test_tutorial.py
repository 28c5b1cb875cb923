"""The tutorial's commands, in order, against the output that it shows."""

import re
import shlex
from pathlib import Path

import pytest

TUTORIAL = Path(__file__).parents[1] / "docs/tutorial.md"
NUMBER = re.compile(r"[-+]?\d+(?:\.\d+)?")


def words_of(line):
    return NUMBER.sub("#", line).split()


def agrees(shown, printed):
    """But for what another processor's arithmetic moves. A line that was wrapped may end elsewhere."""
    shown, printed = (line.split(" Left as given")[0] for line in (shown, printed))
    wanted, found = ([float(number) for number in NUMBER.findall(line)] for line in (shown, printed))
    return words_of(shown) == words_of(printed) and found == pytest.approx(wanted, rel=0.05, abs=0.02)


def test_each_command_prints_what_the_tutorial_shows(ipd):
    steps = re.findall(r"```console\n\$ ipd (.+?)\n(.*?)```", TUTORIAL.read_text(), re.DOTALL)
    assert [command.split()[0] for command, _ in steps] == ["sample", "check", "score", "tune", "score"]
    for command, shown in steps:
        outcome = ipd(*shlex.split(command))
        assert outcome.status == ("Gate failed" in shown), outcome.err
        printed = iter((outcome.out + outcome.err).splitlines())
        for line in shown.splitlines():
            assert line in ("", "…") or any(agrees(line, each) for each in printed), f"{line}\n\n{outcome.out}"
    assert "holds other files" in ipd.refusal("sample")
