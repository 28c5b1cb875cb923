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
    "bounce": Range(0, 1),
    "lunar_reflectance": Range(0, 1),
    "hapke": Range(0, 1),
    "hapke_w": Range(0.05, 0.95),
    "hapke_b": Range(0, 0.8),
    "hapke_c": Range(-1, 1),
    "hapke_b0": Range(0, 4),
    "hapke_h": Range(0.01, 0.3),
    "hapke_theta": Range(0, 45),
}
SENSOR = {
    "exposure": Range(1 / 16, 16),
    "vignetting": Range(0, 1),
    "red_gain": Range(1 / 4, 4),
    "blue_gain": Range(1 / 4, 4),
    "auto_white_balance": Range(0, 1),
    "auto_exposure": Range(0, 1),
    "blur": Range(0, 10),
    "shot_noise": Range(0, 0.5),
    "read_noise": Range(0, 0.25),
    "black_level": Range(-0.25, 0.25),
    "gamma": Range(0.3, 3.3),
}
"""The values worth trying. The settings of the same names allow more."""
ALBEDO = Range(1 / 16, 16)
MATERIALS = {"rock_albedo": ALBEDO, "rock_roughness": Range(0, 1), "ground_roughness": Range(0, 1)}
"""A factor on every rock's albedo, and fine relief in place of the scene's."""
GROUND_AT_FEET = "ground_at_feet"


def albedo_of(rock: str) -> str:
    """The parameter that is a factor on one rock's albedo, by the id of its box."""
    return f"albedo_{rock}"


class Simulator(Protocol):
    """It is made from the scene's name. It may also have `render_bundle(camera, factor)`, `version` and `close()`.

    It gets pinhole cameras alone, unless `renders_lens` is true. With a `centre`, the point that `sun_distance` is
    measured from, it can take a lamp's place.
    """

    @property
    def parameters(self) -> Mapping[str, Range]:
        """What `values` may set."""
        ...

    def render(self, camera: Camera, values: Mapping[str, float]) -> View:
        """The picture and its ground truth. A parameter that `values` leaves out keeps its default."""
        ...
