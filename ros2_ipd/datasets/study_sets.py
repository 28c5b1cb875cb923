"""The data sets of the depth study. `every` thins each out, for a quick look."""

from pathlib import Path

import numpy as np

from ros2_ipd.camera.pinhole import Camera
from ros2_ipd.datasets.data_set import claim_folder, write_missing_frames
from ros2_ipd.datasets.recipe import Recipe
from ros2_ipd.datasets.rendered_set import ShotRenderer, render_inputs
from ros2_ipd.datasets.shots import Shot, cube_shots, rover_shots
from ros2_ipd.render import cubes
from ros2_ipd.settings.twin import TwinSettings

FACTOR = 10
SHOWN_BACKGROUND = 60  # metres
WORLDS, FEWEST_WORLDS = 200, 2


def render_cubes(folder: Path, side: int, every: int) -> None:
    """The background that the report shows is always among them."""
    first = cubes.BACKGROUNDS.index(SHOWN_BACKGROUND) % every
    shots = list(cube_shots(side, cubes.BACKGROUNDS[first::every]))
    _render(folder, "cubes", cubes.cube_camera(side), shots, every)


def render_lunar(folder: Path, side: int, every: int) -> None:
    camera = Camera.centred(side, side, float(side), np.eye(4))
    shots = list(rover_shots(camera, range(max(FEWEST_WORLDS, WORLDS // every))))
    _render(folder, "lunar", camera, shots, every)


def _render(folder: Path, scene: str, camera: Camera, shots: list[Shot], every: int) -> None:
    settings = TwinSettings(scene=scene)
    frames = ShotRenderer(settings, FACTOR).plan(shots)
    inputs = render_inputs(settings, camera, has_poses=False)
    recipe = Recipe({"side": camera.width, "every": every}, {"scene": scene}, inputs, reads_files=False)
    claim_folder(folder, recipe, frames)
    write_missing_frames(folder, frames, "Rendering")
