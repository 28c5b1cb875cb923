"""How well a predicted depth image respects a bundle."""

from collections import Counter
from collections.abc import Iterable

import numpy as np

from ros2_ipd.arrays import Floats
from ros2_ipd.depth.bundle import DepthBundle

EDGE_JUMP = 0.1  # an edge pixel's samples differ by more than this share
ON_SURFACE = 0.05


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
        near = closest**2 <= samples.min(axis=1) * samples.max(axis=1)
        elsewhere = ~edges & np.isfinite(centre)
        error += float(np.abs(predicted[elsewhere] / centre[elsewhere] - 1).sum())
        masks = {"in_empty_space": ~landed, "on_near": landed & near, "on_far": landed & ~near}
        counts.update({name: int(mask.sum()) for name, mask in {**masks, "edges": edges, "others": elsewhere}.items()})
    shares = {
        name: counts[name] / counts["edges"] if counts["edges"] else None
        for name in ("in_empty_space", "on_near", "on_far")
    }
    return {
        "edge_pixels": counts["edges"],
        **shares,
        "error_elsewhere": error / counts["others"] if counts["others"] else None,
    }


def accuracy_text(accuracy: dict[str, float | None]) -> str:
    """The same figures in a line."""
    empty, near, far, error = ("unknown" if value is None else f"{value:.1%}" for value in list(accuracy.values())[1:])
    return f"edges {empty} in empty space, {near} on the near surface and {far} on the far; error elsewhere {error}"
