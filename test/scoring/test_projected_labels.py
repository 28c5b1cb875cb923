"""Real ground truth that is projected from a surveyed scene, by a pose that is a little off."""

from dataclasses import replace

import numpy as np
import pytest
from frames import START, STEP, Frame, Half, write_folders
from scipy.spatial.transform import Rotation

from ros2_ipd.render import Sun
from ros2_ipd.render.demo import SENSOR, rover_camera
from ros2_ipd.render.photograph import photograph
from ros2_ipd.render.scene_file import load_scene


@pytest.fixture(scope="module")
def surveyed(tmp_path_factory):
    error = np.eye(4)
    error[:3] = np.column_stack([Rotation.from_euler("y", 1, degrees=True).as_matrix(), (0.03, 0, 0)])
    frames = []
    for index in range(16):
        scene = load_scene(f"lunar:{2000 + index}") if index % 4 == 0 else scene  # noqa: F821
        camera = rover_camera(40 * index, 640, 400)
        real, _ = photograph(scene, camera, Sun(), SENSOR, index)
        sim, boxes = photograph(scene, replace(camera, pose=camera.pose @ error), Sun(), SENSOR, index + 100)
        frames.append(Frame(START + index * STEP, Half(real, boxes.xyxy), Half(sim, boxes.xyxy)))
    return write_folders(tmp_path_factory.mktemp("surveyed"), frames)


def test_a_pose_3_cm_and_a_degree_off_is_no_gap(ipd, surveyed):
    assert ipd.json("score", *surveyed)["ipd"] > 0.2
    result = ipd.json("score", *surveyed, "--labels", "projected")
    assert result["verdict"] not in ("gap", "sides_differ") and result["ipd"] < 0.1
