"""What the ladder says in words: how it ended, and what is left."""

from collections.abc import Sequence

import cv2
import numpy as np

from ros2_ipd.run.ladder import Standing
from ros2_ipd.scoring.pixels import grey
from ros2_ipd.settings.twin import Fit
from ros2_ipd.stats.checks import Status
from ros2_ipd.stats.terms import Judgement
from ros2_ipd.tune.twin.judging import VIEWS_TO_HOLD_OUT, Shot

CELLS = 32  # along each side of a picture
UNLIKE_STOPS, DARK = 1.5, 8.0  # a cell differs by this much, after so many grey levels are added
WORTH_SAYING = 0.05  # of the pictures, or of the rocks


def verdict_text(before: Standing, after: Standing, fitted: int, held_out: int) -> str:
    views = "1 view" if fitted == 1 else f"{fitted} views"
    where = f"judged on {held_out} other frames"
    if not held_out:
        where = f"judged on the same, which flatters it: it takes {VIEWS_TO_HOLD_OUT} views to hold any out"
    look = "It still fails `look`" if after.look.status is Status.FAIL else "It passes `look`"
    ipd = f"is {after.ipd:.3f}" if before.ipd is None else f"goes from {before.ipd:.3f} to {after.ipd:.3f}"
    return f"The twin is fitted to {views}, and {where}. {look}, and the IPD {ipd}."


def what_is_left(shots: Sequence[Shot], judgement: Judgement) -> list[str]:
    left = list(judgement.advice)
    if (unlike := np.mean([_unlike_share(shot) for shot in shots])) > WORTH_SAYING:
        left.append(
            f"{unlike:.0%} of the photographs' area is over {UNLIKE_STOPS} stops brighter or darker than the twin's. "
            "Does the scene lack walls, craters or the rover, or their shadows?"
        )
    unpaired = sum(shot.scored.frame.real.unpaired_count for shot in shots)
    rocks = unpaired + judgement.summary.pairs
    if unpaired > WORTH_SAYING * rocks and not judgement.checks["coverage"].advice:
        left.append(f"{unpaired} of the {rocks} labelled rocks have no twin in the scene.")
    return left


def _unlike_share(shot: Shot) -> float:
    real, sim = (
        cv2.resize(grey(view.image), (CELLS, CELLS), interpolation=cv2.INTER_AREA) + DARK
        for view in (shot.scored.real, shot.scored.sim)
    )
    return float(np.mean(np.abs(np.log2(real / sim)) > UNLIKE_STOPS))


def notes_on(fit: Fit, held_out: Sequence[Shot]) -> list[str]:
    if len(fit.fitted_to) == 1:
        return ["One view cannot tell an error of the mount from one of its own pose. It is put down to the mount."]
    if held_out and any(any(frame.position) for frame in fit.fitted_to):
        return ["The poses are off from frame to frame. Only the fitted frames get their own, and the others the mean."]
    return []
