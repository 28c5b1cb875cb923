"""Pair boxes by RANSAC: sample, grow, refit, assign, and refuse what chance explains as well."""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ros2_ipd.arrays import Floats, Ints
from ros2_ipd.errors import FrameError
from ros2_ipd.limits import MAX_BOXES
from ros2_ipd.pairing.ambiguity import certain_pairs, contradicts, swapped_matchings
from ros2_ipd.pairing.assignment import PairOdds, best_matching
from ros2_ipd.pairing.consensus import NOISE_MARGIN, Problem, evaluate
from ros2_ipd.pairing.hypotheses import best_hypotheses
from ros2_ipd.pairing.layout import lay_out
from ros2_ipd.pairing.outcome import Pairing
from ros2_ipd.pairing.priors import WITHOUT_HISTORY, with_history
from ros2_ipd.pairing.units import ImagePlane, to_coefficients, to_transform
from ros2_ipd.pairing.warp import MEAN, Warp, terms_at
from ros2_ipd.skips import Skip

MOST_DRAWS = 32
LEAST_EVIDENCE = 0.5  # log odds against chance
LEAST_EVIDENCE_OF_ONE = 3.0  # a lone pair has no layout to vouch for it
LEAST_LEAD = 2.0  # log odds against the best pairing that contradicts it

MOST_ROUNDS = 6  # of refitting and reassigning
HOPELESS = -15.0  # log odds that no refit makes up for
LATER_ROUND_SLACK = 0.02  # the share of the evidence that a later round, with its better noise, may lose and still win
BOXES_PER_CHANGE = 200  # a matching has settled when at most one box in so many changes partner,
SETTLED_NOISE = 0.25  # and the noise moves by less than this share


class _Candidate(NamedTuple):
    evidence: float
    partner: Ints
    pair_odds: PairOdds
    warp: Warp
    problem: Problem
    sim_plane: ImagePlane


def pair_boxes(
    real_xyxy: ArrayLike,
    sim_xyxy: ArrayLike,
    image_size: tuple[int, int],
    *,
    sim_image_size: tuple[int, int] | None = None,
    real_classes: ArrayLike | None = None,
    sim_classes: ArrayLike | None = None,
    prior: Floats | None = None,
    seed: int = 0,
) -> Pairing:
    """Find the boxes that show the same rock in a real and a simulated image.

    Boxes are (n, 4) in their own image's pixels, and sizes are (width, height). Only boxes of one
    class pair. `prior` is the `transform` of recent frames, which settles frames with few rocks.
    The result depends on the arguments alone, and not on the order of the boxes.
    """
    real, sim = _checked(real_xyxy), _checked(sim_xyxy)
    if not len(real) or not len(sim):
        return Pairing()
    real_classes, sim_classes = _numbered(real_classes, sim_classes, len(real), len(sim))
    real_order, sim_order = np.lexsort((real_classes, *real.T)), np.lexsort((sim_classes, *sim.T))
    real_plane = ImagePlane.with_square_pixels(image_size)
    real_table, left_to_right, real_near = lay_out(real[real_order], real_classes[real_order], *real_plane)

    candidates = []
    # An image of another shape is either a crop of the same view or a stretched copy of it.
    cropped = ImagePlane.with_square_pixels(sim_image_size or image_size)
    stretched = cropped._replace(aspect=real_plane.aspect)
    for sim_plane in sorted({cropped, stretched}):
        sim_table, _, sim_near = lay_out(sim[sim_order], sim_classes[sim_order], *sim_plane)
        terms = terms_at(sim_table, sim_plane.aspect, min(len(real), len(sim)))
        priors = WITHOUT_HISTORY if prior is None else with_history(to_coefficients(prior, real_plane, sim_plane))
        problem = Problem(real_table, left_to_right, sim_table, terms, real_plane.aspect, *priors)
        for partner in best_hypotheses(problem, real_near, sim_near, _draws(seed, len(sim))):
            candidates.append(_refine(problem, partner, sim_plane))

    if not candidates:
        return Pairing(refusal="pairing_no_fit")
    best = max(candidates, key=lambda candidate: candidate.evidence)
    for partner in swapped_matchings(best.problem, best.partner):
        candidates.append(_refine(best.problem, partner, best.sim_plane))
    best, *others = sorted(candidates, key=lambda candidate: -candidate.evidence)
    pairs = certain_pairs(best.problem, best.partner, best.pair_odds)
    if best.evidence < (LEAST_EVIDENCE if len(pairs) > 1 else LEAST_EVIDENCE_OF_ONE):
        return Pairing(refusal="pairing_no_fit", evidence=best.evidence)
    rivals = [other for other in others if other.evidence > best.evidence - LEAST_LEAD]
    if not len(pairs) or any(contradicts(real_table, best.partner, rival.partner) for rival in rivals):
        return Pairing(refusal="pairing_ambiguous", evidence=best.evidence)
    pairs[:, 0], pairs[:, 1] = real_order[pairs[:, 0]], sim_order[pairs[:, 1]]
    return Pairing(
        pairs[pairs[:, 0].argsort()],
        transform=to_transform(best.warp.mean, real_plane, best.sim_plane),
        evidence=best.evidence,
        size_ratio=math.exp(-best.warp.size_bias[MEAN]),
    )


def _checked(xyxy: ArrayLike) -> Floats:
    boxes = np.asarray(xyxy, dtype=np.float64)
    if not boxes.size:
        return np.empty((0, 4))
    if boxes.shape[1:] != (4,) or not np.isfinite(boxes).all() or (boxes[:, 2:] < boxes[:, :2]).any():
        raise FrameError(Skip.BAD_LABELS, "Boxes must be rows of finite x0, y0, x1, y1, with x0 <= x1 and y0 <= y1.")
    if len(boxes) > MAX_BOXES:
        raise FrameError(Skip.TOO_MANY_BOXES, f"A frame has {len(boxes)} boxes, and the limit is {MAX_BOXES}.")
    return boxes


def _numbered(real: ArrayLike | None, sim: ArrayLike | None, real_count: int, sim_count: int) -> tuple[Ints, Ints]:
    """Each box's class as a number. Unless both sides have classes, all boxes are of one."""
    if real is None or sim is None:
        return np.zeros(real_count, np.int64), np.zeros(sim_count, np.int64)
    _, numbers = np.unique(np.append(real, sim), return_inverse=True)
    return numbers[:real_count], numbers[real_count:]


@lru_cache(maxsize=256)
def _draws(seed: int, count: int) -> Ints:
    return np.random.default_rng(seed).permutation(count)[:MOST_DRAWS]


def _refine(problem: Problem, partner: Ints, sim_plane: ImagePlane) -> _Candidate:
    """Refit and reassign until the matching settles, and return the likeliest on the way."""
    noise, best = NOISE_MARGIN, None
    for _ in range(MOST_ROUNDS):
        pair_odds, evidence, new_noise, warp = evaluate(problem, partner, noise)
        if best is None or evidence > best.evidence - LATER_ROUND_SLACK * abs(best.evidence):
            best = _Candidate(evidence, partner, pair_odds, warp, problem, sim_plane)
        if evidence < HOPELESS:
            break
        previous, partner = partner, best_matching(pair_odds)
        changed = np.count_nonzero(partner != previous)
        if changed <= len(partner) // BOXES_PER_CHANGE and abs(new_noise / noise - 1) < SETTLED_NOISE:
            break
        noise = new_noise
    assert best is not None
    return best
