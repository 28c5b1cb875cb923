"""How 16-bit values become the 8 bits that a detector takes.

Exposure is part of what is measured, so one scale serves every image of a run, on both sides.
"""

from collections.abc import Mapping

import cv2
import numpy as np

from ros2_ipd.arrays import Array, Pixels
from ros2_ipd.errors import FrameError
from ros2_ipd.settings.scoring import Side
from ros2_ipd.skips import Skip

SENSOR_DEPTHS = (8, 10, 12, 14, 16)
ANOTHER_FORMAT = 4  # bits; a side that is this far below the other may be stored otherwise, and not just darker
LEAST_PEAK_RATIO = 8  # the same for the brightest values, so that a step across a power of two does not count
Peaks = Mapping[Side, int | None]
"""Each side's brightest value, or None where its images have 8 bits."""


def peak_of(pixels: Array) -> int | None:
    return None if pixels.dtype == np.uint8 else int(pixels.max())


def bits_for(peak: int | None) -> int:
    """The least usual sensor depth that holds it."""
    return next(bits for bits in SENSOR_DEPTHS if (peak or 0) < 2**bits)


def choose_bits(peaks: Peaks, stated: Mapping[Side, int]) -> dict[Side, int]:
    """Each side's depth: what the user or its files have `stated`, and otherwise one that holds both sides."""
    own = {side: stated.get(side) or bits_for(peak) for side, peak in peaks.items()}
    shared = max((own[side] for side, peak in peaks.items() if peak is not None), default=8)
    # To state one side's depth, far above what the other uses, is to say that they differ.
    return {
        side: bits if side in stated or peaks[side] is None or (stated and shared - bits >= ANOTHER_FORMAT) else shared
        for side, bits in own.items()
    }


def scale_doubt(peaks: Peaks, stated: Mapping[Side, int]) -> str:
    """A sentence if one scale leaves a side nearly black, where another reading would not."""
    real, sim = peaks.get("real"), peaks.get("sim")
    if stated or real is None or sim is None:
        return ""
    if abs(bits_for(real) - bits_for(sim)) < ANOTHER_FORMAT or max(real, sim) < LEAST_PEAK_RATIO * min(real, sim):
        return ""
    return (
        f"The real images peak at {real} and the simulated ones at {sim}: one side is very dark, or uses fewer bits. "
        f"Say which with --real-bits and --sim-bits, as in --real-bits {bits_for(real)} --sim-bits {bits_for(sim)}."
    )


def to_eight_bits(pixels: Array, bits: int, side: str) -> Pixels:
    if pixels.dtype == np.uint8:
        return pixels
    if (used := int(pixels.max()).bit_length()) > bits:
        message = f"A {side} image uses {used} bits, and the run was taken to use {bits}. Set {side}_bits."
        raise FrameError(Skip.OVER_BIT_DEPTH, message)
    return np.asarray(cv2.convertScaleAbs(pixels, alpha=255 / (2**bits - 1)), np.uint8)
