"""A world of meshes, and what a camera sees of it."""

from __future__ import annotations

import threading
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from ros2_ipd.arrays import Array, Floats
from ros2_ipd.boxes import Boxes
from ros2_ipd.camera.pinhole import Camera
from ros2_ipd.cores import CORES
from ros2_ipd.depth.bundle import DepthBundle
from ros2_ipd.depth.fold import fold
from ros2_ipd.limits import check_grid
from ros2_ipd.outlines import from_instances
from ros2_ipd.render.extents import (
    empty_extents,
    grow_extents,
    grow_extents_through_lens,
    mark_instances,
    visible_boxes,
)
from ros2_ipd.render.light import Shadows, cast_shadows
from ros2_ipd.render.mesh import Mesh, pack, paints_of
from ros2_ipd.render.mesh_files import read_mesh
from ros2_ipd.render.raster import Band, rasterise
from ros2_ipd.render.reflectance import Light
from ros2_ipd.render.resampling import Resampling
from ros2_ipd.render.shading import shade
from ros2_ipd.settings.rendering import Sun

SMALLEST_REACH = 1e-3  # metres


@dataclass(frozen=True, eq=False)
class Rendering:
    """One view. Colour is linear radiance, float32 (H, W, 3), red first."""

    colour: Floats
    """The mean over each pixel's samples."""
    boxes: Boxes
    """Around the visible samples of each labelled mesh, with its outline. An id is the mesh's place in the scene."""
    _aliased: Floats
    _lens: Resampling | None

    @cached_property
    def aliased_colour(self) -> Floats:
        """Each pixel's centre sample. Through a lens, the nearest of the pinhole picture's."""
        return self._lens.picture(self._aliased, blend=False) if self._lens else self._aliased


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
        self._paints = paints_of(meshes)
        self.textures = np.zeros((1, 1, 1, 3), np.float32) if textures is None else textures
        low, high = self.geometry.vertices.min(axis=0), self.geometry.vertices.max(axis=0)
        self.reach: tuple[Floats, float] = reach or (
            (low + high) / 2,
            max(float(np.linalg.norm(high - low)) / 2, SMALLEST_REACH),
        )
        self._lit: tuple[tuple[float, ...], Shadows] | None = None

    @classmethod
    def from_files(cls, paths: Iterable[str | Path], label: str | None = "rock") -> Scene:
        """OBJ, PLY, STL or glTF files, in metres and already in the world's frame. Each is one object."""
        return cls([read_mesh(Path(path), label=label) for path in paths])

    def render(
        self,
        camera: Camera,
        sun: Sun = Sun(),  # noqa: B008 (frozen)
        factor: int = 2,
        threads: int = CORES,
        surfaces: Floats | None = None,
    ) -> Rendering:
        """Colour and boxes from `factor` x `factor` samples a pixel. `surfaces` stand in for the geometry's own."""
        check_grid(camera.width, camera.height, factor)
        size, lens = (camera.width, camera.height), Resampling.of(camera) if camera.lens else None
        camera, sun = lens.pinhole(camera) if lens else camera, sun.around(self.reach[0].tolist())
        geometry = self.geometry if surfaces is None else self.geometry._replace(surfaces=surfaces)
        scene = geometry, self.textures, self._paints, Light.of(sun), self._shadows(sun, threads)
        colour, aliased = np.zeros((2, camera.height, camera.width, 3), np.float32)
        instances = np.zeros((camera.height, camera.width), np.float32)  # a type that OpenCV can resample
        grid, targets = camera.scaled(factor).intrinsics, lens.targets if lens else None
        extents: dict[int, Floats] = defaultdict(lambda: empty_extents(len(self._labels)))

        def paint(band: Band) -> None:
            shade(*scene, camera.pose, grid, *band, colour, aliased)
            mark_instances(geometry.owner, band.top, band.face, factor, instances)
            seen = geometry.owner, band.top * factor, band.face, factor, extents[threading.get_ident()]
            if targets is None:
                grow_extents(*seen)
            else:
                grow_extents_through_lens(*seen, self._is_labelled, targets, size)

        rasterise(geometry.vertices, geometry.faces, camera, factor, paint, threads)
        if lens:
            colour = lens.picture(colour)
            colour.clip(0, None, out=colour)  # the filter overshoots at an edge
        boxes = visible_boxes(extents.values(), self._labels)
        boxes = from_instances(
            boxes, boxes.ids.astype(int) + 1, lambda: lens.picture(instances, blend=False) if lens else instances
        )
        return Rendering(colour, boxes, aliased, lens)

    def render_bundle(self, camera: Camera, factor: int = 10, threads: int = CORES) -> DepthBundle:
        """`factor` x `factor` depth samples in each pixel. The dense samples are never all in memory."""
        if camera.lens:
            lens = Resampling.of(camera)
            return lens.bundle(self.render_bundle(lens.pinhole(camera), factor, threads), threads)
        geometry = self.geometry
        bands = rasterise(
            geometry.vertices, geometry.faces, camera, factor, lambda band: fold(band.inverse_depth, factor), threads
        )
        return DepthBundle.from_bands(bands, factor)

    @cached_property
    def _is_labelled(self) -> Array:
        """By face."""
        return np.asarray((self._labels != "")[self.geometry.owner])

    def _shadows(self, sun: Sun, threads: int) -> Shadows:
        """The latest are kept."""
        place = sun.sun_azimuth, sun.sun_elevation, sun.sun_distance
        lit = self._lit  # another thread may replace it
        if lit is None or lit[0] != place:
            lit = place, cast_shadows(self.geometry, sun, self.reach[0], self.reach[1], threads)
            self._lit = lit
        return lit[1]
