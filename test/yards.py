"""A small yard of rocks, and drives through it whose "photographs" the built-in renderer has made."""

from dataclasses import replace

import cv2
import numpy as np
import psutil
import trimesh
from frames import yolo_text

from ros2_ipd.camera.calibrated import calibration_of
from ros2_ipd.camera.calibration import format_calibration
from ros2_ipd.camera.poses import pose_row
from ros2_ipd.render import Camera, optical_pose
from ros2_ipd.simulators.built_in import BuiltInSimulator

CAMERA = Camera(320, 200, fx=300.0, fy=300.0, cx=171.3, cy=92.8)


def write_yard(root, rocks=40):
    rng = np.random.default_rng(0)
    (root / "rocks").mkdir(parents=True)
    for number in range(rocks):
        rock = trimesh.convex.convex_hull(rng.normal(0, rng.uniform(0.04, 0.08), (30, 3)) * (1, 1, 0.7))
        rock.apply_translation((*rng.uniform(-2, 2, 2), 0.03)).export(root / f"rocks/{number}.obj")
    (root / "yard.yaml").write_text("meshes: [{file: rocks/*.obj, label: rock, roughness: 0.2}]\nground: {height: 0}\n")
    return root / "yard.yaml"


def jumping(count, camera=CAMERA):
    """Cameras around the yard, each far from the one before."""
    rng = np.random.default_rng(1)
    for bearing in 2.4 * np.arange(count):
        place = (*rng.uniform(2, 3) * np.array([np.cos(bearing), np.sin(bearing)]), rng.uniform(1, 1.6))
        yield replace(camera, pose=optical_pose(place, bearing + np.pi, rng.uniform(0.5, 0.6), rng.normal(0, 0.05)))


def write_visit(root, scene, cameras, simulator=None):
    """A folder whose poses.csv names its frames by stem, in another order than theirs."""
    simulator, rows = simulator or BuiltInSimulator(str(scene)), []
    for part in ("images", "labels"):
        (root / part).mkdir(parents=True)
    for number, camera in enumerate(cameras):
        view = simulator.render(camera, {})
        cv2.imwrite(str(root / f"images/view{number}.png"), view.image)
        (root / f"labels/view{number}.txt").write_text(yolo_text(view.truth.xyxy, view.size, "rock"))
        rows.append(",".join([f"view{number}", *map(repr, pose_row(camera.pose).tolist())]))
    (root / "poses.csv").write_text("\n".join(["frame,x,y,z,qx,qy,qz,qw", *rows[::-1]]))
    (root / "camera.yaml").write_text(format_calibration(calibration_of(camera)))
    return root


def gazebo_servers(parent):
    return [child for child in psutil.Process(parent).children(recursive=True) if child.name().startswith("gz-sim")]
