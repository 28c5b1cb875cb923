"""Fold a grid of depth samples into a plane for each pixel, or keep them where no plane fits.

Inverse depth is linear across a flat surface. A plane is three 16-bit numbers: the code of the depth
at the pixel's middle, and the relative change of inverse depth over one pixel along x and along y.
"""

import math

import numpy as np

from ros2_ipd.arrays import Floats, Ints
from ros2_ipd.compiled import compiled

NEAREST, STEP, SLOPE_STEP = 1e-4, 4e-4, 1e-4  # depth = NEAREST * exp(STEP * code) metres; code 0 is no hit
KEPT = 0x8000  # in place of the x slope: this pixel's samples are listed
MAX_SLOPE = 32767  # in steps; the one int16 beyond is KEPT
TOLERANCE = 8e-4  # the most that a sample may be off its pixel's plane, relative to its depth
INVERSE = np.append(0, np.exp(-STEP * np.arange(1, 2**16)) / NEAREST).astype(np.float32)
"""Each code's inverse depth."""


def fold(inverse_depth: Floats, factor: int) -> tuple[Ints, Ints]:
    """uint16 planes (rows, width, 3) and kept samples (pixels, factor²), from float32 inverse depth."""
    return _fold(inverse_depth, factor, INVERSE)


@compiled
def _fold(inverse_depth: Floats, factor: int, inverse: Floats) -> tuple[Ints, Ints]:
    rows, columns = inverse_depth.shape[0] // factor, inverse_depth.shape[1]
    width, last = columns // factor, factor - 1
    planes = np.empty((rows, width, 3), np.uint16)
    level, rise, excess = np.empty(columns, np.float32), np.empty(columns, np.float32), np.empty(columns, np.float32)
    offsets = ((np.arange(factor) + 0.5) / factor - 0.5).astype(np.float32)
    count = 0
    for v in range(rows):
        top, bottom = inverse_depth[v * factor], inverse_depth[v * factor + last]
        for u in range(width):
            left = u * factor
            top_left, top_right = top[left], top[left + last]
            bottom_left, bottom_right = bottom[left], bottom[left + last]
            code = _code((top_left + top_right + bottom_left + bottom_right) / 4)
            middle = inverse[code]
            scale = factor / (2 * last * middle * SLOPE_STEP) if code and last else 0.0
            across = max(-MAX_SLOPE, min(MAX_SLOPE, round((top_right - top_left + bottom_right - bottom_left) * scale)))
            down = max(-MAX_SLOPE, min(MAX_SLOPE, round((bottom_left - top_left + bottom_right - top_right) * scale)))
            planes[v, u, 0], planes[v, u, 1], planes[v, u, 2] = code, across & 0xFFFF, down & 0xFFFF
            change_x, change_y = np.float32(middle * across * SLOPE_STEP), np.float32(middle * down * SLOPE_STEP)
            for k in range(factor):
                level[np.uint64(left + k)], rise[np.uint64(left + k)] = middle + change_x * offsets[k], change_y
        # Every sample is held against its plane: a thin wire may miss all four corners.
        excess[:] = 0
        for k in range(factor):
            line, offset = inverse_depth[v * factor + k], offsets[k]
            for x in range(columns):
                over = abs(line[x] - level[x] - rise[x] * offset) - np.float32(TOLERANCE) * line[x]
                excess[x] = over if over > excess[x] else excess[x]
        for u in range(width):
            total = np.float32(0)
            for k in range(factor):
                total += excess[np.uint64(u * factor + k)]
            if total > 0:
                planes[v, u, 1], planes[v, u, 2] = KEPT, 0
                count += 1
    samples, count = np.empty((count, factor * factor), np.uint16), 0
    for v in range(rows):
        for u in range(width):
            if planes[v, u, 1] != KEPT:
                continue
            code = 1
            for y in range(factor):
                for x in range(factor):
                    value = inverse_depth[v * factor + y, u * factor + x]
                    if abs(value - inverse[code]) > np.float32(STEP / 2) * value:  # spares most logarithms
                        code = _code(value)
                    samples[count, y * factor + x] = code
            planes[v, u, 0] = samples[count, factor // 2 * (factor + 1)]  # the centre sample
            count += 1
    return planes, samples


@compiled
def _code(inverse_depth: float) -> int:
    code = round(-math.log(inverse_depth * NEAREST) / STEP) if inverse_depth > 0 else 0
    return code if 0 < code < 2**16 else 0
