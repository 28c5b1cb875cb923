"""The checks on photographs, with the shipped detector."""

import json
import shutil

import cv2
import numpy as np
import pytest
import trimesh
from conftest import shared
from frames import yolo_text
from photograph_copies import write_copies

from ros2_ipd.render import Camera, optical_pose
from ros2_ipd.simulators.built_in import BuiltInSimulator


def statuses(result):
    return {name: check["status"] for name, check in result["checks"].items()}


def test_the_polar_twins_look_alike_and_lack_the_clutter(ipd, polar):
    result = ipd.json("score", polar / "real", polar / "sim", "--second-labels", polar / "second_labels")
    assert statuses(result).items() >= {"look": "pass", "coverage": "pass", "false_detections": "fail"}.items()
    assert result["verdict"] == "gap" and 0.05 < result["ipd"] - result["net_ipd"] < 0.1
    assert 0.08 < result["label_error"] * 2**0.5 < 0.11  # as the two labellings' edges differ


SPOILT = {
    "stops too dark": lambda image: 0.15 * image,
    "too blurred": lambda image: cv2.GaussianBlur(image, (0, 0), 8),
    "too noisy": lambda image: image + np.random.default_rng(0).normal(0, 25, image.shape),
}


@pytest.mark.parametrize("words", SPOILT)
def test_spoilt_twins_fail_look(ipd, polar, tmp_path, words):
    shutil.copytree(polar / "sim/labels", tmp_path / "labels")
    (tmp_path / "images").mkdir()
    for file in polar.glob("sim/images/*"):
        spoilt = SPOILT[words](cv2.imread(str(file), cv2.IMREAD_GRAYSCALE))
        cv2.imwrite(str(tmp_path / f"images/{file.stem}.bmp"), spoilt.clip(0, 255).astype(np.uint8))
    result = ipd.json("score", polar / "real", tmp_path)
    assert statuses(result)["look"] == "fail" and words in result["advice"][0]


def test_a_lamp_150_degrees_off_fails_look_and_is_ranked_last(ipd, polar, tmp_path):
    """Twins of the four photographs whose terrain has meshes and whose lamp is known."""
    views = json.loads((polar / "views.json").read_text())
    for name, lamp in {
        "01_A": (3.594, 1.422),
        "01_C": (3.594, 1.422),
        "04_A": (3.594, 1.422),
        "11_C": (4.026, -0.896),
    }.items():
        meshes, scene = polar / f"meshes/terrain{name[:2]}", tmp_path / "scene.yaml"
        feet = np.median([trimesh.load(file).bounds[0, 2] for file in meshes.glob("*.obj")])
        scene.write_text(f"meshes: [{{file: '{meshes}/*.obj', label: rock}}]\nground: {{height: {feet}}}")
        simulator, fitted = BuiltInSimulator(str(scene)), views[name]["fitted_camera"]
        angles = np.radians([fitted[key] for key in ("yaw_deg", "pitch_down_deg", "roll_deg")])
        camera = Camera.centred(1936, 1216, fitted["focal_px"], optical_pose([fitted[axis] for axis in "xyz"], *angles))
        for folder, turn in (("right", 0), ("wrong", 150)):
            light = {"sun_azimuth": np.degrees(np.arctan2(*lamp[::-1])) + turn, "sun_elevation": 12, "exposure": 3.0}
            twin = simulator.render(camera.scaled(0.5), light)
            (tmp_path / folder).mkdir(exist_ok=True)
            cv2.imwrite(str(tmp_path / folder / f"{name}.png"), twin.image)
            (tmp_path / folder / f"{name}.txt").write_text(yolo_text(twin.truth.xyxy, twin.size))
    right, wrong = (
        ipd.json("score", polar / "real", tmp_path / folder, "--out", tmp_path / f"{folder}_run")
        for folder in ("right", "wrong")
    )
    assert (statuses(right)["look"], statuses(wrong)["look"]) == ("pass", "fail")
    assert "lit from the other side" in wrong["advice"][0]
    assert "wrong" in ipd.json("compare", tmp_path / "wrong_run", tmp_path / "right_run")["runs"][-1]["run"]


def test_photographs_pass_against_copies_of_themselves(ipd, tmp_path):
    result = ipd.json("score", *write_copies(shared("chang_e"), tmp_path, seed=0))
    assert result["pairs"] > 170 and "fail" not in statuses(result).values()
