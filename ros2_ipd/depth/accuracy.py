"""How well a predicted depth image respects a bundle."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

import numpy as np
from numpy.typing import ArrayLike

from ros2_ipd.arrays import Array, Floats, Ints
from ros2_ipd.depth.bundle import DepthBundle
from ros2_ipd.depth.edge_measures import boundary_f1, soft_edge_errors, windows
from ros2_ipd.depth.fold import INVERSE, NEAREST, STEP
from ros2_ipd.depth.layers import EDGE_JUMP
from ros2_ipd.errors import IpdError

ON_SURFACE = 0.05  # a prediction within this share of a sample lies on its surface
SCALE_REACH = 4  # pixels around an edge pixel, from which its local scale is taken
LEARNT = 0.8  # of a constant's error
EDGE_OUTCOMES = ("in_empty_space", "on_near", "on_far")
MEANS = (*EDGE_OUTCOMES, "in_empty_space_rescaled", "boundary_f1", "soft_edge_error", "error_elsewhere", "error")

Accuracy = dict[str, float | None]


def depth_accuracy(frames: Iterable[tuple[ArrayLike, DepthBundle]]) -> Accuracy:
    """Over (predicted, true) frames. docs/depth-training.md defines the figures; one with no pixels is None."""
    totals: dict[str, float] = defaultdict(float)
    counts: dict[str, int] = defaultdict(int)
    histogram = np.zeros(len(INVERSE), np.int64)  # of the true depths' codes
    for predicted, bundle in frames:
        centre, edges = bundle.centre(), bundle.edge_mask(EDGE_JUMP)
        hits = np.isfinite(centre)
        depth = _checked(predicted, edges | hits)
        for name, values in _measures(depth, centre, edges, bundle.samples(edges)).items():
            totals[name] += float(values.sum(dtype=np.float64))
            counts[name] += len(values)
        codes = np.rint(np.log(centre[hits] / NEAREST) / STEP).clip(1, len(INVERSE) - 1)
        histogram += np.bincount(codes.astype(np.int64), minlength=len(INVERSE))
    means = {name: totals[name] / counts[name] if counts[name] else None for name in MEANS}
    return {"edge_pixels": counts["in_empty_space"], **means, **_best_constant(histogram)}


def accuracy_text(accuracy: Mapping[str, float | None]) -> str:
    """The figures at edges, in a line."""
    empty, near, far, soft, error = (
        percent(accuracy[name]) for name in (*EDGE_OUTCOMES, "soft_edge_error", "error_elsewhere")
    )
    f1 = "unknown" if accuracy["boundary_f1"] is None else f"{accuracy['boundary_f1']:.3f}"
    return (
        f"edges {empty} in empty space, {near} on the near surface and {far} on the far; "
        f"boundary F1 {f1}; soft edge error {soft}; error elsewhere {error}"
    )


def against_a_constant(accuracy: Accuracy) -> str:
    """A sentence on whether the network has learnt anything."""
    error, constant = accuracy["error"], accuracy["constant_error"]
    if error is None or constant is None:
        return "No pixel of them has a depth, so the network is untested."
    comparison = (
        f"The relative error is {percent(error)}, against {percent(constant)} "
        f"for the best constant depth, {accuracy['constant_depth']:.3g} m."
    )
    if error < LEARNT * constant:
        return comparison
    return (
        f"{comparison} THE NETWORK IS LITTLE OR NO BETTER THAN A CONSTANT: train for more epochs, or on more sequences."
    )


def percent(share: float | None) -> str:
    return "unknown" if share is None else f"{share:.2%}"


def _checked(predicted: ArrayLike, needed: Array) -> Floats:
    depth = np.asarray(predicted, np.float32)
    if depth.shape != needed.shape:
        raise IpdError(f"The prediction has the shape {depth.shape}, and the bundle {needed.shape}.")
    if bad := int((needed & ~((depth > 0) & np.isfinite(depth))).sum()):
        raise IpdError(f"{bad} pixels that show a surface are predicted as 0, negative, NaN or infinite. Give metres.")
    return depth


def _measures(predicted: Floats, centre: Floats, edges: Array, samples: Floats) -> dict[str, Array]:
    """For each figure, the values of which it is the mean."""
    hits = np.isfinite(centre)
    ratios = np.divide(predicted, centre, out=np.full_like(predicted, np.nan), where=hits)
    misses = np.abs(predicted[edges][:, None] / samples - 1)
    closest = samples[np.arange(len(samples)), np.where(np.isfinite(samples), misses, np.inf).argmin(axis=1)]
    landed = misses.min(axis=1) <= ON_SURFACE
    near = closest**2 <= samples.min(axis=1) * samples.max(axis=1)  # by the geometric mean
    around = windows(ratios, edges, SCALE_REACH)
    around[np.isnan(around).all(axis=1)] = 1  # a speck in the sky
    scales = np.nanmedian(around, axis=1)
    f1 = boundary_f1(predicted, centre)
    return {
        "in_empty_space": ~landed,
        "on_near": landed & near,
        "on_far": landed & ~near,
        "in_empty_space_rescaled": np.abs((predicted[edges] / scales)[:, None] / samples - 1).min(axis=1) > ON_SURFACE,
        "boundary_f1": np.array([] if f1 is None else [f1]),
        "soft_edge_error": soft_edge_errors(predicted, centre, edges),
        "error_elsewhere": np.abs(ratios[hits & ~edges] - 1),
        "error": np.abs(ratios[hits] - 1),
    }


def _best_constant(histogram: Ints) -> Accuracy:
    """The mean of |c / d - 1| is least where c is the median of the depths d, each weighted by 1 / d."""
    if not histogram.any():
        return {"constant_error": None, "constant_depth": None}
    weights = (histogram * INVERSE).cumsum()
    depth = 1 / float(INVERSE[np.searchsorted(weights, weights[-1] / 2)])
    return {
        "constant_error": float(np.average(np.abs(depth * INVERSE - 1), weights=histogram)),
        "constant_depth": depth,
    }
