"""What a real camera sets for itself, frame by frame: its exposure and its white balance."""

from collections.abc import Sequence

import numpy as np

from ros2_ipd.arrays import Floats, Pixels
from ros2_ipd.camera.sensor import METERED
from ros2_ipd.settings.rendering import Effects

FEWEST_FRAMES = 4
STEADIER = 0.6  # a figure is held steady if it varies by less than this share of its ratio to the simulated one,
NOTICEABLE = 0.03  # and that varies by this much, in its logarithm
DARK = 0.5  # grey levels


def automatic_effects(real: Sequence[Pixels], sim: Sequence[Pixels]) -> Effects:
    """Auto-exposure and white balance, as they would be with no gamma."""
    ours, theirs = _log_means(real), _log_means(sim)
    found: dict[str, float] = {}
    if _is_held_steady(ours.mean(axis=1), theirs.mean(axis=1)):
        found["auto_exposure"] = float(np.exp(ours).mean() / 255)
    if all(picture.ndim == 3 for picture in sim):
        our_tints, their_tints = (means[:, ::2] - means[:, 1:2] for means in (ours, theirs))
        if _is_held_steady(our_tints, their_tints):
            found["auto_white_balance"], their_tints = 1.0, 0 * their_tints
        for name, log in zip(("blue_gain", "red_gain"), (our_tints - their_tints).mean(axis=0), strict=True):
            if abs(log) > NOTICEABLE:
                found[name] = float(np.exp(log).clip(1 / 8, 8))
    return Effects(**found)


def _log_means(pictures: Sequence[Pixels]) -> Floats:
    """Each picture's blue, green and red."""
    means = [np.broadcast_to(picture[::METERED, ::METERED].mean(axis=(0, 1)), 3) for picture in pictures]
    return np.asarray(np.log(np.add(means, DARK)))


def _is_held_steady(real: Floats, sim: Floats) -> bool:
    own, unexplained = (float(np.sqrt(each.var(axis=0).mean())) for each in (real, real - sim))
    return len(real) >= FEWEST_FRAMES and unexplained > NOTICEABLE and own < STEADIER * unexplained
