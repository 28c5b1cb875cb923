"""Rank three simulators on the POLAR views that have meshes: `python bench/polar_simulators.py`."""

import json
import shutil
import subprocess
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import trimesh
from measure import IPD, POLAR
from scipy.spatial.transform import Rotation

sys.path.append(str(Path(__file__).resolve().parents[1] / "test"))
from polar_views import LAMPS, polar_camera, write_camera

EXAMPLE = Path(__file__).resolve().parents[1] / "examples/mitsuba_simulator.py"
# Gazebo's pictures are in sRGB and the others' are linear, so it needs less exposure to be as bright.
SIMULATORS = {"built_in": ("builtin", 3), "gazebo": ("gazebo", 1.2), "mitsuba": (f"{EXAMPLE}:PathTracer", 3)}
LAMP_ELEVATION, APART = 12, 11.0  # degrees; metres
SCALE = 0.5


def write_views(root: Path) -> list[Path]:
    """One scene has one sun. So each view gets a copy of its terrain, turned until its lamp is at azimuth 0."""
    meshes = []
    for place, (name, (lamp_x, lamp_y)) in enumerate(LAMPS.items()):
        rocks, turn = POLAR / f"meshes/terrain{name[:2]}", -np.degrees(np.arctan2(lamp_y, lamp_x))
        feet = np.median([trimesh.load(file).bounds[0, 2] for file in rocks.glob("*.obj")])
        position = [APART * (place % 2), APART * (place // 2), -feet]
        meshes.append({"file": f"{rocks}/*.obj", "label": "rock", "rpy_degrees": [0, 0, turn], "position": position})
        moved = np.eye(4)
        moved[:3] = np.column_stack([Rotation.from_euler("z", turn, degrees=True).as_matrix(), position])
        camera = polar_camera(POLAR, name, "fitted")
        camera, folder = replace(camera.scaled(SCALE), pose=moved @ camera.pose), root / name
        folder.mkdir()
        shutil.copy(POLAR / f"real/labels/{name}.txt", folder)
        photograph = cv2.imread(str(next(POLAR.glob(f"real/images/{name}.*"))), cv2.IMREAD_GRAYSCALE)
        halved = cv2.resize(photograph, (camera.width, camera.height), interpolation=cv2.INTER_AREA)
        cv2.imwrite(str(folder / f"{name}.png"), halved)
        write_camera(folder, name, camera)
    (root / "scene.yaml").write_text(json.dumps({"meshes": meshes, "ground": {"height": 0}}))
    return [root / name for name in LAMPS]


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        words = [*IPD, "score", *write_views(Path(scratch)), "--scene", "scene.yaml"]
        words += ["--sun-azimuth", 0, "--sun-elevation", LAMP_ELEVATION]
        for name, (simulator, exposure) in SIMULATORS.items():
            own = ["--simulator", simulator, "--exposure", exposure, "--out", name]
            subprocess.run(list(map(str, words + own)), check=True, cwd=scratch)
        subprocess.run([*IPD, "compare", *SIMULATORS], check=True, cwd=scratch)


if __name__ == "__main__":
    main()
