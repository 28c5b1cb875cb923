"""Lay one side over the other: what each camera could see of the other's rows, and where projected labels belong."""

from dataclasses import replace

import cv2
import numpy as np

from ros2_ipd.arrays import Array, Floats, Size
from ros2_ipd.boxes import areas, carry, centres_of, covered_share, inverse
from ros2_ipd.outlines import warped
from ros2_ipd.pairing.affine import fit_affine
from ros2_ipd.pairing.ransac import pair_boxes
from ros2_ipd.table import UNPAIRED, Rocks
from ros2_ipd.view import View

IN_VIEW = 0.75  # share of a box that must lie in the other image
ON_A_BOX = 0.25  # share of a false detection that a label, or the other side's detection, must cover
STANDARD_ERRORS = 2.5  # by which a projection must be off, for that to be more than the detector's jitter
FEWEST_DETECTIONS = 3


def overlay_rows(real: Rocks, sim: Rocks, transform: Floats, real_size: Size, sim_size: Size) -> tuple[Rocks, Rocks]:
    """Fill in `in_view` and `excused`. `transform` maps simulated pixels to real ones."""
    return _against(real, sim, inverse(transform), sim_size), _against(sim, real, transform, real_size)


def _against(own: Rocks, other: Rocks, transform: Floats, other_size: Size) -> Rocks:
    in_view, excused = np.ones(len(own), bool), np.zeros(len(own), bool)
    lone = np.flatnonzero(own.pair == UNPAIRED)
    if len(lone):
        there = _carry_locally(own.xyxy[lone], transform, own.xyxy[own.paired_rows], other.xyxy[other.paired_rows])
        in_view[lone] = areas(there.clip(0, (*other_size, *other_size))) >= IN_VIEW * areas(there)
        excused[lone] = covered_share(there, other.xyxy) >= ON_A_BOX
        false = lone[~own.labelled[lone]]
        excused[false] |= covered_share(own.xyxy[false], own.xyxy[own.labelled]) >= ON_A_BOX
    return replace(own, in_view=in_view, excused=excused)


def _carry_locally(xyxy: Floats, transform: Floats, own_paired: Floats, other_paired: Floats) -> Floats:
    """An affine map leaves out parallax, which is much the same for the nearest paired rock."""
    carried = carry(xyxy, transform)
    if not len(own_paired):
        return carried
    misses = centres_of(other_paired) - centres_of(carry(own_paired, transform))
    points, anchors = centres_of(xyxy), centres_of(own_paired)
    nearest = ((anchors**2).sum(axis=1) - 2 * points @ anchors.T).argmin(axis=1)
    return np.asarray(carried + np.tile(misses[nearest], 2))


def register_projection(real: View, sim: View) -> tuple[View, bool]:
    """Move boxes that were projected from a pose to where the real rocks are. False if that cannot be told.

    The map is that between the two sides' detections, so that it cannot mend what the detector does to single rocks.
    """
    if min(len(real.detections), len(sim.detections)) < FEWEST_DETECTIONS:
        return real, True
    pairing = pair_boxes(real.detections.xyxy, sim.detections.xyxy, real.size, sim_image_size=sim.size)
    if len(pairing.pairs) < FEWEST_DETECTIONS:
        return real, False
    real_rows, sim_rows = pairing.pairs.T
    found, expected = centres_of(real.detections.xyxy[real_rows]), centres_of(sim.detections.xyxy[sim_rows])
    transform = fit_affine(expected, found)
    moves = expected @ transform[:, :2].T + transform[:, 2] - expected
    if not _is_beyond_jitter(moves, found - expected - moves):
        return real, True
    moved = replace(real.truth, xyxy=carry(real.truth.xyxy, transform).clip(0, (*real.size, *real.size)))
    # OpenCV counts from pixel centres, and boxes from pixel corners.
    matrix = np.column_stack([transform[:, :2], transform[:, 2] + (transform[:, :2].sum(axis=1) - 1) / 2])
    moved = warped(moved, real.size, lambda mask: cv2.warpAffine(mask, matrix, real.size, flags=cv2.INTER_NEAREST))
    kept = areas(moved.xyxy) >= IN_VIEW * areas(real.truth.xyxy)
    return replace(real, truth=moved[kept]), True


def _is_beyond_jitter(moves: Array, residuals: Array) -> bool:
    """An F test of the map's six terms."""
    terms = 6
    jitter = (residuals**2).sum() / max(residuals.size - terms, 1)
    return bool((moves**2).sum() / terms > STANDARD_ERRORS**2 / 2 * jitter)
