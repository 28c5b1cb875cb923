"""Between an image's pixels and the centred units in which pairing works."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ros2_ipd.arrays import Array, Floats


class ImagePlane(NamedTuple):
    """An image of `width` x `height` pixels, laid out 1 unit wide and `aspect` units high."""

    width: float
    height: float
    aspect: float

    @classmethod
    def with_square_pixels(cls, size: tuple[int, int]) -> ImagePlane:
        width, height = size
        return cls(float(width), float(height), height / width)

    def from_pixels(self) -> Floats:
        """The 3x3 matrix from pixels to units."""
        return np.array([[1 / self.width, 0, -0.5], [0, self.aspect / self.height, -self.aspect / 2], [0, 0, 1]])

    def to_pixels(self) -> Floats:
        """The 3x3 matrix from units to pixels."""
        return np.array([[self.width, 0, self.width / 2], [0, self.height / self.aspect, self.height / 2], [0, 0, 1]])


def to_transform(coefficients: Array, real: ImagePlane, sim: ImagePlane) -> Floats:
    """A warp's three affine coefficients as a 2x3 matrix from simulated pixels to real ones."""
    shift, roll_zoom, shear = coefficients[:3].tolist()
    x_axis, y_axis = roll_zoom + shear, 1j * (roll_zoom - shear)
    affine = np.array([[x_axis.real, y_axis.real, shift.real], [x_axis.imag, y_axis.imag, shift.imag], [0, 0, 1]])
    return np.asarray(real.to_pixels() @ affine @ sim.from_pixels())[:2]


def to_coefficients(transform: Floats, real: ImagePlane, sim: ImagePlane) -> Array:
    """The reverse of `to_transform`."""
    as_complex = (1, 1j, 0)
    x_axis, y_axis, shift = as_complex @ real.from_pixels() @ np.vstack([transform, (0, 0, 1)]) @ sim.to_pixels()
    return np.array([shift, (x_axis - 1j * y_axis) / 2, (x_axis + 1j * y_axis) / 2])
