"""The depth study's world: red cubes that turn before a green and blue checkerboard.

The camera stands at the origin and looks along +z, so its pose is the identity.
"""

import numpy as np
from scipy.spatial.transform import Rotation
from trimesh.creation import box

from ros2_ipd.camera.pinhole import Camera
from ros2_ipd.render.mesh import Mesh, Surface, grid_faces
from ros2_ipd.render.scene import Scene
from ros2_ipd.settings.rendering import Sun

BACKGROUNDS = tuple(range(27, 97, 3))  # metres: 24 of them
FRAMES = 40  # a background, over which each cube turns once
SQUARE, CUBE = 8.0, 3.2  # their sides, in metres
SQUARES = 14  # along a side of the board
RED, GREEN, BLUE = Surface((0.7, 0.0, 0.0)), Surface((0.0, 0.7, 0.0)), Surface((0.0, 0.0, 0.7))
PLACES = ((-3.4, -3.2, 14.0), (4.2, -3.8, 17.0), (-4.6, 4.6, 20.0), (3.5, 3.5, 15.5))
AXES = ((1, 2, 0.5), (2, -1, 1), (-1, 1, 2), (1, 1, -1))
LIGHT = Sun(sun_azimuth=0, sun_elevation=-90, ambient=0.35)  # from behind the camera


def cube_camera(side: int) -> Camera:
    """A square image with a field of view of 53 degrees."""
    return Camera.centred(side, side, float(side), np.eye(4))


def cube_scene(background: float, turn: float) -> Scene:
    """The board at `background` metres, and the cubes `turn` of the way round their axes."""
    lines = SQUARE * (np.arange(SQUARES + 1) - SQUARES / 2)
    x, y = np.meshgrid(lines, lines)
    corners = np.stack([x, y, np.full_like(x, background)], axis=-1).reshape(-1, 3)
    cells = grid_faces(SQUARES + 1, SQUARES + 1).reshape(SQUARES, SQUARES, 2, 3)
    odd = np.indices((SQUARES, SQUARES)).sum(axis=0) % 2 == 1
    meshes = [
        Mesh(corners, cells[odd].reshape(-1, 3), GREEN),
        Mesh(corners, cells[~odd].reshape(-1, 3), BLUE),
    ]
    cube = box((CUBE,) * 3)
    for phase, (place, axis) in enumerate(zip(PLACES, AXES, strict=True), 1):
        spin = Rotation.from_rotvec(np.array(axis) / np.linalg.norm(axis) * (2 * np.pi * turn + phase))
        meshes.append(Mesh(spin.apply(np.array(cube.vertices)) + place, np.array(cube.faces), RED, "cube"))
    # Shadows are cast only near the camera, where there is nothing, so the board shows no cube's depth.
    return Scene(meshes, reach=(np.zeros(3), 0.01))
