"""Simulators that answer a real camera's pose with their own view of it."""

from collections.abc import Mapping
from typing import NamedTuple, Protocol

from ros2_ipd.camera.pinhole import Camera
from ros2_ipd.view import View


class Range(NamedTuple):
    low: float
    high: float


class Simulator(Protocol):
    @property
    def parameters(self) -> Mapping[str, Range]:
        """What `values` may set."""
        ...

    def render(self, camera: Camera, values: Mapping[str, float]) -> View:
        """The picture and its ground truth. A parameter that `values` leaves out keeps its default."""
        ...
