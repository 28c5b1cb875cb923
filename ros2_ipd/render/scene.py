"""A world of meshes, and what a camera sees of it."""

from __future__ import annotations

import threading
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ros2_ipd.arrays import Floats, Ints
from ros2_ipd.boxes import Boxes
from ros2_ipd.camera.pinhole import Camera
from ros2_ipd.cores import CORES
from ros2_ipd.depth.bundle import DepthBundle
from ros2_ipd.depth.fold import fold
from ros2_ipd.limits import check_grid
from ros2_ipd.render.extents import empty_extents, grow_extents, visible_boxes
from ros2_ipd.render.light import Lighting, illuminate
from ros2_ipd.render.mesh import Mesh, pack
from ros2_ipd.render.mesh_files import read_mesh
from ros2_ipd.render.raster import Band, rasterise
from ros2_ipd.render.shading import shade
from ros2_ipd.settings.rendering import Sun

SMALLEST_REACH = 1e-3  # metres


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
    `brightness` is a factor on the sun's light.
    """

    def __init__(
        self,
        meshes: Sequence[Mesh],
        textures: Floats | None = None,
        reach: tuple[Floats, float] | None = None,
        brightness: float = 1.0,
    ) -> None:
        self.meshes = meshes
        self.geometry = pack(meshes)
        self.geometry.surfaces[:, :3] *= brightness
        self._labels = np.array([mesh.label or "" for mesh in meshes])
        self._textures = np.zeros((1, 1, 1, 3), np.float32) if textures is None else textures
        low, high = self.geometry.vertices.min(axis=0), self.geometry.vertices.max(axis=0)
        self.reach = reach or ((low + high) / 2, max(float(np.linalg.norm(high - low)) / 2, SMALLEST_REACH))
        self._lit: tuple[Sun, Lighting] | None = None

    @classmethod
    def from_files(cls, paths: Iterable[str | Path], label: str | None = "rock") -> Scene:
        """OBJ, PLY, STL or glTF files, in metres and already in the world's frame. Each is one object."""
        return cls([read_mesh(Path(path), label=label) for path in paths])

    def render(self, camera: Camera, sun: Sun = Sun(), factor: int = 2, threads: int = CORES) -> Rendering:  # noqa: B008
        """Colour and boxes from `factor` x `factor` samples a pixel."""
        check_grid(camera.width, camera.height, factor)
        geometry, lighting = self.geometry, self._lighting(sun)
        colour, aliased = np.zeros((2, camera.height, camera.width, 3), np.float32)
        grid = camera.scaled(factor).intrinsics
        extents: dict[int, Ints] = defaultdict(lambda: empty_extents(len(self._labels)))

        def paint(band: Band) -> None:
            shade(geometry, self._textures, lighting, camera.pose, grid, *band, colour, aliased)
            grow_extents(geometry.owner, band.top * factor, band.face, extents[threading.get_ident()])

        rasterise(geometry.vertices, geometry.faces, camera, factor, paint, threads)
        return Rendering(colour, aliased, visible_boxes(extents.values(), self._labels, factor))

    def render_bundle(self, camera: Camera, factor: int = 10, threads: int = CORES) -> DepthBundle:
        """`factor` x `factor` depth samples in each pixel. The dense samples are never all in memory."""
        geometry = self.geometry
        bands = rasterise(
            geometry.vertices, geometry.faces, camera, factor, lambda band: fold(band.inverse_depth, factor), threads
        )
        return DepthBundle.from_bands(bands, factor)

    def _lighting(self, sun: Sun) -> Lighting:
        """The latest sun's shadows are kept."""
        sun = Sun(**sun.model_dump(include=set(Sun.model_fields)))  # a subclass's other settings cast no shadow
        lit = self._lit  # another thread may replace it
        if lit is None or lit[0] != sun:
            lit = sun, illuminate(self.geometry, sun, *self.reach)
            self._lit = lit
        return lit[1]
