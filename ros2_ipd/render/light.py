"""The maps of what the sun, or a lamp, reaches."""

from typing import NamedTuple

import numpy as np

from ros2_ipd.arrays import Floats
from ros2_ipd.camera.pinhole import Camera, optical_pose
from ros2_ipd.render.mesh import Geometry
from ros2_ipd.render.raster import Band, rasterise
from ros2_ipd.settings.rendering import Sun

SHADOW_TEXELS = 2048
ONE_MAP_FROM = 1.2  # radii of the lit sphere; a nearer lamp needs a map for each face of a cube
CUBE_FACES = (*((quarter * np.pi / 2, 0.0) for quarter in range(4)), (0.0, np.pi / 2), (0.0, -np.pi / 2))
CUBE_FOCAL = 0.495 * SHADOW_TEXELS  # a little over a right angle, so that the faces overlap


class Shadows(NamedTuple):
    """Depth images taken from the light's place, as compiled code reads them."""

    poses: Floats
    intrinsics: Floats
    inverse_depths: Floats


def cast_shadows(geometry: Geometry, sun: Sun, centre: Floats, radius: float, threads: int) -> Shadows:
    """Those within `radius` metres of `centre`, at least."""
    azimuth, elevation = np.radians([sun.sun_azimuth, sun.sun_elevation])
    pose = optical_pose(centre, azimuth + np.pi, elevation)
    pose[:3, 3] -= sun.sun_distance * pose[:3, 2]
    if sun.sun_distance >= ONE_MAP_FROM * radius:
        poses, focal = [pose], SHADOW_TEXELS / 2 * np.sqrt(sun.sun_distance**2 - radius**2) / radius
    else:
        poses, focal = [optical_pose(pose[:3, 3], yaw, pitch) for yaw, pitch in CUBE_FACES], CUBE_FOCAL
    inverse_depths = np.empty((len(poses), SHADOW_TEXELS, SHADOW_TEXELS), np.float32)
    for own, inverse_depth in zip(poses, inverse_depths, strict=True):
        camera = Camera.centred(SHADOW_TEXELS, SHADOW_TEXELS, focal, own)

        def keep(band: Band, inverse_depth: Floats = inverse_depth) -> None:
            inverse_depth[band.top : band.top + len(band.face)] = band.inverse_depth

        rasterise(geometry.vertices, geometry.faces, camera, 1, keep, threads)
    return Shadows(np.array(poses), camera.intrinsics, inverse_depths)
