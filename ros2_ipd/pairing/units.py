"""Between an image's pixels and the centred units in which pairing works."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ros2_ipd.arrays import Array, Floats


class Frame(NamedTuple):
    """An image of `width` x `height` pixels, laid out 1 unit wide and `aspect` units high."""

    width: float
    height: float
    aspect: float

    @classmethod
    def upright(cls, size: tuple[int, int]) -> Frame:
        """The frame that keeps pixels square."""
        return cls(float(size[0]), float(size[1]), size[1] / size[0])

    def from_pixels(self) -> Floats:
        """The 3x3 matrix from pixels to units."""
        return np.array([[1 / self.width, 0, -0.5], [0, self.aspect / self.height, -self.aspect / 2], [0, 0, 1]])

    def to_pixels(self) -> Floats:
        """The 3x3 matrix from units to pixels."""
        return np.array([[self.width, 0, self.width / 2], [0, self.height / self.aspect, self.height / 2], [0, 0, 1]])


def to_pixels(coefficients: Array, real: Frame, sim: Frame) -> Floats:
    """A warp's first three coefficients as a 2x3 matrix from simulated pixels to real ones."""
    shift, turn, shear = coefficients[:3].tolist()
    x, y = turn + shear, 1j * (turn - shear)
    affine = np.array([[x.real, y.real, shift.real], [x.imag, y.imag, shift.imag], [0, 0, 1]])
    return np.asarray(real.to_pixels() @ affine @ sim.from_pixels())[:2]


def to_terms(transform: Floats, real: Frame, sim: Frame) -> Array:
    """The reverse of `to_pixels`."""
    x, y, shift = (1, 1j, 0) @ real.from_pixels() @ np.vstack([transform, (0, 0, 1)]) @ sim.to_pixels()
    return np.array([shift, (x - 1j * y) / 2, (x + 1j * y) / 2])
