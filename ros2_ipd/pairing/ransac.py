"""Pair boxes by RANSAC: sample, grow, refit, assign, and refuse what chance explains as well."""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import linear_sum_assignment

from ros2_ipd.arrays import Array, Floats, Ints
from ros2_ipd.errors import FrameError
from ros2_ipd.limits import MAX_BOXES
from ros2_ipd.pairing.consensus import Problem, reassign, reconsider
from ros2_ipd.pairing.doubt import certain_pairs, contradicts, stand_ins
from ros2_ipd.pairing.hypotheses import search
from ros2_ipd.pairing.layout import lay_out
from ros2_ipd.pairing.outcome import Pairing
from ros2_ipd.pairing.units import Frame, to_pixels, to_terms
from ros2_ipd.pairing.warp import ANYTHING, CAMERA_ERROR, LINED_UP, Warp, terms_at

DRAWS, ROUNDS = 32, 6
LEAST_EVIDENCE = 0.5  # log odds against chance
LEAST_EVIDENCE_OF_ONE = 3.0  # a lone pair has no layout to vouch for it
HOPELESS = -15.0  # no refit makes up for this
LEAST_LEAD = 2.0  # log odds against the best pairing that contradicts it

_SAME, _VAGUE = (0j, 1, 0), (0j, 0.5, 0)
_NO_HISTORY = np.array([_SAME, _SAME, _VAGUE]), np.array([LINED_UP, CAMERA_ERROR, ANYTHING]), np.log([0.4, 0.55, 0.05])


class _Candidate(NamedTuple):
    evidence: float
    partner: Ints
    gains: Floats
    warp: Warp
    problem: Problem
    frame: Frame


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
    classes = np.zeros(len(real) + len(sim), np.int64)
    if real_classes is not None and sim_classes is not None:
        classes = np.unique(np.append(real_classes, sim_classes), return_inverse=True)[1]
    real_classes, sim_classes = classes[: len(real)], classes[len(real) :]
    real_order, sim_order = np.lexsort((real_classes, *real.T)), np.lexsort((sim_classes, *sim.T))
    real_frame = Frame.upright(image_size)
    real_table, real_near = lay_out(real[real_order], real_classes[real_order], *real_frame)

    candidates = []
    # An image of another shape is either a crop of the same view or a stretched copy of it.
    upright = Frame.upright(sim_image_size or image_size)
    for frame in sorted({upright, upright._replace(aspect=real_frame.aspect)}):
        table, near = lay_out(sim[sim_order], sim_classes[sim_order], *frame)
        terms = terms_at(table, frame.aspect, min(len(real), len(sim)))
        beliefs = _NO_HISTORY if prior is None else _with_history(to_terms(prior, real_frame, frame))
        problem = Problem(real_table, table, terms, real_frame.aspect, *beliefs)
        for partner in search(problem, real_near, near, _draws(seed, len(sim))):
            candidates.append(_refine(problem, partner, frame))

    if not candidates:
        return Pairing(refusal="pairing_no_fit")
    best = max(candidates, key=lambda candidate: candidate.evidence)
    candidates += [_refine(best.problem, other, best.frame) for other in stand_ins(best.problem, best.partner)]
    candidates.sort(key=lambda candidate: -candidate.evidence)
    best = candidates[0]
    pairs = certain_pairs(best.problem, best.partner, best.gains)
    if best.evidence < (LEAST_EVIDENCE if len(pairs) > 1 else LEAST_EVIDENCE_OF_ONE):
        return Pairing(refusal="pairing_no_fit", evidence=best.evidence)
    rivals = [rival for rival in candidates[1:] if rival.evidence > best.evidence - LEAST_LEAD]
    if not len(pairs) or any(contradicts(real_table, best.partner, rival.partner) for rival in rivals):
        return Pairing(refusal="pairing_ambiguous", evidence=best.evidence)
    pairs[:, 0], pairs[:, 1] = real_order[pairs[:, 0]], sim_order[pairs[:, 1]]
    transform = to_pixels(best.warp.mean, real_frame, best.frame)
    return Pairing(pairs[pairs[:, 0].argsort()], "", transform, best.evidence, math.exp(-best.warp.size_bias[0]))


def _checked(xyxy: ArrayLike) -> Floats:
    boxes = np.asarray(xyxy, dtype=np.float64)
    if not boxes.size:
        return np.empty((0, 4))
    if boxes.shape[1:] != (4,) or not np.isfinite(boxes).all() or (boxes[:, 2:] < boxes[:, :2]).any():
        raise FrameError("bad_labels", "Boxes must be rows of finite x0, y0, x1, y1, with x0 <= x1 and y0 <= y1.")
    if len(boxes) > MAX_BOXES:
        raise FrameError("too_many_boxes", f"A frame has {len(boxes)} boxes, and the limit is {MAX_BOXES}.")
    return boxes


@lru_cache(256)
def _draws(seed: int, count: int) -> Ints:
    return np.random.default_rng(seed).permutation(count)[:DRAWS]


def _with_history(recent: Array) -> tuple[Array, Floats, Floats]:
    affines = np.array([recent, _SAME, recent, _VAGUE])
    return affines, np.array([LINED_UP, LINED_UP, CAMERA_ERROR, ANYTHING]), np.log([0.85, 0.02, 0.12, 0.01])


def _refine(problem: Problem, partner: Ints, frame: Frame) -> _Candidate:
    """Refit and reassign until the matching settles, and return the likeliest on the way."""
    noise, best = 1.15, None
    for _ in range(ROUNDS):
        gains, evidence, estimate, warp = reconsider(problem, partner, noise)
        if best is None or evidence > best.evidence - 0.02 * abs(best.evidence):
            best = _Candidate(evidence, partner, gains, warp, problem, frame)
        if evidence < HOPELESS:
            break
        rows, columns = linear_sum_assignment(np.maximum(gains, 0), maximize=True)
        partner, changed = reassign(partner, gains, rows, columns)
        if changed <= len(partner) // 200 and abs(estimate / noise - 1) < 0.25:
            break
        noise = estimate
    assert best is not None
    return best
