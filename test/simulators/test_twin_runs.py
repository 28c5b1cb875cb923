"""`ipd score REAL --scene SCENE`, with the built-in simulator and with users' own."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest
from frames import assert_same, assert_scores, write_folders
from yards import CAMERA, jumping, write_visit, write_yard

from ros2_ipd.boxes import best_match
from ros2_ipd.camera.calibrated import calibration_of
from ros2_ipd.camera.calibration import format_calibration
from ros2_ipd.settings.twin import TwinSettings
from ros2_ipd.simulators.built_in import BuiltInSimulator
from ros2_ipd.simulators.twin import Twin

EXAMPLE = Path(__file__).parents[2] / "examples/mitsuba_simulator.py"
OWN = """
from pathlib import Path
from ros2_ipd.simulators.built_in import BuiltInSimulator
from ros2_ipd.view import View

class Tires(BuiltInSimulator):
    def render(self, camera, values):
        if camera.stamp > 6e9 and Path("tired").exists():
            raise RuntimeError("out of rays")
        return super().render(camera, values)

class Quits(BuiltInSimulator):
    def render(self, camera, values):
        print("Goodbye")
        raise SystemExit

class Floats(BuiltInSimulator):
    def render(self, camera, values):
        return View(super().render(camera, values).image / 255, None)
"""


@pytest.fixture(scope="module")
def visit(tmp_path_factory):
    scene = write_yard(root := tmp_path_factory.mktemp("yard"))
    return write_visit(root / "visit", scene, jumping(12)), "--scene", scene


def test_the_twin_of_its_own_pictures_has_no_gap_and_what_is_kept_scores_alike(ipd, visit, tmp_path):
    same = ipd.json("score", *visit)
    assert (same["frames"], same["unpaired_real"]) == (12, 0) and same["paired_ipd"] < 1e-4
    blurred = ipd.json("score", *visit, "--blur", 1.5, "--keep-sim", tmp_path / "kept")
    assert blurred["ipd"] > 0.02 and blurred["simulator"]["values"]["blur"] == 1.5
    assert_same(blurred, ipd.json("score", visit[0], tmp_path / "kept"))
    assert "is not empty" in ipd.refusal("score", *visit, "--keep-sim", tmp_path / "kept")
    assert "is not empty" in ipd.refusal("score", *visit, "--keep-sim", visit[0], "--resume", "--out", tmp_path / "new")


def test_a_frame_without_a_pose_borrows_none(ipd, visit, tmp_path):
    folder = shutil.copytree(visit[0], tmp_path / "visit")
    rows = (folder / "poses.csv").read_text().splitlines()
    (folder / "poses.csv").write_text(
        "\n".join(row.replace(",", ".png,", row[0] == "v") for row in rows[:4] + rows[5:])
    )
    result = ipd.json("score", folder, *visit[1:])
    assert (result["frames"], result["skipped"]) == (11, {"no_pose": 1}) and result["paired_ipd"] < 1e-4
    (folder / "poses.csv").write_text("\n".join(row.replace("view", "shot") for row in rows))
    assert "names frames like 'shot11'" in ipd.refusal("score", folder, *visit[1:])


def test_projected_labels_need_none_on_the_real_side(ipd, visit, tmp_path):
    folder = shutil.copytree(visit[0], tmp_path / "visit", ignore=shutil.ignore_patterns("labels"))
    assert ipd.json("score", folder, *visit[1:], "--labels", "projected")["pairs"] == ipd.json("score", *visit)["pairs"]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (("--simulator", "isaac"), "There is no simulator 'isaac'"),
        (("--simulator", "nowhere:Simulator"), "No module named 'nowhere'"),
        (("--simulator", "own.py:Missing"), "has no class 'Missing'"),
        (("--simulator", "own.py:Floats"), "float64, and must be (200, 320, 3) uint8"),
        (("--predictions",), "leave out"),
    ],
)
def test_what_cannot_be_rendered_is_refused(ipd, visit, tmp_path, monkeypatch, words, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "own.py").write_text(OWN)
    assert message in ipd.refusal("score", *visit, *words)


def test_a_simulator_that_exits_passes_no_gate(ipd, visit, tmp_path):
    (tmp_path / "own.py").write_text(OWN)
    outcome = ipd("score", *visit, "--simulator", f"{tmp_path}/own.py:Quits", "--max-ipd", 1, "--json")
    assert (outcome.status, outcome.out) == (2, "") and "raised SystemExit" in outcome.err


def test_a_calibration_follows_images_that_were_resized_and_not_those_that_were_cropped(ipd, visit, tmp_path):
    folder = shutil.copytree(visit[0], tmp_path / "visit")
    (folder / "camera.yaml").write_text(format_calibration(calibration_of(CAMERA.scaled(2))))
    assert ipd.json("score", folder, *visit[1:])["paired_ipd"] < 1e-4
    (folder / "camera.yaml").write_text(format_calibration(calibration_of(replace(CAMERA, height=240))))
    assert "images of 320x200, and its calibration is for 320x240" in ipd.refusal("score", folder, *visit[1:])


def test_a_twins_settings_are_not_ignored_without_a_scene(ipd, folders):
    assert "Give --scene too" in ipd.refusal("score", *folders, "--predictions", "--simulator", "gazebo")


def test_a_simulator_that_raises_costs_no_frame(ipd, visit, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "own_simulators.py").write_text(OWN)
    (tmp_path / "tired").touch()
    words = ("score", *visit, "--simulator", "own_simulators:Tires", "--out", "out")
    outcome = ipd(*words)
    assert outcome.status == 2 and "raised RuntimeError: out of rays" in outcome.err
    assert json.loads((tmp_path / "out/result.json").read_text())["frames"] == 7
    (tmp_path / "tired").unlink()
    assert_same(ipd.json(*words, "--resume"), ipd.json("score", *visit))


def test_the_path_tracer_of_the_example_sees_what_the_built_in_renderer_does(visit):
    pytest.importorskip("mitsuba", reason="needs mitsuba")
    assert len(EXAMPLE.read_text().splitlines()) < 80
    tracer = Twin(TwinSettings(scene=str(visit[2]), simulator=f"{EXAMPLE}:PathTracer"))
    for camera in jumping(3):
        traced, ours = tracer.render(camera), BuiltInSimulator(str(visit[2])).render(camera, {})
        overlaps, twins = best_match(ours.truth, traced.truth)
        assert np.mean(overlaps > 0.5) > 0.9 and np.median(np.abs(traced.truth.xyxy[twins] - ours.truth.xyxy)) <= 0.5
        smooth = [cv2.GaussianBlur(view.image, (0, 0), 2).ravel() for view in (traced, ours)]
        assert np.corrcoef(smooth)[0, 1] > 0.8 and np.mean(smooth[0]) == pytest.approx(np.mean(smooth[1]), rel=0.25)


@pytest.mark.parametrize("what", ["image", "all"])
def test_a_side_that_is_upside_down_is_named_and_can_be_turned(ipd, frames, tmp_path, what):
    def turned(boxes):
        return np.abs(boxes[:, [0, 3, 2, 1]] - (0, 240, 0, 240)) if what == "all" else boxes

    flipped = [
        frame.changed(
            "sim", image=frame.sim.image[::-1], truth=turned(frame.sim.truth), detections=turned(frame.sim.detections)
        )
        for frame in frames
    ]
    words = ("score", *write_folders(tmp_path, flipped), "--predictions")
    outcome = ipd(*words, "--max-ipd", 1)
    assert outcome.status and f"upside down. Pass --sim-flipped {what}." in outcome.out + outcome.err
    assert_scores(result := ipd.json(*words, "--sim-flipped", what), frames)
    assert result["checks"]["look"]["status"] == "pass"
