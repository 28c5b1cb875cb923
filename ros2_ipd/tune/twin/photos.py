"""The photographs that a twin is fitted to, and its own view of each."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

from ros2_ipd.arrays import Ints
from ros2_ipd.boxes import Boxes, stretch
from ros2_ipd.camera.pinhole import Camera
from ros2_ipd.pairing.ransac import pair_boxes
from ros2_ipd.settings.twin import Fit
from ros2_ipd.simulators.twin import Twin
from ros2_ipd.view import View

WORKING_SIDE = 640  # pixels along the longer side; most trials are rendered no larger
WITH_SIZE = ("blur", "shot_noise", "read_noise")  # they shrink with the picture, whose larger pixels average


@dataclass(frozen=True, eq=False)
class Photo:
    name: str
    real: View
    camera: Camera
    """As its pose and calibration have it."""
    in_real_classes: Callable[[Boxes], Boxes]

    @property
    def working_scale(self) -> float:
        return min(1.0, WORKING_SIDE / max(self.real.size))


class Sighting(NamedTuple):
    """The twin's view of a photograph."""

    camera: Camera
    view: View
    pairs: Ints
    """Rows of a real box and its simulated one."""


def render(twin: Twin, fit: Fit, camera: Camera, scale: float) -> View:
    """For a `camera` that is `scale` times as large as the real one."""
    twin = twin.trying(fit)
    scaled = {name: scale * getattr(twin.settings, name) for name in WITH_SIZE}
    return twin.render(camera, twin.settings.model_copy(update=scaled))


def sight(twin: Twin, fit: Fit, photo: Photo, scale: float) -> Sighting:
    camera = twin.trying(fit).corrected(photo.camera).scaled(scale)
    view = render(twin, fit, camera, scale)
    view, real = replace(view, truth=photo.in_real_classes(view.truth)), photo.real
    for prior in (None, stretch(view.size, real.size)):  # a few rocks pair only if they are about in place
        pairing = pair_boxes(
            real.truth.xyxy,
            view.truth.xyxy,
            real.size,
            sim_image_size=view.size,
            real_classes=real.truth.classes,
            sim_classes=view.truth.classes,
            prior=prior,
        )
        if not pairing.refusal:
            break
    return Sighting(camera, view, pairing.pairs)
