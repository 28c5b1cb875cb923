"""Check the offset between two clocks against what the two sides show.

Pairing forgives large shifts, so frames that are a second apart would pair without complaint.
Three things can give it away: the poses, how fast the view moves, and where the boxes lie.
"""

from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ros2_ipd.arrays import Floats, Ints, Size
from ros2_ipd.boxes import Boxes, centres_of
from ros2_ipd.camera.poses import Poses
from ros2_ipd.errors import FrameError
from ros2_ipd.settings.scoring import StreamSettings
from ros2_ipd.sources.capture import Capture
from ros2_ipd.sources.plan import Plan
from ros2_ipd.stamps import SECOND, laps, nearest

LAGS = np.linspace(-10, 10, 401)  # seconds tried on either side of the offset in use
FAR_LAGS = np.arange(2.5, 5.1, 0.5)
LAYOUT_LAGS = np.sort(np.concatenate([np.linspace(-2, 2, 41), FAR_LAGS, -FAR_LAGS]))  # fewer, as each reads labels
SMALLEST_LAG = 0.09  # seconds worth a doubt
DECISIVE = 0.35  # another offset must leave under this share of the misfit
AS_GOOD, AS_GOOD_OF_PRESENT = 1.1, 0.02  # a misfit within this factor of the best, plus this share of the present one
POSE_NOISE, BOX_NOISE = 0.02, 0.005  # misfits that mean nothing: in metres, and in shares of the image
FEWEST_SAMPLES, FEWEST_SHARED, MOST_SAMPLES = 8, 6, 2000  # of a signal
SPEED_BASE = 0.25  # seconds over which a speed is taken
LONGEST_STEP = 0.5  # seconds between two frames whose boxes still show motion
SAME_MOMENT = SECOND // 16
SAMPLED, CONSECUTIVE = 10, 300  # frames
ENOUGH_BOXES = 200
CACHED_FRAMES = 4096


class Signal(NamedTuple):
    seconds: Floats
    values: Floats
    """A row for each time."""


class ClockEvidence(NamedTuple):
    """What one side says about its clock."""

    stamps: Ints
    """Of the labelled frames, in order."""
    centres: Callable[[int], Floats]
    """Each of those frames' box centres, as shares of the image."""
    poses: Poses | None = None


def recorded_clock_doubt(plan: Plan, real_size: Size, sim_size: Size, settings: StreamSettings) -> str:
    """`clock_doubt` for two recordings."""
    real, sim = plan.real, plan.sim
    assert sim
    matched = np.array([frame.stamp for frame in plan.frames])
    if not (real.timed and sim.timed) or len(laps(real.stamps)) > 1:
        return ""
    if settings.align == "index":  # the simulator's clock means nothing, so both sides go by the real one
        real_evidence = _evidence([frame.real for frame in plan.frames], matched, real_size)
        sim_evidence = _evidence([frame.sim for frame in plan.frames], matched, sim_size)
        return clock_doubt(real_evidence, sim_evidence, matched, offset=None)
    if len(laps(sim.stamps)) > 1:
        return ""
    real_evidence = _evidence(real.captures, real.stamps, real_size, real.poses)
    sim_evidence = _evidence(sim.captures, sim.stamps, sim_size, sim.poses)
    return clock_doubt(real_evidence, sim_evidence, matched, plan.frames[0].stamp - plan.frames[0].sim.stamp)


def clock_doubt(real: ClockEvidence, sim: ClockEvidence, matched: Ints, offset: int | None) -> str:
    """A sentence if the sides fit clearly better at another offset.

    `matched` are the scored real stamps. `offset` is real minus simulated, or None for frames matched in order.
    """
    lag, shown_by = None, "poses"
    real_origin, sim_origin = int(matched[0]), int(matched[0]) - (offset or 0)
    if real.poses and sim.poses:
        real_path, sim_path = _path(real.poses, real_origin), _path(sim.poses, sim_origin)
        lag = _lag(_speeds(real_path), _speeds(sim_path), POSE_NOISE)
        if lag is None:
            lag = _lag(real_path, sim_path, POSE_NOISE)
    if lag is None and len(real.stamps) and len(sim.stamps):
        shown_by = "boxes"
        start = int(matched[max(0, len(matched) // 2 - CONSECUTIVE // 2)]) - real_origin
        lag = _lag(_motion(real, real_origin, start), _motion(sim, sim_origin, start), BOX_NOISE)
        if lag is None:
            lag = _lag_of_layout(real, sim, matched, offset or 0)
    if lag is None or abs(lag) < SMALLEST_LAG:
        return ""
    if offset is None:
        return (
            f"The frames are out of step: the boxes fit much better if the simulated ones are moved by {lag:+.2f} s. "
            "Matching in order needs exactly one simulated frame for each real one."
        )
    return (
        f"The clocks disagree: the {shown_by} fit much better if simulated stamps are moved by another {lag:+.2f} s. "
        f"Try --align stamp --time-offset {offset / SECOND + lag:.3f}."
    )


def layout_of(boxes: Boxes, size: Size) -> Floats:
    """One frame's entry in `ClockEvidence.centres`."""
    return centres_of(boxes.xyxy[:ENOUGH_BOXES]) / size


def _evidence(captures: Sequence[Capture], stamps: Ints, size: Size, poses: Poses | None = None) -> ClockEvidence:
    labelled = [place for place in np.argsort(stamps).tolist() if captures[place].has(["truth"])]

    @lru_cache(CACHED_FRAMES)
    def centres(number: int) -> Floats:
        load = captures[labelled[number]].box_loader("truth")
        assert load
        try:
            return layout_of(load(size), size)
        except FrameError:
            return np.empty((0, 2))

    return ClockEvidence(stamps[labelled], centres, poses)


def _best(lags: Floats, misfits: Floats, noise: float) -> float | None:
    """The clearly better lag; 0 if the one in use stands out; None if the misfits say nothing."""
    known = np.isfinite(misfits)
    present = misfits[np.abs(lags).argmin()]
    if not np.isfinite(present):
        return None
    best, typical = misfits[known].min(), np.median(misfits[known])
    if best < DECISIVE * present and present > noise:
        return float(min(lags[known & (misfits <= AS_GOOD * best + AS_GOOD_OF_PRESENT * present)], key=abs))
    return 0.0 if present < DECISIVE * typical and typical > noise else None


def _lag(real: Signal, sim: Signal, noise: float) -> float | None:
    if min(len(real.seconds), len(sim.seconds)) < FEWEST_SAMPLES:
        return None
    times, values = (part[:: 1 + len(real.seconds) // MOST_SAMPLES] for part in real)
    first, last = sim.seconds[0], sim.seconds[-1]
    misfits = np.full(len(LAGS), np.inf)
    needed = max(FEWEST_SHARED, ((times >= first) & (times <= last)).sum() // 2)
    for index, lag in enumerate(LAGS):
        shared = (times >= first + lag) & (times <= last + lag)
        if shared.sum() >= needed:
            twin = np.column_stack([np.interp(times[shared] - lag, sim.seconds, column) for column in sim.values.T])
            misfits[index] = np.linalg.norm(twin - values[shared], axis=1).mean()
    return _best(LAGS, misfits, noise)


def _path(poses: Poses, origin: int) -> Signal:
    """Position, and the tip of a one-metre arm along each of two axes."""
    x, y, z, w = poses.values[:, 3:].T
    x_axis = [1 - 2 * (y * y + z * z), 2 * (x * y + z * w), 2 * (x * z - y * w)]
    z_axis = [2 * (x * z + y * w), 2 * (y * z - x * w), 1 - 2 * (x * x + y * y)]
    return Signal((poses.stamps - origin) / SECOND, np.column_stack([poses.values[:, :3], *x_axis, *z_axis]))


def _speeds(path: Signal) -> Signal:
    """How fast it moves and turns, which does not depend on where either world has its origin."""
    times, values = path
    ahead = np.searchsorted(times, times + SPEED_BASE)
    start, end = np.flatnonzero(ahead < len(times)), ahead[ahead < len(times)]
    step = (values[end] - values[start]) / (times[end] - times[start])[:, None]
    speeds = np.column_stack([np.linalg.norm(step[:, :3], axis=1), np.linalg.norm(step[:, 3:], axis=1)])
    return Signal((times[start] + times[end]) / 2, speeds)


def _apart(a: Floats, b: Floats) -> float:
    """The typical distance from a box to the nearest in another frame."""
    return float(np.median(np.linalg.norm(a[:, None] - b, axis=2).min(axis=1))) if len(a) and len(b) else np.nan


def _motion(side: ClockEvidence, origin: int, start: int) -> Signal:
    """How fast the boxes move, from `start` nanoseconds after the `origin`."""
    frames = np.flatnonzero(side.stamps >= origin + start)[:CONSECUTIVE]
    times = (side.stamps[frames] - origin) / SECOND
    steps = np.array([_apart(side.centres(a), side.centres(b)) for a, b in pairwise(frames)])
    gaps = np.diff(times)
    usable = (gaps > 0) & (gaps <= LONGEST_STEP) & np.isfinite(steps)
    return Signal((times[:-1] + gaps / 2)[usable], (steps[usable] / gaps[usable])[:, None])


def _lag_of_layout(real: ClockEvidence, sim: ClockEvidence, matched: Ints, offset: int) -> float | None:
    sampled = nearest(matched[:: 1 + len(matched) // SAMPLED], real.stamps)
    misfits = np.full(len(LAYOUT_LAGS), np.inf)
    for index, lag in enumerate(LAYOUT_LAGS):
        wanted = real.stamps[sampled] - offset - round(lag * SECOND)
        found = nearest(wanted, sim.stamps)
        near = np.abs(sim.stamps[found] - wanted) <= SAME_MOMENT
        pairs = zip(sampled[near], found[near], strict=True)
        distances = np.array([_apart(real.centres(a), sim.centres(b)) for a, b in pairs])
        if np.isfinite(distances).sum() >= max(2, len(sampled) // 2):
            misfits[index] = np.nanmean(distances)
    return _best(LAYOUT_LAGS, misfits, BOX_NOISE)
