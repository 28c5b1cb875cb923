"""How well a predicted depth image respects a bundle."""

from collections import Counter
from collections.abc import Iterable

import numpy as np

from ros2_ipd.arrays import Floats
from ros2_ipd.depth.bundle import DepthBundle

EDGE_JUMP = 0.1  # an edge pixel's samples differ by more than this share
ON_SURFACE = 0.05  # a prediction within this share of a sample lies on its surface
EDGE_OUTCOMES = ("in_empty_space", "on_near", "on_far")


def depth_accuracy(frames: Iterable[tuple[Floats, DepthBundle]]) -> dict[str, float | None]:
    """Over (predicted, true) frames.

    An edge pixel is `in_empty_space` if it is over 5 % from each of its samples, and otherwise
    `on_near` or `on_far`. `error_elsewhere` is the mean relative error of the other pixels.
    """
    counts: Counter[str] = Counter()
    error = 0.0
    for predicted, bundle in frames:
        edges, centre = bundle.edge_mask(EDGE_JUMP), bundle.centre()
        samples = bundle.samples(edges)
        misses = np.abs(predicted[edges][:, None] / samples - 1)
        closest = np.take_along_axis(samples, misses.argmin(axis=1)[:, None], axis=1)[:, 0]
        landed = misses.min(axis=1) <= ON_SURFACE
        near = closest**2 <= samples.min(axis=1) * samples.max(axis=1)  # by the geometric mean
        elsewhere = ~edges & np.isfinite(centre)
        error += float(np.abs(predicted[elsewhere] / centre[elsewhere] - 1).sum())
        counts["edges"] += int(edges.sum())
        counts["in_empty_space"] += int((~landed).sum())
        counts["on_near"] += int((landed & near).sum())
        counts["on_far"] += int((landed & ~near).sum())
        counts["others"] += int(elsewhere.sum())
    return {
        "edge_pixels": counts["edges"],
        **{outcome: _ratio(counts[outcome], counts["edges"]) for outcome in EDGE_OUTCOMES},
        "error_elsewhere": _ratio(error, counts["others"]),
    }


def accuracy_text(accuracy: dict[str, float | None]) -> str:
    """The same figures in a line."""
    empty, near, far = (_percent(accuracy[outcome]) for outcome in EDGE_OUTCOMES)
    error = _percent(accuracy["error_elsewhere"])
    return f"edges {empty} in empty space, {near} on the near surface and {far} on the far; error elsewhere {error}"


def _ratio(total: float, count: int) -> float | None:
    return total / count if count else None


def _percent(share: float | None) -> str:
    return "unknown" if share is None else f"{share:.1%}"
