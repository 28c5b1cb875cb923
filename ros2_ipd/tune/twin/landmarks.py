"""Where the paired rocks are in the world. Any simulator tells, by how far their boxes move when the camera does."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment

from ros2_ipd.arrays import Array, Floats, Size
from ros2_ipd.boxes import areas, centres_of, sides_of
from ros2_ipd.camera.pinhole import Camera
from ros2_ipd.settings.twin import Fit
from ros2_ipd.simulators.twin import Twin
from ros2_ipd.tune.twin.photos import Photo, Sighting, render, sight

FIRST_BASELINE = 0.15  # metres
DISPARITY = 0.05  # of the picture's width, for a typical rock; up to
SLACK = 3  # times more or less will do
MOST_BASELINES = 3
UNLIKE = 0.3  # of a box's side: by how much its row and size may change as the camera moves sideways
EDGE = 1.5  # pixels of the working size; a box so near the picture's edge is cut, and its centre is not its rock's
LEAST_ERROR, ERROR_A_SIDE = 1 / 640, 0.04  # of a label's centre: in widths of the picture, and in sides of the box


class Landmarks(NamedTuple):
    """One photograph's paired rocks."""

    camera: Camera
    """As it was given."""
    points: Floats
    """In the world: where the centres of the simulated boxes lie."""
    centres: Floats
    """Of the real boxes."""
    errors: Floats
    """How far a label's centre is expected to stray, in pixels."""


class Surveyor:
    """It keeps the baseline that suited the last photograph."""

    def __init__(self, twin: Twin) -> None:
        self._twin, self._baseline = twin, FIRST_BASELINE

    def landmarks(self, fit: Fit, photo: Photo) -> Landmarks:
        scale = photo.working_scale
        seen = sight(self._twin, fit, photo, scale)
        real, sim = photo.real.truth.xyxy[seen.pairs[:, 0]], seen.view.truth.xyxy[seen.pairs[:, 1]]
        depths = self._depths(fit, seen, scale)[seen.pairs[:, 1]] if len(sim) else np.empty(0)
        x, y = seen.camera.rays(*centres_of(sim).T)
        points = np.column_stack([x * depths, y * depths, depths, np.ones(len(sim))]) @ seen.camera.pose[:3].T
        usable = _is_whole(real * scale, seen.view.size) & _is_whole(sim, seen.view.size) & np.isfinite(points[:, 0])
        errors = np.hypot(LEAST_ERROR * photo.real.size[0], ERROR_A_SIDE * np.sqrt(areas(real)))
        return Landmarks(photo.camera, points[usable], centres_of(real)[usable], errors[usable])

    def _depths(self, fit: Fit, seen: Sighting, scale: float) -> Floats:
        """A rock that is lost from sight gets the depth of the one in the nearest row. The fit's rounds mend that."""
        camera, boxes = seen.camera, seen.view.truth.xyxy
        for _ in range(MOST_BASELINES):
            pose, baseline = camera.pose.copy(), self._baseline
            pose[:3, 3] += baseline * pose[:3, 0]
            aside = render(self._twin, fit, replace(camera, pose=pose), scale).truth.xyxy
            disparities = _disparities(camera, boxes, aside)
            known = np.flatnonzero(np.isfinite(disparities))
            share = np.median(disparities[known]) * camera.fx / camera.width if len(known) else DISPARITY / SLACK**2
            if 1 / SLACK < share / DISPARITY < SLACK:
                break
            self._baseline *= min(DISPARITY / share, SLACK**2)
        if not len(known):
            self._baseline = FIRST_BASELINE
            return disparities
        rows = centres_of(boxes)[:, 1]
        nearest = known[np.abs(rows[:, None] - rows[known]).argmin(axis=1)]
        return np.asarray(baseline / np.where(np.isfinite(disparities), disparities, disparities[nearest]))


def _disparities(camera: Camera, boxes: Floats, aside: Floats) -> Floats:
    """By how much each box's x / z falls as the camera moves to the right. NaN where it is not found again."""
    size = camera.width, camera.height
    (x, y), (x_aside, y_aside) = (camera.rays(*centres_of(each).T) for each in (boxes, aside))
    shifts, sides = x[:, None] - x_aside, np.sqrt(areas(boxes))[:, None] + 1 / UNLIKE
    resized = np.abs(sides_of(boxes)[:, None] - sides_of(aside)).sum(axis=2) / 2
    unlike = (np.abs(y[:, None] - y_aside) * camera.fy + resized) / sides
    possible = (shifts > 0) & (unlike < UNLIKE) & _is_whole(boxes, size)[:, None] & _is_whole(aside, size)
    cost = np.where(possible, unlike + shifts * camera.fx / camera.width, 1.0)
    rows, columns = linear_sum_assignment(cost)
    disparities = np.full(len(boxes), np.nan)
    disparities[rows] = np.where(possible[rows, columns], shifts[rows, columns], np.nan)
    return disparities


def _is_whole(xyxy: Floats, size: Size) -> Array:
    return np.asarray(((xyxy[:, :2] > EDGE) & (xyxy[:, 2:] < np.subtract(size, EDGE))).all(axis=1))
