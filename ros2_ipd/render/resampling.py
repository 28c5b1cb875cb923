"""Lens distortion for any simulator: it renders a wider pinhole picture, and that is resampled."""

from __future__ import annotations

import math
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import cached_property, lru_cache, partial

import cv2
import numpy as np

from ros2_ipd.arrays import Array, Floats, Ints
from ros2_ipd.boxes import Boxes, centres_of, is_inside, sides_of
from ros2_ipd.camera.lens import WIDEST_ANGLE, Lens
from ros2_ipd.camera.pinhole import Camera
from ros2_ipd.cores import CORES
from ros2_ipd.depth.bundle import DepthBundle
from ros2_ipd.depth.warp import warp_rows
from ros2_ipd.errors import IpdError
from ros2_ipd.limits import check_grid
from ros2_ipd.outlines import warped

MOST_BLIND = 0.05  # of a picture: corners that the lens's model does not reach, which are black
MORE_PIXELS = 1.1  # in the pinhole picture than in the finished one, unless that would make its middle
COARSEST = 0.7  # less than this share as fine
MARGIN = 2  # pixels, for the cubic filter
OUTLINE_POINTS = 256
SAMPLES_AT_ONCE = 2**20
NOWHERE = -9.0


class Resampling:
    """From the picture of a `pinhole` camera to that of a camera with a lens."""

    def __init__(self, camera: Camera) -> None:
        self._camera = camera
        x, y = camera.rays(*_corner_grid(camera))
        self.blind_share = float(np.isnan(x).mean())
        if self.blind_share > MOST_BLIND:
            raise IpdError(
                f"In {self.blind_share:.0%} of the picture, the lens distortion folds back on itself or looks over "
                f"{WIDEST_ANGLE}° from the axis. Use the rectified images, and set rectified."
            )
        left, top = np.nanmin(x) * camera.fx, np.nanmin(y) * camera.fy
        width, height = np.nanmax(x) * camera.fx - left, np.nanmax(y) * camera.fy - top
        scale = max(COARSEST, math.sqrt(MORE_PIXELS * camera.width * camera.height / (width * height)))
        self._pinhole = replace(
            camera,
            width=math.ceil(width * scale) + 2 * MARGIN,
            height=math.ceil(height * scale) + 2 * MARGIN,
            fx=camera.fx * scale,
            fy=camera.fy * scale,
            cx=MARGIN - 0.5 - left * scale,
            cy=MARGIN - 0.5 - top * scale,
            lens=None,
        )
        self._sources = np.dstack(self._pinhole.pixels(x, y)).astype(np.float32)
        """Where each pixel's corners lie in the pinhole picture."""

    @staticmethod
    def of(camera: Camera) -> Resampling:
        """Kept for the next frames of the same calibration."""
        check_grid(camera.width, camera.height, 1)
        return _resampling(camera.width, camera.height, tuple(camera.intrinsics.tolist()), camera.lens)

    def pinhole(self, camera: Camera) -> Camera:
        """What to render in place of `camera`."""
        return replace(self._pinhole, pose=camera.pose, near=camera.near, stamp=camera.stamp)

    @cached_property
    def targets(self) -> Floats:
        """Where the corners of the pinhole picture's pixels lie in the finished one."""
        return np.dstack(self._camera.pixels(*self._pinhole.rays(*_corner_grid(self._pinhole)))).astype(np.float32)

    def picture(self, pixels: Array, blend: bool = True) -> Array:
        return cv2.remap(pixels, self._centres, None, cv2.INTER_CUBIC if blend else cv2.INTER_NEAREST)

    def round_boxes(self, boxes: Boxes) -> Boxes:
        """For a simulator that knows no lens. For its box's sake, each rock is taken for the ellipse in it."""
        boxes = warped(boxes, (self._pinhole.width, self._pinhole.height), partial(self.picture, blend=False))
        turn = np.linspace(0, 2 * np.pi, OUTLINE_POINTS, endpoint=False)
        circle = np.column_stack([np.cos(turn), np.sin(turn)])
        outlines = centres_of(boxes.xyxy)[:, None] + sides_of(boxes.xyxy)[:, None] / 2 * circle
        points = np.dstack(self._camera.pixels(*self._pinhole.rays(outlines[..., 0], outlines[..., 1])))
        size = self._camera.width, self._camera.height
        shown = is_inside(points.reshape(-1, 2), size).reshape(-1, OUTLINE_POINTS)
        rows = np.flatnonzero(shown.any(axis=1))
        # The outline's first point beyond the picture's edge takes the box up to that edge.
        counted = (shown | np.roll(shown, 1, axis=1) | np.roll(shown, -1, axis=1))[rows, :, None]
        points = np.where(counted, points[rows].clip(0, size), np.nan)
        return replace(boxes[rows], xyxy=np.hstack([np.nanmin(points, axis=1), np.nanmax(points, axis=1)]))

    def bundle(self, pinhole: DepthBundle, threads: int = CORES) -> DepthBundle:
        factor, height = pinhole.factor, self._camera.height
        old = pinhole.planes, pinhole.kept_samples, (pinhole.kept.cumsum() - 1).reshape(pinhole.shape)
        rows = max(1, SAMPLES_AT_ONCE // (self._camera.width * factor**2))

        def band(top: int) -> tuple[Ints, Ints]:
            return warp_rows(self._sources[top : top + rows + 1], *old, factor)

        with ThreadPoolExecutor(threads) as pool:
            return DepthBundle.from_bands(list(pool.map(band, range(0, height, rows))), factor)

    @cached_property
    def _centres(self) -> Floats:
        corners = self._sources
        middles = (corners[:-1, :-1] + corners[:-1, 1:] + corners[1:, :-1] + corners[1:, 1:]) / 4
        return np.asarray(np.nan_to_num(middles - 0.5, nan=NOWHERE))


@lru_cache(4)
def _resampling(width: int, height: int, intrinsics: tuple[float, float, float, float], lens: Lens) -> Resampling:
    return Resampling(Camera(width, height, *intrinsics, lens=lens))


def _corner_grid(camera: Camera) -> tuple[Floats, Floats]:
    u, v = np.meshgrid(np.arange(camera.width + 1.0), np.arange(camera.height + 1.0))
    return u, v
