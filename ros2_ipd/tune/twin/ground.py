"""Whether the ground should pass through the rocks' feet, in place of the scene's own."""

from collections.abc import Sequence

import numpy as np

from ros2_ipd.scoring.pixels import grey
from ros2_ipd.settings.rendering import Effects
from ros2_ipd.settings.twin import Fit
from ros2_ipd.simulators import GROUND_AT_FEET
from ros2_ipd.simulators.twin import Twin
from ros2_ipd.tune.twin.photos import Photo, sight
from ros2_ipd.tune.twin.studio import Studio, Values, is_better

AT_FEET = {GROUND_AT_FEET: 1.0}
MORE_PAIRS = 1.15  # times those on the given ground, which then buries rocks
VOID = 0.3  # of the picture; if so much shows nothing, there is no ground


def ground_to_start_on(twin: Twin, fit: Fit, photos: Sequence[Photo]) -> Values:
    """Before anything else is fitted, where the given ground buries the rocks or there is none."""
    if GROUND_AT_FEET not in twin.simulator.parameters:
        return {}
    lit = fit.changed(**Effects().model_dump(), ambient=1.0)
    given, moved = (
        [sight(twin, each, photo, photo.working_scale) for photo in photos] for each in (lit, lit.changed(**AT_FEET))
    )
    buries = sum(len(seen.pairs) for seen in moved) > MORE_PAIRS * sum(len(seen.pairs) for seen in given)
    voids = [(grey(old.view.image) == 0) & (grey(new.view.image) > 0) for old, new in zip(given, moved, strict=True)]
    return AT_FEET if buries or np.mean([void.mean() for void in voids]) > VOID else {}


def fit_ground(studio: Studio, fit: Fit, _before: Values) -> Values:
    return AT_FEET if is_better(studio.correlations(fit.changed(**AT_FEET)), studio.correlations(fit)) else {}
