"""The POLAR views that have meshes, as a user would lay them out: a folder, and a scene."""

import json
import shutil

import cv2
import numpy as np

from ros2_ipd import pair_boxes
from ros2_ipd.boxes import Boxes
from ros2_ipd.camera.calibrated import calibration_of
from ros2_ipd.camera.calibration import format_calibration
from ros2_ipd.camera.poses import pose_row
from ros2_ipd.render import Camera, optical_pose
from ros2_ipd.view import View

FIRST_LAMP, SECOND_LAMP = (3.594, 1.422), (4.026, -0.896)
LAMPS = dict.fromkeys(("01_A", "01_C", "04_A", "11_A"), FIRST_LAMP) | dict.fromkeys(("04_C", "11_C"), SECOND_LAMP)
SIZE = (1936, 1216)


def polar_camera(polar, name, which):
    given = json.loads((polar / "views.json").read_text())[name][f"{which}_camera"]
    angles = np.radians([given[key] for key in ("yaw_deg", "pitch_down_deg", "roll_deg")])
    return Camera.centred(*SIZE, given["focal_px"], optical_pose([given[axis] for axis in "xyz"], *angles))


def write_camera(folder, name, camera):
    (folder / "camera.yaml").write_text(format_calibration(calibration_of(camera)))
    row = ",".join(map(str, [name, *pose_row(camera.pose).tolist()]))
    (folder / "poses.csv").write_text(f"frame,x,y,z,qx,qy,qz,qw\n{row}\n")


def write_polar_view(polar, name, root, ground="feet"):
    """With the published camera."""
    (folder := root / name).mkdir(parents=True)
    for file in (f"real/labels/{name}.txt", f"real/images/{name}.png"):
        shutil.copyfile(polar / file, folder / file.rpartition("/")[2])
    write_camera(folder, name, polar_camera(polar, name, "published"))
    meshes = [{"file": f"{polar}/meshes/terrain{name[:2]}/*.obj", "label": "rock"}]
    (scene := root / f"{name}.yaml").write_text(json.dumps({"meshes": meshes, "ground": {"height": ground}}))
    return folder, scene


def likeness(real, sim):
    """Of two views' paired rocks, as ../shared/polar/README.md measures it: centres apart, correlations and stops."""
    pairs = pair_boxes(real.truth.xyxy, sim.truth.xyxy, real.size).pairs
    boxes, patches = [], []
    for view, rows in zip((real, sim), pairs.T, strict=True):
        boxes.append(view.truth.xyxy[rows].reshape(-1, 2, 2))
        cuts = [
            cv2.getRectSubPix(view.image, (2 * (high - low)).round().astype(int).tolist(), (low + high - 1) / 2)
            for low, high in boxes[-1]
        ]
        patches.append([cv2.resize(cut, (24, 24), interpolation=cv2.INTER_AREA).ravel() + 1.0 for cut in cuts])
    return (
        np.linalg.norm(boxes[0].mean(axis=1) - boxes[1].mean(axis=1), axis=1),
        np.array([np.corrcoef(ours, theirs)[0, 1] for ours, theirs in zip(*patches, strict=True)]),
        np.log2(np.mean(patches[1], axis=1) / np.mean(patches[0], axis=1)),
    )


def view_in(folder, name):
    image = cv2.imread(str(next(folder.rglob(f"{name}.png"))), cv2.IMREAD_GRAYSCALE)
    centres, sides = (np.loadtxt(next(folder.rglob(f"{name}.txt")), ndmin=2)[:, 1:].reshape(-1, 2, 2) * SIZE).swapaxes(
        0, 1
    )
    return View(image, Boxes.of(np.hstack([centres - sides / 2, centres + sides / 2])))
