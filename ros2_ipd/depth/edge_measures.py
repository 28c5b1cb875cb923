"""Two published measures of depth edges. They take one true depth a pixel, which is +inf for no hit."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ros2_ipd.arrays import Array, Floats

THRESHOLDS = np.linspace(1.05, 1.25, 10)  # on the ratio of two neighbours' depths


def boundary_f1(predicted: Floats, true: Floats) -> float | None:
    """That of Depth Pro (Bochkovskii et al.), which no scale changes. None if the truth has no edge.

    Precision and recall are means over the four ways that an edge can face, and the thresholds weigh as their values.
    """
    hits = np.isfinite(true)
    found, wanted = (_jumps(np.where(hits, depth, np.nan)) for depth in (predicted, true))
    n_found, n_wanted, n_right = (
        np.array([_count_above(side) for side in jumps]) for jumps in (found, wanted, map(np.minimum, found, wanted))
    )
    if not n_wanted.any():
        return None
    precision, recall = ((n_right / np.maximum(count, 1)).mean(axis=0) for count in (n_found, n_wanted))
    scores = np.divide(2 * precision * recall, precision + recall, out=np.zeros_like(recall), where=recall > 0)
    return float(np.average(scores, weights=THRESHOLDS))


def soft_edge_errors(predicted: Floats, true: Floats, edges: Array) -> Floats:
    """That of SMD-Nets (Tosi et al.), as shares: each edge pixel's least error against the 3 x 3 depths around it."""
    around = windows(true, edges, reach=1)
    errors = np.where(np.isfinite(around), np.abs(predicted[edges][:, None] / around - 1), np.inf).min(axis=1)
    return np.asarray(errors[np.isfinite(errors)])


def windows(values: Floats, pixels: Array, reach: int) -> Floats:
    """A row for each of the masked `pixels`, with the values around it. NaN lies beyond the border."""
    side = 2 * reach + 1
    return sliding_window_view(np.pad(values, reach, constant_values=np.nan), (side, side))[pixels].reshape(-1, side**2)


def _jumps(depth: Floats) -> list[Floats]:
    """Each pair of neighbours' ratio, in each of the four directions."""
    down, across = depth[1:] / depth[:-1], depth[:, 1:] / depth[:, :-1]
    return [down, 1 / down, across, 1 / across]


def _count_above(ratios: Floats) -> Array:
    return np.asarray((ratios[ratios > THRESHOLDS[0]][:, None] > THRESHOLDS).sum(axis=0))
