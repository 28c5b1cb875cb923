"""A world of meshes, and what a camera sees of it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ros2_ipd.arrays import Floats
from ros2_ipd.metric.boxes import Boxes
from ros2_ipd.render.camera import Camera
from ros2_ipd.render.light import Lighting, Sun, illuminate
from ros2_ipd.render.mesh import Mesh, pack
from ros2_ipd.render.raster import rasterise
from ros2_ipd.render.shading import grow_boxes, shade

SMALLEST_LABELLED = 9  # visible pixels


@dataclass(frozen=True, eq=False)
class Rendering:
    """One view. Colour is linear radiance, float32 (H, W, 3), red first."""

    colour: Floats
    """The mean over each pixel's samples."""
    aliased_colour: Floats
    """Each pixel's centre sample."""
    boxes: Boxes
    """Around the visible samples of each labelled mesh. An id is the mesh's place in the scene."""


class Scene:
    """Meshes that do not move.

    `textures` is (n, side, side, 3), where side is a power of two: two slopes and an albedo
    variation. Shadows are cast within `reach`, a centre and a radius, which defaults to everything.
    """

    def __init__(
        self, meshes: Sequence[Mesh], textures: Floats | None = None, reach: tuple[Floats, float] | None = None
    ) -> None:
        self.geometry = pack(meshes)
        self._labels = np.array([mesh.label or "" for mesh in meshes])
        self._textures = np.zeros((1, 1, 1, 3), np.float32) if textures is None else textures
        low, high = self.geometry.vertices.min(axis=0), self.geometry.vertices.max(axis=0)
        self._reach = reach or ((low + high) / 2, float(np.linalg.norm(high - low)) / 2)
        self._lit: tuple[Sun, Lighting] | None = None

    def render(self, camera: Camera, sun: Sun = Sun(), factor: int = 2) -> Rendering:  # noqa: B008 (frozen)
        """Colour and boxes from `factor` x `factor` samples a pixel."""
        if self._lit is None or self._lit[0] != sun:
            self._lit = sun, illuminate(self.geometry, sun, *self._reach)
        colour, aliased = np.zeros((2, camera.height, camera.width, 3), np.float32)
        extents = np.tile([2**31, 2**31, 0, 0, 0], (len(self._labels), 1))
        grid = camera.scaled(factor).intrinsics
        for band in rasterise(self.geometry.vertices, self.geometry.faces, camera, factor):
            shade(self.geometry, self._textures, self._lit[1], camera.pose, grid, *band, colour, aliased)
            grow_boxes(self.geometry.owner, band.top * factor, band.face, extents)
        shown = np.flatnonzero((self._labels != "") & (extents[:, 4] >= SMALLEST_LABELLED * factor**2))
        return Rendering(colour, aliased, Boxes.of(extents[shown, :4] / factor, self._labels[shown], ids=shown))
