"""A user's own task, from Python."""

import re
from pathlib import Path

import numpy as np
import pytest
from frames import expected
from scipy.stats import wasserstein_distance
from simulated_drives import Camera, write_drive

import ros2_ipd
from ros2_ipd.run.gates import failed_gates


def across(view):
    return view.truth.xyxy[:, 0] / view.size[0]


def test_it_is_scored_beside_the_boxes(folders, frames):
    result = ros2_ipd.score(*folders, predictions=True, tasks={"across": across})
    real, sim = (
        np.concatenate([getattr(frame, side).truth[:, 0] / 320 for frame in frames]) for side in ("real", "sim")
    )
    assert list(result.tasks) == ["predictions", "across"] and result.ipd == pytest.approx(
        expected(frames)["ipd"], abs=1e-4
    )
    own = result.tasks["across"]
    assert own.ipd == pytest.approx(wasserstein_distance(real, sim), abs=1e-4) and own.label_error is None


def test_a_gate_and_a_comparison_heed_every_task(ipd, tmp_path):
    def grain(view):
        return np.full(len(view.truth), min(np.diff(view.image[:4].astype(float)).std() / 10, 1))

    for name, noise in (("right", 2.0), ("grainy", 4.0)):
        sides = write_drive(tmp_path / name, 0, 60, sim=Camera(noise=noise))
        result = ros2_ipd.score(*sides, predictions=True, tasks={"grain": grain}, out=tmp_path / f"{name}_run")
        assert result.verdict == "within_noise" and result.holds_for_every_task is (name == "right")
        assert bool(failed_gates(result, {"ipd": 0.08})) is (name == "grainy")
    outcome = ipd("report", tmp_path / "grainy_run", "--max-ipd", 0.08)
    assert outcome.status == 1 and "(with grain)" in outcome.err and "it is gap with grain" in outcome.out
    ranking = ipd.json("compare", tmp_path / "grainy_run", tmp_path / "right_run")
    assert [Path(run["run"]).name for run in ranking["tasks"]["grain"]["runs"]] == ["right_run", "grainy_run"]


@pytest.mark.parametrize("task", [lambda view: np.ones(1), lambda view: view.truth.xyxy[:, 0]])
def test_scores_that_make_no_sense_are_refused(folders, task):
    with pytest.raises(ros2_ipd.IpdError, match="one score from 0 to 1"):
        ros2_ipd.score(*folders, predictions=True, tasks={"wrong": task})


def test_the_example_in_the_manual_runs(lunar, tmp_path, monkeypatch, capsys):
    (code,) = re.findall(r"```python\n(.*?)```", (Path(__file__).parents[2] / "docs/tasks.md").read_text(), re.DOTALL)
    monkeypatch.chdir(tmp_path)
    for side in lunar:
        (tmp_path / side.name).symlink_to(side)
    exec(code, {})
    assert re.search(r"0\.\d+", capsys.readouterr().out) and (tmp_path / "run/rocks-2.csv").exists()
