"""The twin's pixels beside the photographs', around the paired rocks. Its cameras stay where they are."""

from collections.abc import Mapping, Sequence
from functools import cache, partial
from typing import Any, Literal, NamedTuple

import cv2
import numpy as np

from ros2_ipd.arrays import Array, Floats, Pixels
from ros2_ipd.boxes import centres_of, sides_of, widened
from ros2_ipd.camera.pinhole import Camera
from ros2_ipd.errors import IpdError
from ros2_ipd.scoring.pixels import grey, patches
from ros2_ipd.settings.twin import Fit
from ros2_ipd.simulators import Range
from ros2_ipd.simulators.twin import Twin
from ros2_ipd.sources.sampling import spread
from ros2_ipd.tune.twin.photos import Photo, render, sight

Values = dict[str, float]
Side = Literal["real_boxes", "sim_boxes"]
ROUGHNESSES = ("ground_roughness", "rock_roughness")
CONTEXTS = (2, 4)  # a rock's patches, in sides of its box; a low sun's shadow needs the wider one
PATCH = 24  # cells along each side
SURROUNDINGS, STRAY = 3, 0.25  # sides of a box
ROOTS = np.sqrt(np.arange(256) * 255).round().astype(np.uint8)
"""Between the levels, which only highlights would move, and their logarithms, which noise in shadows would."""
ALIKE, ALIKE_OVER = 0.5, 1.0  # stops; and the reach, in sides of a box, over which light is averaged for that
DARK = 3.0  # grey levels added before a ratio is taken
FLAT = 0.5  # levels: a patch with less contrast has no pattern
SURE = 2.5  # standard errors, by which a change must be better
WORTH_IT = 0.002  # of correlation
UNKNOWN_SCATTER = 0.05  # of the gain from rock to rock, before any is seen


class Setup(NamedTuple):
    """One photograph, at the studio's size."""

    photo: Photo
    camera: Camera
    scale: float
    real: Pixels
    real_boxes: Floats
    """The simulated boxes, but moved to their labels where those lie further off than a labeller strays."""
    sim_boxes: Floats
    ids: Array
    around: Array
    """The pixels in and near the paired rocks. A twin may well lack what lies further out."""


class Studio:
    def __init__(self, twin: Twin, setups: Sequence[Setup]) -> None:
        self.twin, self.setups = twin, setups
        self.ranges: Mapping[str, Range] = twin.simulator.parameters
        self.centre: Sequence[float] | None = getattr(twin.simulator, "centre", None)
        self.photographs = [setup.real for setup in setups]
        self._real_patterns = cache(partial(self._patterns, self.photographs, "real_boxes"))

    @classmethod
    def of(cls, twin: Twin, fit: Fit, photos: Sequence[Photo]) -> "Studio":
        """At the working size."""
        setups = [_set_up(twin, fit, photo, photo.working_scale) for photo in photos]
        if not any(len(setup.ids) for setup in setups):
            raise IpdError("No rock pairs under the fitted camera. Is this the scene of these photographs?")
        return cls(twin, [setup for setup in setups if len(setup.ids)])

    def at_full_size(self, fit: Fit) -> "Studio":
        setups = [own if own.scale == 1 else _set_up(self.twin, fit, own.photo, 1.0) for own in self.setups]
        return Studio(self.twin, [setup for setup in setups if len(setup.ids)] or self.setups)

    def with_few(self, count: int) -> "Studio":
        return Studio(self.twin, spread(self.setups, count))

    def given(self, fit: Fit, name: str) -> Any:
        return getattr(self.twin.trying(fit).settings, name)

    def smooth(self, fit: Fit) -> Fit:
        """Without the bumps and the noise that lie anywhere but where the real ones do."""
        flat = dict.fromkeys(self.ranges.keys() & ROUGHNESSES, 0.0)
        return fit.changed(shot_noise=0.0, read_noise=0.0, **flat)

    def pictures(self, fit: Fit) -> list[Pixels]:
        return [render(self.twin, fit, setup.camera, setup.scale).image for setup in self.setups]

    def correlations(self, fit: Fit) -> Floats:
        """Of each rock's patches with the real ones."""
        return self.correlations_of(self.pictures(self.smooth(fit)))

    def correlations_of(self, pictures: Sequence[Pixels], contexts: tuple[float, ...] = CONTEXTS) -> Floats:
        return np.asarray(
            (self._real_patterns(contexts) * self._patterns(pictures, "sim_boxes", contexts)).mean(axis=(0, 2))
        )

    def misfit(self, fit: Fit) -> float:
        """The mean squared difference from the photographs, pixel by pixel around the rocks."""
        real, sim = (ROOTS[self.levels(each)] for each in (self.photographs, self.pictures(self.smooth(fit))))
        return float(np.square(real.astype(float) - sim).mean())

    def contrast_excess(self, pictures: Sequence[Pixels]) -> Floats:
        """The logarithm of each rock's contrast with its surroundings, over the real one's."""
        sim, real = self.cells(pictures, "sim_boxes"), self.cells(self.photographs, "real_boxes")
        ours, theirs = ((cells.std(axis=1) + FLAT) / (cells.mean(axis=1) + DARK) for cells in (sim, real))
        return np.asarray(np.log(ours / theirs))

    def cells(self, pictures: Sequence[Pixels], side: Side, context: float = CONTEXTS[0]) -> Floats:
        """A row of grey levels for each rock's patch."""
        own = zip(pictures, self.setups, strict=True)
        return np.vstack([patches(grey(each), widened(getattr(setup, side), context), PATCH) for each, setup in own])

    def where_alike(self, fit: Fit) -> "Studio":
        """Without the parts that something which the twin lacks has lit or darkened, such as a wall's shadow."""
        setups = []
        for setup, picture in zip(self.setups, self.pictures(fit), strict=True):
            reach = 2 * round(ALIKE_OVER * float(np.median(sides_of(setup.sim_boxes)))) + 1
            real, sim = (
                cv2.blur(grey(each).astype(np.float32), (reach, reach)) + DARK for each in (setup.real, picture)
            )
            stops = np.log2(real / sim)
            apart = np.abs(stops - np.median(stops[setup.around]))
            setups.append(setup._replace(around=setup.around & (apart <= max(ALIKE, np.median(apart[setup.around])))))
        return Studio(self.twin, setups)

    def levels(self, pictures: Sequence[Pixels] | None = None) -> Floats:
        """The grey levels around the rocks, of these pictures or else of the photographs."""
        pictures = pictures or self.photographs
        return np.concatenate([grey(each)[setup.around] for each, setup in zip(pictures, self.setups, strict=True)])

    def _patterns(self, pictures: Sequence[Pixels], side: Side, contexts: tuple[float, ...]) -> Floats:
        roots = [cv2.LUT(grey(picture), ROOTS) for picture in pictures]
        cells = np.array([self.cells(roots, side, context) for context in contexts])
        cells -= cells.mean(axis=2, keepdims=True)
        return np.asarray(cells / (cells.std(axis=2, keepdims=True) + FLAT))


def is_better(new: Floats, old: Floats, sure: float = SURE) -> bool:
    """Whether the rocks' figures have risen by more than chance, and by enough to matter."""
    gains = new - old
    error = np.sqrt(UNKNOWN_SCATTER**2 + np.square(gains - gains.mean()).sum()) / len(gains)
    return bool(gains.mean() > max(sure * error, WORTH_IT))


def _set_up(twin: Twin, fit: Fit, photo: Photo, scale: float) -> Setup:
    camera, view, pairs = sight(twin, fit, photo, scale)
    real = cv2.resize(photo.real.image, view.size, interpolation=cv2.INTER_AREA)
    sim = view.truth[pairs[:, 1]]
    shifts = centres_of(photo.real.truth.xyxy[pairs[:, 0]]) * scale - centres_of(sim.xyxy)
    shifts *= np.abs(shifts) > STRAY * sides_of(sim.xyxy)
    around = np.zeros(real.shape[:2], bool)
    for x0, y0, x1, y1 in widened(sim.xyxy, SURROUNDINGS).round().clip(0).astype(int).tolist():
        around[y0:y1, x0:x1] = True
    return Setup(photo, camera, scale, real, sim.xyxy + np.tile(shifts, 2), sim.xyxy, sim.ids, around)
