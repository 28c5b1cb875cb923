"""Only a failed gate exits with 1."""

import json
import os
import subprocess
import sys

import numpy as np
import pytest
from frames import Frame, Half, assert_scores, write_folders

from ros2_ipd.errors import TRACEBACKS


def run_with(prelude, *words, **environment):
    script = f"from ros2_ipd.cli import main\nimport ros2_ipd.run.offline\n{prelude}\nraise SystemExit(main())"
    environment = {name: value for name, value in os.environ.items() if name != TRACEBACKS} | environment
    return subprocess.run([sys.executable, "-c", script, *map(str, words)], capture_output=True, env=environment)


def test_names_that_are_not_utf_8_give_a_result(frames, tmp_path):
    green = os.fsdecode(b"gr\xfcn")
    folders = write_folders(tmp_path / green, frames, lambda index, _: f"{green}\x1b[2J{index}")
    out = tmp_path / green / "out"
    ran = run_with("", "score", *folders, "--predictions", "--out", out)
    assert ran.returncode == 0, ran.stderr
    assert_scores(json.loads((out / "result.json").read_text()), frames)
    assert r"gr\xfcn\x1b[2J0" in (out / "pairs.csv").read_text() and (out / "report.html").exists()
    next(folders[0].glob("labels/*")).write_text("oops")
    ran = run_with("", "score", *folders, "--predictions")
    assert ran.returncode == 2 and rb"gr\xfcn\x1b[2J" in ran.stderr and b"\x1b" not in ran.stderr


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's limit on address space")
def test_too_little_memory_is_one_line(tmp_path):
    half = Half(np.zeros((8000, 8000, 3), np.uint8), np.array([[10.0, 10, 50, 50]]), np.array([[10.0, 10, 50, 50]]))
    cap = (
        "import psutil, resource, ros2_ipd\n"
        "ros2_ipd.pair_boxes([[0, 0, 9, 9]], [[0, 0, 9, 9]], (20, 20))\n"
        "resource.setrlimit(resource.RLIMIT_AS, (psutil.Process().memory_info().vms + 100 * 2**20,) * 2)"
    )
    ran = run_with(cap, "score", *write_folders(tmp_path, [Frame(0, half, half)]), "--predictions", "--skip-bad")
    assert ran.returncode == 2 and ran.stderr.startswith(b"Out of memory") and len(ran.stderr.splitlines()) == 1


def test_so_is_a_fault_that_nobody_foresaw(folders):
    fault = "ros2_ipd.run.offline.prepare = lambda *_: 1 / 0"
    ran = run_with(fault, "score", *folders, "--predictions")
    assert ran.returncode == 2 and b"ZeroDivisionError" in ran.stderr and len(ran.stderr.splitlines()) == 1
    assert b"Traceback" in run_with(fault, "score", *folders, "--predictions", **{TRACEBACKS: "1"}).stderr
