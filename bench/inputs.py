"""Rendered frames of worlds that nothing was trained or tuned on."""

from functools import cache

import numpy as np
from frames import START, STEP, Frame, Half, render_frames

from ros2_ipd.camera.sensor import apply_effects
from ros2_ipd.settings.rendering import Effects

DISTINCT, ROCKS = 8, 20  # POLAR's photos have about as many rocks
PATCH = 8  # pixels


@cache
def _distinct(width: int, height: int) -> list[Frame]:
    made = []
    for frame in render_frames(DISTINCT, Effects(blur=width / 1200, read_noise=0.012), width, height):
        truth = frame.real.truth[np.argsort(frame.real.truth[:, 0] - frame.real.truth[:, 2])[:ROCKS]]
        # Some noise on both sides keeps the PNGs as slow to decode as photographs.
        sim = apply_effects(frame.sim.image, Effects(read_noise=0.004), 0)
        made.append(Frame(frame.stamp, Half(frame.real.image, truth, truth + 1), Half(sim, truth, truth + 2)))
    return made


def drive(count: int, width: int, height: int) -> list[Frame]:
    """A few views in turn. Each real picture has a patch of its own, so that a first run can reuse no detection."""
    frames = []
    for number in range(count):
        frame = _distinct(width, height)[number % DISTINCT]
        image = frame.real.image.copy()
        image[:PATCH, :PATCH] = np.random.default_rng(number).integers(256, size=(PATCH, PATCH))
        frames.append(Frame(START + number * STEP, Half(image, frame.real.truth, frame.real.detections), frame.sim))
    return frames
