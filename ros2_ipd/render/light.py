"""The map of what the sun reaches."""

from typing import NamedTuple

import numpy as np

from ros2_ipd.arrays import Floats
from ros2_ipd.camera.pinhole import Camera, optical_pose
from ros2_ipd.render.mesh import Geometry
from ros2_ipd.render.raster import Band, rasterise
from ros2_ipd.settings.rendering import Sun

SHADOW_TEXELS = 2048
NEAREST_SUN = 1.2  # in radii of the lit sphere, all of which the shadow map must see


class Lighting(NamedTuple):
    """A sun as compiled code reads it: a depth image taken from the sun's place."""

    pose: Floats
    intrinsics: Floats
    inverse_depth: Floats
    distance: float
    ambient: float
    lunar: float


def illuminate(geometry: Geometry, sun: Sun, centre: Floats, radius: float) -> Lighting:
    """Find the shadows within `radius` metres of `centre`."""
    azimuth, elevation = np.radians([sun.sun_azimuth, sun.sun_elevation])
    distance = max(sun.sun_distance, NEAREST_SUN * radius)
    pose = optical_pose(centre, azimuth + np.pi, elevation)
    pose[:3, 3] -= distance * pose[:3, 2]
    focal = SHADOW_TEXELS / 2 * np.sqrt(distance**2 - radius**2) / radius
    camera = Camera.centred(SHADOW_TEXELS, SHADOW_TEXELS, focal, pose)
    inverse_depth = np.empty((SHADOW_TEXELS, SHADOW_TEXELS), np.float32)

    def keep(band: Band) -> None:
        inverse_depth[band.top : band.top + len(band.face)] = band.inverse_depth

    rasterise(geometry.vertices, geometry.faces, camera, 1, keep)
    return Lighting(
        pose, camera.intrinsics, inverse_depth, float(distance), float(sun.ambient), float(sun.lunar_reflectance)
    )
