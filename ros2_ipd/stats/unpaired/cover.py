"""Which real rocks have their like in the simulated set, and what that set lacks for the others."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from ros2_ipd.arrays import Array, Floats
from ros2_ipd.stats.unpaired.context import Contexts

FEWEST_ALIKE = 2
SAME_SIZE = 0.04  # of a side; a detector's scores may fall off steeply within a gap in the simulated sizes
HALF_A_PIXEL, SPACINGS = 0.5, 4.0  # which widen that for small rocks, and for small sets
MOST_CLASSES_NAMED = 5


class _Axis(NamedTuple):
    name: str
    within: float
    """How far apart two rocks may be in it, and be alike."""
    lower: str = ""
    higher: str = ""
    """What is lacking, where the real rocks are below the simulated ones in it, or above."""


AXES = (
    _Axis("size", 0.25),
    _Axis("cut", 0.5, "too few that are clear of the image's edge", "too few that are cut by the image's edge"),
    _Axis("crowding", 0.4, "too few that stand as far from others", "too few that are as crowded"),
    _Axis("shape", 0.55, "too few that are as tall for their width", "too few that are as wide for their height"),
    _Axis("in_frame", 0.4, "too few frames with as few rocks", "too few frames with as many rocks"),
)


class Cover(NamedTuple):
    rows: Array
    """Whether each real rock is covered."""
    lacking: dict[str, int]


def find_cover(real: Contexts, sim: Contexts, image_side: float) -> Cover:
    """Sizes are told in pixels of an image of that longer side."""
    covered, lacking = np.zeros(len(real.kinds), bool), dict[str, int]()
    names, counts = np.unique(real.kinds, return_counts=True)
    for place, name in enumerate(names[np.argsort(-counts, kind="stable")].tolist()):
        rows, theirs = np.flatnonzero(real.kinds == name), sim.only(sim.kinds == name)
        of_class = "of other classes" if place >= MOST_CLASSES_NAMED else name
        if len(theirs.kinds) < FEWEST_ALIKE:
            words = f"{'too few' if len(theirs.kinds) or place >= MOST_CLASSES_NAMED else 'nothing'} {of_class}"
            lacking[words] = lacking.get(words, 0) + len(rows)
            continue
        ours = real.only(rows)
        alike = _has_its_like(ours, theirs, len(AXES), image_side)
        covered[rows] = alike
        for words, count in _causes(ours.only(~alike), theirs, image_side):
            if len(names) > 1:
                words = f"too few {of_class}" if place >= MOST_CLASSES_NAMED else f"{words}, {of_class}"
            lacking[words] = lacking.get(words, 0) + count
    return Cover(covered, dict(sorted(lacking.items(), key=lambda item: -item[1])))


def _has_its_like(real: Contexts, sim: Contexts, axes: int, image_side: float) -> Array:
    """In the first so many of the `AXES`."""
    ours, theirs = (
        np.column_stack([getattr(each, axis.name) / axis.within for axis in AXES[:axes]]) for each in (real, sim)
    )
    # A tree is slow among thousands of equal points, so each stands there no oftener than is needed.
    distinct, counts = np.unique(theirs, axis=0, return_counts=True)
    tree = KDTree(np.repeat(distinct, np.minimum(counts, FEWEST_ALIKE), axis=0))
    distances, _ = tree.query(ours, [FEWEST_ALIKE], p=math.inf, distance_upper_bound=1)
    sizes = np.unique(sim.size)
    after = np.searchsorted(sizes, real.size)
    apart = np.abs(sizes.take([after - 1, after], mode="clip") - real.size).min(axis=0)
    slack = np.maximum(max(SAME_SIZE, SPACINGS / len(sim.size)), HALF_A_PIXEL / (np.exp(real.size) * image_side))
    return np.asarray(np.isfinite(np.ravel(distances)) & (apart <= slack))


def _causes(real: Contexts, sim: Contexts, image_side: float) -> Iterator[tuple[str, int]]:
    """Each rock goes under the first axis that leaves it without its like."""
    for place, axis in enumerate(AXES):
        if not len(real.kinds):
            return
        alike = _has_its_like(real, sim, place + 1, image_side)
        ours, theirs = getattr(real, axis.name)[~alike], getattr(sim, axis.name)
        is_lower = ours < (0.5 if axis.name == "cut" else np.median(theirs))
        for own, words, end in ((ours[is_lower], axis.lower, "under"), (ours[~is_lower], axis.higher, "over")):
            if len(own):
                yield words or _sizes_in_words(np.exp(own) * image_side, np.exp(theirs) * image_side, end), len(own)
        real = real.only(alike)


def _sizes_in_words(real: Floats, sim: Floats, end: str) -> str:
    if real.max() < sim.min() or real.min() > sim.max():
        return f"nothing {end} {sim.min() if end == 'under' else sim.max():.0f} px"
    if end == "under" and np.median(real) < sim.min():
        return f"nothing under {sim.min():.0f} px, and too few up to {math.ceil(real.max())} px"
    if end == "over" and np.median(real) > sim.max():
        return f"nothing over {sim.max():.0f} px, and too few down to {math.floor(real.min())} px"
    return f"too few from {math.floor(real.min())} to {math.ceil(real.max())} px"
