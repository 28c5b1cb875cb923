"""Simulators that answer a real camera's pose with their own view of it."""

from collections.abc import Mapping
from typing import NamedTuple, Protocol

from ros2_ipd.camera.pinhole import Camera
from ros2_ipd.view import View


class Range(NamedTuple):
    low: float
    high: float


LIGHT = {
    "sun_azimuth": Range(0, 360),
    "sun_elevation": Range(0, 90),
    "sun_distance": Range(1, 1000),
    "ambient": Range(0, 1),
    "lunar_reflectance": Range(0, 1),
}
SENSOR = {
    "exposure": Range(1 / 16, 16),
    "vignetting": Range(0, 1),
    "blur": Range(0, 10),
    "shot_noise": Range(0, 0.5),
    "read_noise": Range(0, 0.25),
    "black_level": Range(-0.25, 0.25),
    "gamma": Range(0.3, 3.3),
}
"""The values worth trying. The settings of the same names allow more."""


class Simulator(Protocol):
    """It is made from the scene's name. It may also have `render_bundle(camera, factor)`, `version` and `close()`."""

    @property
    def parameters(self) -> Mapping[str, Range]:
        """What `values` may set."""
        ...

    def render(self, camera: Camera, values: Mapping[str, float]) -> View:
        """The picture and its ground truth. A parameter that `values` leaves out keeps its default."""
        ...
