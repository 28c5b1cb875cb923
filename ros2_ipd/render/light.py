"""The sun, and the map of what it reaches."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ros2_ipd.arrays import Floats
from ros2_ipd.render.camera import Camera, optical_pose
from ros2_ipd.render.mesh import Geometry
from ros2_ipd.render.raster import rasterise

SHADOW_TEXELS = 2048


@dataclass(frozen=True)
class Sun:
    """One hard light. Angles are in degrees; azimuth turns from +x towards +y."""

    azimuth: float = 135.0
    elevation: float = 25.0
    distance: float = 1000.0
    """Metres from the middle of the scene. A few metres make it a lamp, whose light falls off."""
    ambient: float = 0.03
    """The light in shadows, as a share of direct light."""
    lunar: float = 0.0
    """0 reflects as Lambert's law has it and 1 as Lommel and Seeliger's, which suits regolith."""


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
    azimuth, elevation = np.radians([sun.azimuth, sun.elevation])
    distance = max(sun.distance, 1.2 * radius)
    pose = optical_pose(centre, azimuth + np.pi, elevation)
    pose[:3, 3] -= distance * pose[:3, 2]
    focal = SHADOW_TEXELS / 2 * np.sqrt(distance**2 - radius**2) / radius
    camera = Camera.centred(SHADOW_TEXELS, SHADOW_TEXELS, focal, pose)
    inverse_depth = np.empty((SHADOW_TEXELS, SHADOW_TEXELS), np.float32)
    for band in rasterise(geometry.vertices, geometry.faces, camera, 1):
        inverse_depth[band.top : band.top + len(band.face)] = band.inverse_depth
    return Lighting(pose, camera.intrinsics, inverse_depth, float(distance), float(sun.ambient), float(sun.lunar))
