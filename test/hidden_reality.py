"""Photographs of the test yard under settings that the twin is not told."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation
from yards import write_visit

from ros2_ipd.settings.twin import Fit, TwinSettings
from ros2_ipd.simulators.twin import Twin

PATH_TRACER = f"{Path(__file__).parents[1]}/examples/mitsuba_simulator.py:PathTracer"


def mounted(camera, position, rpy_degrees):
    """Moved forward, left and up, and turned about those axes, from the optical frame's own columns."""
    right, down, forward = camera.pose[:3, :3].T
    body = np.column_stack([forward, -right, -down])
    forward, left, up = (body @ Rotation.from_euler("xyz", rpy_degrees, degrees=True).as_matrix()).T
    pose = np.eye(4)
    pose[:3] = np.column_stack([-left, -up, forward, camera.pose[:3, 3] + body @ position])
    return replace(camera, pose=pose)


class Reality:
    """`true_camera` gives the camera that took a frame, from the one that is recorded for it."""

    def __init__(self, scene, true_camera, parameters=None, **settings):
        self._twin = Twin(TwinSettings(scene=str(scene), **settings)).trying(Fit(parameters=parameters or {}))
        self._scene, self._true_camera, self._frames = scene, true_camera, 0

    def render(self, camera, _values):
        self._frames += 1
        return self._twin.render(replace(self._true_camera(camera), stamp=7919 * self._frames))

    def visit(self, folder, cameras):
        return write_visit(folder, self._scene, cameras, self)


def degrees_between(sun, other):
    """Each is an azimuth and an elevation."""
    ours, theirs = (
        Rotation.from_euler("yz", [-up, around], degrees=True).apply([1, 0, 0]) for around, up in (sun, other)
    )
    return np.degrees(np.arccos(min(ours @ theirs, 1)))
