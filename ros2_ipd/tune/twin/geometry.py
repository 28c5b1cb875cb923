"""The camera, from the paired boxes: its mount or each frame's pose, its focal length, and radial distortion."""

from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

import numpy as np
from scipy.optimize import least_squares
from scipy.special import chdtri

from ros2_ipd.arrays import Array, Floats
from ros2_ipd.camera.correction import offset_matrix, with_error
from ros2_ipd.errors import IpdError
from ros2_ipd.render.resampling import Resampling
from ros2_ipd.settings.twin import CameraError, Fit
from ros2_ipd.simulators.twin import Twin
from ros2_ipd.tune.twin.landmarks import Landmarks, Surveyor
from ros2_ipd.tune.twin.photos import Photo

POSITION, ANGLES, FOCAL, RADIAL, EACH_POSE = "position", "angles", "focal length", "radial distortion", "each pose"
PLACES = {
    POSITION: slice(0, 3),
    ANGLES: slice(3, 6),
    FOCAL: slice(6, 7),
    RADIAL: slice(7, 8),
    EACH_POSE: slice(8, None),
}
"""Among the unknowns. The focal length's is the logarithm of its factor, and each frame has six at the end."""
SHARED, POSE = 8, 6
PLAUSIBLE = np.array([1.0, 1.0, 1.0, 20.0, 20.0, 20.0, 0.3, 0.3])  # a prior's sigmas; metres and degrees first
OWN_SHARE = 0.3  # of those, for one frame's own offset; so what all frames have in common goes to the mount
POSES = ((), (ANGLES,), (POSITION,), (POSITION, ANGLES), (POSITION, ANGLES, EACH_POSE))
LENSES = ((), (FOCAL,), (RADIAL,), (FOCAL, RADIAL))

BY_CHANCE = 0.002  # how often something that is right would be changed
OUTLYING = 2.5  # times the noise; a pair that is further apart counts for less
LEAST_NOISE = 0.15  # of the expected errors: two renderers' boxes differ by so much
PRIOR_PAIRS = 2  # the weight of the expected errors in the noise, against that of what the fit leaves
FEWEST_ROCKS, MOST_ROUNDS = 3, 5
SETTLED = 0.0005  # of the picture's width: how far the last round moved a typical rock
SLACK = 5.0  # by so much may a plainer model's misfit be under the richest one's, which is solved less exactly
GOOD_ENOUGH = 1e-5  # of the misfit, as a step's gain
LOST = 100.0  # errors, for a rock behind the camera


class _Solution(NamedTuple):
    groups: tuple[str, ...]
    unknowns: Floats
    misfits: Floats
    """Across and down for each rock, in its expected errors."""


def fit_camera(twin: Twin, fit: Fit, photos: Sequence[Photo]) -> tuple[Fit, list[str]]:
    """Also says what is left as it was given. Each round renders at the last one's cameras, and pairs anew."""
    surveyor, unknowns = Surveyor(twin), np.zeros(SHARED + POSE * len(photos))
    for number in range(MOST_ROUNDS):
        frames = [surveyor.landmarks(fit, photo) for photo in photos]
        if (rocks := sum(len(frame.points) for frame in frames)) < FEWEST_ROCKS:
            raise IpdError(
                f"Only {rocks} whole rocks of the scene pair with the labels, and it takes {FEWEST_ROCKS}. Check that "
                "this is the scene of these photographs, and --mount and --camera-axes."
            )
        best = _simplest_that_fits(frames, unknowns, LENSES if number else LENSES[:1])
        moves = _pixels(frames, best.unknowns) - _pixels(frames, unknowns)
        fit, unknowns = _with_unknowns(fit, best.unknowns), best.unknowns
        if number and np.nanmedian(np.abs(moves)) < SETTLED * photos[0].real.size[0]:
            break
    kept = [group for group in (POSITION, ANGLES, FOCAL, RADIAL) if group not in best.groups]
    return fit, [f"the camera's {group}" for group in kept]


def _simplest_that_fits(frames: Sequence[Landmarks], start: Floats, lenses: Sequence[tuple[str, ...]]) -> _Solution:
    """Each group of unknowns must explain more than chance would."""
    poses = POSES if len(frames) > 1 else POSES[:-1]
    richest = _solve(frames, poses[-1] + lenses[-1], start, noise=1.0)
    spare = max(richest.misfits.size - _free(richest.groups, len(start)).sum(), 0)
    left = np.median(np.abs(richest.misfits)) / 0.6745 * np.sqrt(richest.misfits.size / max(spare, 1))
    noise = max(np.sqrt((PRIOR_PAIRS + spare * left**2) / (PRIOR_PAIRS + spare)), LEAST_NOISE)

    def price(groups: Sequence[str]) -> float:
        return float(sum(chdtri(len(start[PLACES[group]]), BY_CHANCE) for group in groups))

    def misfit(solution: _Solution) -> float:
        return float(OUTLYING**2 * np.log1p((solution.misfits / (OUTLYING * noise)) ** 2).sum())

    costs: list[tuple[float, _Solution]] = []
    for pose, lens in product(poses, lenses):
        if all(cost > price(pose + lens) + misfit(richest) - SLACK for cost, _ in costs):  # or it could not win
            solution = _solve(frames, pose + lens, richest.unknowns, noise)
            if _can_be_rendered(frames, solution):
                costs.append((misfit(solution) + price(solution.groups), solution))
    return min(costs, key=lambda each: each[0])[1]


def _solve(frames: Sequence[Landmarks], groups: tuple[str, ...], start: Floats, noise: float) -> _Solution:
    free = _free(groups, len(start))
    sigmas = np.concatenate([PLAUSIBLE, np.tile(OWN_SHARE * PLAUSIBLE[:POSE], len(frames))])[free]
    centres, errors = (np.concatenate([getattr(frame, name) for frame in frames]) for name in ("centres", "errors"))

    def unknowns_at(steps: Floats) -> Floats:
        unknowns = np.zeros(len(start))
        unknowns[free] = steps * sigmas
        return unknowns

    def misfits(steps: Floats) -> Floats:
        return np.ravel(np.nan_to_num((_pixels(frames, unknowns_at(steps)) - centres) / errors[:, None], nan=LOST))

    def with_prior(steps: Floats) -> Floats:
        return np.append(misfits(steps) / noise, steps)

    steps = start[free] / sigmas
    if free.any():
        # Near the answer a few wrong pairs must not count, and far from it no pair may be taken for one.
        for loss in ("soft_l1", "cauchy"):
            steps = least_squares(with_prior, steps, loss=loss, f_scale=OUTLYING, ftol=GOOD_ENOUGH).x
    return _Solution(groups, unknowns_at(steps), misfits(steps))


def _free(groups: Sequence[str], count: int) -> Array:
    free = np.zeros(count, bool)
    for group in groups:
        free[PLACES[group]] = True
    return free


def _pixels(frames: Sequence[Landmarks], unknowns: Floats) -> Floats:
    """Where the rocks would be seen."""
    offsets = unknowns[SHARED:].reshape(-1, POSE)
    owners = np.repeat(np.arange(len(frames)), [len(frame.points) for frame in frames])
    poses = np.array([frame.camera.pose for frame in frames]) @ offset_matrix(unknowns[:POSE]) @ offset_matrix(offsets)
    points = np.concatenate([frame.points for frame in frames])
    x, y, z = np.einsum("nij,ni->jn", poses[owners, :3, :3], points - poses[owners, :3, 3])
    z, pixels = np.where(z > 0, z, np.nan), np.empty((len(points), 2))
    optics = [(*frame.camera.intrinsics.tolist(), frame.camera.lens) for frame in frames]
    for first in {optics.index(each) for each in optics}:
        rows = np.array([each == optics[first] for each in optics])[owners]
        camera = with_error(frames[first].camera, _lens_error(unknowns))
        pixels[rows] = np.column_stack(camera.pixels(x[rows] / z[rows], y[rows] / z[rows]))
    return pixels


def _lens_error(unknowns: Floats) -> CameraError:
    return CameraError.model_construct(focal_scale=float(np.exp(unknowns[6])), k1=float(unknowns[7]))


def _can_be_rendered(frames: Sequence[Landmarks], solution: _Solution) -> bool:
    """Rocks in the middle of the picture may suggest a distortion that folds back before its corners."""
    camera = with_error(frames[0].camera, _lens_error(solution.unknowns))
    try:
        return not (RADIAL in solution.groups and Resampling(camera.scaled(64 / camera.width)).blind_share)
    except IpdError:
        return False


def _with_unknowns(fit: Fit, unknowns: Floats) -> Fit:
    def offset(six: Floats) -> dict[str, tuple[float, ...]]:
        return {"position": tuple(six[:3].round(4).tolist()), "rpy_degrees": tuple(six[3:].round(3).tolist())}

    lens = {name: round(getattr(_lens_error(unknowns), name), 4) for name in ("focal_scale", "k1")}
    offsets = unknowns[SHARED:].reshape(-1, POSE)
    frames = [frame.model_copy(update=offset(own)) for frame, own in zip(fit.fitted_to, offsets, strict=True)]
    camera = CameraError.model_validate(offset(unknowns[:POSE]) | lens)
    return fit.model_copy(update={"camera": camera, "fitted_to": frames})
