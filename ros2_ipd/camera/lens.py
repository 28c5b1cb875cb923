"""Lens distortion, as CameraInfo and OpenCV describe it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ros2_ipd.arrays import Floats
from ros2_ipd.errors import IpdError

PLUMB_BOB, RATIONAL, EQUIDISTANT = "plumb_bob", "rational_polynomial", "equidistant"
COEFFICIENTS = {PLUMB_BOB: 5, RATIONAL: 8, EQUIDISTANT: 4}
"""k1, k2, p1, p2, k3; those and k4, k5, k6; and k1, k2, k3, k4."""
WIDEST_ANGLE = 78  # degrees from the axis; a pinhole picture that reached further would be too large
TABLE_ROWS = 4096
TANGENTIAL_ROUNDS = 6


@dataclass(frozen=True)
class Lens:
    """Its methods take and give x / z and y / z, which are NaN where the lens shows nothing."""

    model: str = PLUMB_BOB
    coefficients: tuple[float, ...] = (0.0,) * COEFFICIENTS[PLUMB_BOB]

    @classmethod
    def of(cls, model: str, coefficients: Sequence[float]) -> Lens | None:
        """None for a pinhole. A fisheye never is one, even with no coefficients."""
        model = model or PLUMB_BOB
        if model == PLUMB_BOB and len(coefficients) > COEFFICIENTS[PLUMB_BOB]:
            model = RATIONAL  # as OpenCV reads them
        count = COEFFICIENTS.get(model)
        if count is None or any(coefficients[count:]):
            raise IpdError(
                f"The lens distortion {model} {list(coefficients)} is not rendered; {PLUMB_BOB}, {RATIONAL} and "
                f"{EQUIDISTANT} are, with 5, 8 and 4 coefficients. Use the rectified images, and set rectified."
            )
        if model != EQUIDISTANT and not any(coefficients):
            return None
        return cls(model, (*map(float, coefficients), *(0.0,) * count)[:count])

    def with_more_k1(self, k1: float) -> Lens:
        return replace(self, coefficients=(self.coefficients[0] + k1, *self.coefficients[1:]))

    def distort(self, x: Floats, y: Floats) -> tuple[Floats, Floats]:
        radius = np.hypot(x, y)
        gain = np.where(radius <= self._table[0][-1], self._radial_gain(radius), np.nan)
        across, down = self._tangential(x, y)
        return x * gain + across, y * gain + down

    def undistort(self, x: Floats, y: Floats) -> tuple[Floats, Floats]:
        radii, distorted = self._table
        inverse_gains = 1 / self._radial_gain(radii)
        across = down = np.zeros(1)
        for _ in range(TANGENTIAL_ROUNDS if any(self._p) else 1):
            radial_x, radial_y = x - across, y - down
            gain = np.interp(np.hypot(radial_x, radial_y), distorted, inverse_gains, right=np.nan)
            across, down = self._tangential(radial_x * gain, radial_y * gain)
        return radial_x * gain, radial_y * gain

    @cached_property
    def _table(self) -> tuple[Floats, Floats]:
        """Radii before and after the lens, as far out as both grow. Beyond that the polynomial folds back."""
        radii = np.tan(np.radians(np.linspace(0, WIDEST_ANGLE, TABLE_ROWS)))
        distorted = radii * self._radial_gain(radii)
        grows = np.logical_and.accumulate(np.diff(distorted, prepend=-1) > 0)
        return radii[grows], distorted[grows]

    @property
    def _p(self) -> tuple[float, ...]:
        return (0.0, 0.0) if self.model == EQUIDISTANT else self.coefficients[2:4]

    def _radial_gain(self, radius: Floats) -> Floats:
        if self.model == EQUIDISTANT:
            angle = np.arctan(radius)
            shrink = np.divide(angle, radius, out=np.ones_like(angle), where=radius > 0)
            return np.asarray(shrink * np.polyval([*self.coefficients[::-1], 1], angle**2))
        k1, k2, _, _, k3, *divisor = self.coefficients
        return np.asarray(np.polyval([k3, k2, k1, 1], radius**2) / np.polyval([*divisor[::-1], 1], radius**2))

    def _tangential(self, x: Floats, y: Floats) -> tuple[Floats, Floats]:
        p1, p2 = self._p
        if not (p1 or p2):
            return np.zeros(1), np.zeros(1)
        return 2 * p1 * x * y + p2 * (3 * x**2 + y**2), 2 * p2 * x * y + p1 * (x**2 + 3 * y**2)
