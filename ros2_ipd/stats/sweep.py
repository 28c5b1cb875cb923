"""Which other confidence thresholds a run has scores for."""

from collections.abc import Iterable

import numpy as np

from ros2_ipd.table import CONFIDENCES, Rocks


def columns_to_sweep(tables: Iterable[Rocks], confidence: float | None) -> list[int]:
    """Places in `CONFIDENCES`. None if the run's own `confidence` is not given.

    Given predictions, and exports that suppress boxes themselves, may have been cut at some confidence already. So
    the lowest thresholds are left out for as long as they change no score.
    """
    scores = np.vstack([rocks.sweep for rocks in tables])
    if confidence is None or not len(scores) or np.isnan(scores).any():
        return []
    columns = list(range(len(CONFIDENCES)))
    while (
        columns[1:] and CONFIDENCES[columns[0]] < confidence and (scores[:, columns[0]] == scores[:, columns[1]]).all()
    ):
        columns.pop(0)
    return columns
