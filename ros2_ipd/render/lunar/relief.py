"""Random height maps: noise, craters, and the marks of wheels, boots and rakes."""

import cv2
import numpy as np
from scipy import fft

from ros2_ipd.arrays import Array, Floats

TEXTURE_SIDE = 512


def log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    """A random number whose order of magnitude is uniform."""
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def noise(rng: np.random.Generator, side: int, power: float, longest: float, stretch: float = 1.0) -> Floats:
    """Tiling noise of unit variance whose spectrum falls as frequency ** -power below `longest` cells."""
    v, u = fft.fftfreq(side).astype(np.float32)[:, None], fft.rfftfreq(side).astype(np.float32)
    angle = rng.uniform(0, np.pi)
    cos, sin = float(np.cos(angle)), float(np.sin(angle))
    squared = (stretch * (u * cos + v * sin)) ** 2 + (v * cos - u * sin) ** 2 + longest**-2
    spectrum = fft.rfft2(rng.standard_normal((side, side), np.float32)) * squared ** (-power / 2)
    field: Floats = fft.irfft2(spectrum)
    return np.asarray((field - field.mean()) / field.std())


def crater(distance: Floats, sharpness: float) -> Floats:
    """Height over depth at a `distance` from the middle, given in radii."""
    bowl = np.minimum(distance, 1) ** (2 + 2 * sharpness) - 1
    rim = (0.1 + 0.4 * sharpness) * np.exp(-np.abs(distance - 1) * 3.5)
    return np.asarray(bowl + rim)


def marks(rng: np.random.Generator, side: int, count: int, length: float) -> Floats:
    """Grooves, tread and dents, about 1 deep and up to `length` cells long."""
    canvas: Array = np.zeros((side, side), np.float32)
    for _ in range(count):
        start, angle = rng.uniform(0, side, 2), rng.uniform(0, 2 * np.pi)
        along = np.array([np.cos(angle), np.sin(angle)]) * length * log_uniform(rng, 0.1, 1)
        width = max(1, round(length * log_uniform(rng, 0.015, 0.15)))
        across = np.array([-np.sin(angle), np.cos(angle)]) * (width + 1) * rng.uniform(1.3, 2.5)
        depth = rng.normal(-0.3, 0.8)
        is_narrow = width < length / 15
        tines = rng.choice([1, 1, 2, 4, 7]) if is_narrow else 1  # a rake leaves several grooves side by side
        for tine in range(tines):
            end = start + tine * across
            cv2.line(canvas, end.astype(int).tolist(), (end + along).astype(int).tolist(), depth, width)
    return cv2.GaussianBlur(canvas, (0, 0), rng.uniform(0.6, 1.4))


def _texture(height: Floats, stain: Floats) -> Floats:
    slopes = np.stack([np.roll(height, -1, axis) - np.roll(height, 1, axis) for axis in (1, 0)], axis=-1)
    return np.dstack([slopes / slopes.std(), stain]).astype(np.float32)


def soil_texture(rng: np.random.Generator) -> Floats:
    """Grain, crumbs and, in some worlds, tool marks."""
    height = noise(rng, TEXTURE_SIDE, power=rng.uniform(1.2, 2.2), longest=60, stretch=log_uniform(rng, 1, 3))
    height += rng.choice([0, 1, 2.5]) * marks(rng, TEXTURE_SIDE, count=int(rng.integers(50, 500)), length=70)
    height += rng.choice([0, 1, 3]) * np.maximum(noise(rng, TEXTURE_SIDE, power=4, longest=10) - 1.8, 0)  # crumbs
    return _texture(height, stain=noise(rng, TEXTURE_SIDE, power=rng.uniform(0.6, 1.6), longest=200))


def stone_texture(rng: np.random.Generator) -> Floats:
    """Pits, ridges and layers."""
    height = noise(rng, TEXTURE_SIDE, power=rng.uniform(1.5, 2.5), longest=30, stretch=log_uniform(rng, 1, 4))
    if rng.random() < 0.5:
        height = np.abs(height)
    return _texture(height, stain=noise(rng, TEXTURE_SIDE, power=rng.uniform(0.8, 1.8), longest=40))


def cloth_texture(rng: np.random.Generator) -> Floats:
    """Long folds and creases."""
    height = np.abs(noise(rng, TEXTURE_SIDE, power=3, longest=120, stretch=log_uniform(rng, 2, 10)))
    height += 0.3 * marks(rng, TEXTURE_SIDE, count=30, length=150)
    return _texture(height, stain=noise(rng, TEXTURE_SIDE, power=2, longest=200))
