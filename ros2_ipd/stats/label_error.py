"""People draw the real boxes and a program the simulated ones, so the real side scores lower for that alone.

The cure is to put the same error on the simulated labels, and score them again. An error is how far each of a
box's four edges is off, as a share of its width or height.
"""

from typing import NamedTuple

import numpy as np

from ros2_ipd.arrays import Floats, Ints
from ros2_ipd.boxes import areas, centres_of, paired_iou, sides_of
from ros2_ipd.stats.evidence import Evidence
from ros2_ipd.table import FRAME_DECIMALS, Rocks

NEIGHBOURS = 32  # a rock takes the error of one of this many that are nearest to it in size
DRAWN_ROCKS, MOST_DRAWS = 8000, 8  # each rock is drawn again until there are so many, to average the draws' luck out
NEGLIGIBLE = 0.003  # a typical error
PAIRS_FOR_SHEAR = 6
LARGEST_ERROR = 1.0  # of the box; an edge that is further off was paired wrongly
FEWEST_SECOND_ROCKS = 8
FEWEST_SECOND_FRAMES = 5  # to resample by frame
SAME_EDGE = 0.05  # pixels


class Errors(NamedTuple):
    """A sample of label errors."""

    sizes: Floats
    """Of the real boxes that they were seen on."""
    edges: Floats
    groups: Ints
    """Each one's frame."""

    @property
    def typical(self) -> float:
        """The standard deviation of an edge, if its error is Gaussian. Outliers sway it less than they would that."""
        return float(np.sqrt(np.pi / 2) * np.abs(self.edges - self.looseness).mean()) if len(self.edges) else 0.0

    @property
    def looseness(self) -> Floats:
        return np.asarray(self.edges.mean(axis=0)) if len(self.edges) else np.zeros(4)

    @property
    def is_negligible(self) -> bool:
        return not len(self.edges) or bool(np.abs(self.edges).mean() < NEGLIGIBLE)


NO_ERRORS = Errors(np.empty(0), np.empty((0, 4)), np.empty(0, np.int64))


def residual_errors(evidence: Evidence, projected: bool = False) -> Errors:
    """How the paired boxes differ after registration. That bounds the labels' error, as it holds the twin's too.

    `projected` labels agree with their twins by construction, so what the pose leaves shows in the detections alone.
    """
    real, sim = evidence.pairs
    if not (evidence.is_whole and len(real)):
        return NO_ERRORS
    frame, usable = evidence.pair_frame, np.ones(len(real), bool)
    real_boxes, sim_boxes = real.xyxy, sim.xyxy
    if projected:
        usable = np.isfinite(real.detection + sim.detection).all(axis=1) & (real.xyxy != sim.xyxy).any(axis=1)
        real_boxes = sim.xyxy + np.tile(centres_of(real.detection) - centres_of(sim.detection), 2)
    sizes = np.array([(*f.real_size, *f.sim_size) for f in evidence.frames])[frame]
    whole = _is_clear_of_the_edge(real.xyxy, sizes[:, :2]) & _is_clear_of_the_edge(sim.xyxy, sizes[:, 2:])
    rows = np.flatnonzero(usable & whole if (usable & whole).any() else usable)
    if not len(rows):
        return NO_ERRORS
    maps = [np.eye(2) if each.transform is None else each.transform[:, :2] for each in evidence.frames]
    linear = np.round(maps, FRAME_DECIMALS)[frame[rows]]
    edges = _residuals(real_boxes[rows], sim_boxes[rows], frame[rows], linear)
    return Errors(np.sqrt(areas(real.xyxy[rows])), edges.clip(-LARGEST_ERROR, LARGEST_ERROR), frame[rows])


def second_label_errors(relabelled: Floats, residuals: Errors) -> Errors:
    """One labeller's error, from rows of a frame's number, its first box and its second.

    Two labellings differ by the root of two times that. Looseness that both share shows only against the twins.
    """
    groups, first, second = relabelled[:, 0].astype(np.int64), relabelled[:, 1:5], relabelled[:, 5:]
    differences = ((first - second) / np.tile(sides_of((first + second) / 2), 2)).clip(-LARGEST_ERROR, LARGEST_ERROR)
    edges = (differences - differences.mean(axis=0)) / np.sqrt(2)
    own = Errors(np.sqrt(areas(first)), edges, groups)
    # A careless second labeller must not excuse more error than the first one's boxes show against their twins.
    if own.typical > (1 + 3 / np.sqrt(edges.size) + 0.1) * residuals.typical:
        edges = edges * residuals.typical / own.typical
    return own._replace(edges=edges + residuals.looseness)


def without_copies(relabelled: Floats) -> Floats:
    """Leave out the frames in which most boxes are the first labeller's own, as when they served as a draft."""
    frame = np.unique(relabelled[:, 0], return_inverse=True)[1]
    is_copy = np.abs(relabelled[:, 1:5] - relabelled[:, 5:]).max(axis=1) < SAME_EDGE
    return relabelled[(2 * np.bincount(frame, is_copy) <= np.bincount(frame))[frame]]


def resampled_scales(errors: Errors, count: int) -> Floats:
    """How much larger or smaller the error might have come out, had other frames been labelled twice."""
    by_frame = len(np.unique(errors.groups)) >= FEWEST_SECOND_FRAMES
    groups = np.unique(errors.groups, return_inverse=True)[1] if by_frame else np.arange(len(errors.groups))
    sums, rocks = np.bincount(groups, np.abs(errors.edges - errors.looseness).sum(axis=1)), np.bincount(groups)
    if not sums.any():
        return np.ones(count)
    picks = np.random.default_rng(2).integers(len(sums), size=(count, len(sums)))
    return np.asarray(sums[picks].sum(axis=1) / rocks[picks].sum(axis=1) / (sums.sum() / rocks.sum()))


class Relabeller:
    """Scores simulated rocks as if their labels had `errors`. `sizes` are their sides in the real pictures."""

    def __init__(self, sim: Rocks, sizes: Floats, errors: Errors) -> None:
        self._sim = sim
        draws = int(np.clip(DRAWN_ROCKS // len(sim), 1, MOST_DRAWS))
        by_size, reach = np.argsort(errors.sizes), min(NEIGHBOURS, len(errors.sizes))
        first = (np.searchsorted(errors.sizes[by_size], sizes) - reach // 2).clip(0, len(by_size) - reach)
        rng = np.random.default_rng(3)
        scatter = errors.edges[by_size[first + rng.integers(reach, size=(draws, len(sim)))]] - errors.looseness
        edges = scatter * rng.choice([-1, 1], (draws, len(sim), 1)) + errors.looseness
        self._moves = edges * np.tile(sides_of(sim.xyxy), 2)

    @classmethod
    def of_pairs(cls, evidence: Evidence, errors: Errors) -> "Relabeller":
        real, sim = evidence.pairs
        return cls(sim, np.sqrt(areas(real.xyxy)), errors)

    def scores(self, share: float) -> Floats:
        """(draws, rocks), under that `share` of the error.

        A mask's score, or one at another confidence, is taken to change in proportion to the box's.
        """
        sim = self._sim
        labels = sim.xyxy + share * self._moves
        labels[..., 2:] = np.maximum(labels[..., 2:], labels[..., :2])
        before, after = (np.nan_to_num(paired_iou(boxes, sim.detection)) for boxes in (sim.xyxy, labels))
        return np.where(before > 0, np.minimum(sim.score * after / np.maximum(before, 1e-9), 1), sim.score)


def _is_clear_of_the_edge(xyxy: Floats, sizes: Ints) -> Floats:
    return np.asarray(((xyxy[:, :2] > 0) & (xyxy[:, 2:] < sizes)).all(axis=1))


def _residuals(real: Floats, sim: Floats, frame: Ints, linear: Floats) -> Floats:
    """Each frame's affine map is fitted again to its centres, starting from the pairing's `linear` part."""
    frame = np.unique(frame, return_inverse=True)[1]
    counts = np.bincount(frame)

    def sums(values: Floats) -> Floats:
        return np.asarray(np.add.reduceat(values, np.cumsum(counts) - counts))

    def centred(points: Floats) -> Floats:
        return np.asarray(points - (sums(points) / counts[:, None])[frame])

    places = centred(centres_of(sim))
    misses = centred(centres_of(real)) - np.einsum("nij,nj->ni", linear, places)
    # Few rocks cannot fix a map. Those frames keep the pairing's, which knows what a camera's error is like.
    inverse_spread = np.linalg.pinv(sums(places[:, :, None] * places[:, None]), rcond=1e-3, hermitian=True)
    inverse_spread[counts < PAIRS_FOR_SHEAR] = 0
    correction = (sums(misses[:, :, None] * places[:, None]) @ inverse_spread)[frame]
    misses -= np.einsum("nij,nj->ni", correction, places)
    leverage = 1 / counts[frame] + np.einsum("ni,nij,nj->n", places, inverse_spread[frame], places)
    misses /= np.sqrt(np.maximum(1 - leverage, 0.1))[:, None]  # a fit hides part of each rock's own miss
    expected_sides = np.sqrt(np.einsum("nij,nj->ni", (linear + correction) ** 2, sides_of(sim) ** 2))
    growth = (sides_of(real) - expected_sides) / 2
    # A lone rock's place is all in the fit. Its edges' error is then as large in its place as in its size.
    alone = counts[frame] == 1
    misses[alone] = growth[alone, ::-1] / expected_sides[alone, ::-1] * expected_sides[alone]
    return np.asarray(np.hstack([misses - growth, misses + growth]) / np.tile(np.maximum(expected_sides, 1e-6), 2))
