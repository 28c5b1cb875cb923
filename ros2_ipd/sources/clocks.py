"""Check the offset between two clocks against what the two sides show.

Pairing forgives large shifts, so frames that are a second apart would pair without complaint.
Three things can give it away: the poses, how fast the view moves, and where the boxes lie.
"""

from collections.abc import Callable
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ros2_ipd.arrays import Floats, Ints
from ros2_ipd.boxes import Boxes, centres_of
from ros2_ipd.camera.poses import Poses
from ros2_ipd.errors import FrameError
from ros2_ipd.sources.plan import Plan
from ros2_ipd.sources.recording import Recording
from ros2_ipd.stamps import SECOND, laps, nearest

REACH = 10.0  # seconds searched on either side of the offset in use
LAGS = np.linspace(-REACH, REACH, 401)
DECISIVE = 0.35  # another offset must leave under this share of the misfit
SAMPLED, CONSECUTIVE = 10, 300  # frames
ENOUGH_BOXES = 200
Series = tuple[Floats, Floats]
"""Seconds, and a row of values for each."""


class Witness(NamedTuple):
    """What one side says about its clock."""

    stamps: Ints
    """Of the labelled frames, in order."""
    centres: Callable[[int], Floats]
    """Each of those frames' box centres, as shares of the image."""
    poses: Poses | None = None


def recorded_clock_doubt(plan: Plan, sizes: tuple[tuple[int, int], tuple[int, int]]) -> str:
    """`clock_doubt` for two recordings, whose images are of `sizes`."""
    real, sim = plan.real, plan.sim
    if not (real.timed and sim.timed) or len(laps(real.stamps)) + len(laps(sim.stamps)) > 2:
        return ""
    matched = real.stamps[plan.rows[:, 0]]
    offset = int(matched[0] - sim.stamps[plan.rows[0, 1]])
    return clock_doubt(_witness(real, sizes[0]), _witness(sim, sizes[1]), matched, offset)


def clock_doubt(real: Witness, sim: Witness, matched: Ints, offset: int) -> str:
    """A sentence if the sides fit clearly better at another offset. `matched` are the scored real stamps."""
    origins = int(matched[0]), int(matched[0]) - offset
    lag, witness = None, "poses"
    if real.poses and sim.poses:
        paths = _path(real.poses, origins[0]), _path(sim.poses, origins[1])
        lag = _lag(_speeds(paths[0]), _speeds(paths[1]), least=0.02)
        lag = _lag(*paths, least=0.02) if lag is None else lag
    if lag is None and len(real.stamps) and len(sim.stamps):
        start, witness = int(matched[max(0, len(matched) // 2 - CONSECUTIVE // 2)]), "boxes"
        lag = _lag(_motion(real, origins[0], start), _motion(sim, origins[1], start - offset), least=0.005)
        lag = _lag_of_layout(real, sim, matched, offset) if lag is None else lag
    if not lag or abs(lag) < 0.09:
        return ""
    return (
        f"The clocks disagree: the {witness} fit much better if simulated stamps are moved by another {lag:+.2f} s. "
        f"Try --align stamp --time-offset {offset / SECOND + lag:.3f}."
    )


def telling_centres(boxes: Boxes, size: tuple[int, int]) -> Floats:
    """One frame's entry in a `Witness`."""
    return centres_of(boxes.xyxy[:ENOUGH_BOXES]) / size


def _best(lags: Floats, misfits: Floats, least: float) -> float | None:
    """The clearly better lag; 0 if the one in use stands out; None if the misfits say nothing."""
    known = np.isfinite(misfits)
    now = misfits[np.abs(lags).argmin()]
    if not np.isfinite(now):
        return None
    best = misfits[known].min()
    if best < DECISIVE * now and now > least:
        return float(min(lags[known & (misfits <= 1.1 * best + 0.02 * now)], key=abs))
    return 0.0 if now < DECISIVE * np.median(misfits[known]) and np.median(misfits[known]) > least else None


def _lag(real: Series, sim: Series, least: float) -> float | None:
    if min(len(real[0]), len(sim[0])) < 8:
        return None
    times, values = (part[:: 1 + len(real[0]) // 2000] for part in real)
    misfits = np.full(len(LAGS), np.inf)
    needed = max(6, ((times >= sim[0][0]) & (times <= sim[0][-1])).sum() // 2)
    for index, lag in enumerate(LAGS):
        shared = (times >= sim[0][0] + lag) & (times <= sim[0][-1] + lag)
        if shared.sum() >= needed:
            twin = np.column_stack([np.interp(times[shared] - lag, sim[0], column) for column in sim[1].T])
            misfits[index] = np.linalg.norm(twin - values[shared], axis=1).mean()
    return _best(LAGS, misfits, least)


def _path(poses: Poses, origin: int) -> Series:
    """Position, and the tip of a one-metre arm along each of two axes."""
    x, y, z, w = poses.values[:, 3:].T
    arms = [1 - 2 * (y * y + z * z), 2 * (x * y + z * w), 2 * (x * z - y * w)]
    arms += [2 * (x * z + y * w), 2 * (y * z - x * w), 1 - 2 * (x * x + y * y)]
    return (poses.stamps - origin) / SECOND, np.column_stack([poses.values[:, :3], *arms])


def _speeds(path: Series) -> Series:
    """How fast it moves and turns, which does not depend on where either world has its origin."""
    times, values = path
    ahead = np.searchsorted(times, times + 0.25)
    start, end = np.flatnonzero(ahead < len(times)), ahead[ahead < len(times)]
    step = (values[end] - values[start]) / (times[end] - times[start])[:, None]
    speeds = np.column_stack([np.linalg.norm(step[:, :3], axis=1), np.linalg.norm(step[:, 3:], axis=1)])
    return (times[start] + times[end]) / 2, speeds


def _witness(recording: Recording, size: tuple[int, int]) -> Witness:
    truth = recording.truth
    frames = np.flatnonzero(truth.index >= 0 if truth else [])
    frames = frames[np.argsort(recording.stamps[frames])]

    @lru_cache(4096)
    def centres(place: int) -> Floats:
        load = truth and truth.of(frames[place])
        try:
            return telling_centres(load(size) if load else Boxes.of(), size)
        except FrameError:
            return np.empty((0, 2))

    return Witness(recording.stamps[frames], centres, recording.poses)


def _apart(a: Floats, b: Floats) -> float:
    """The typical distance from a box to the nearest in another frame."""
    return float(np.median(np.linalg.norm(a[:, None] - b, axis=2).min(axis=1))) if len(a) and len(b) else np.nan


def _motion(side: Witness, origin: int, start: int) -> Series:
    frames = np.flatnonzero(side.stamps >= start)[:CONSECUTIVE]
    times = (side.stamps[frames] - origin) / SECOND
    steps = np.array([_apart(side.centres(a), side.centres(b)) for a, b in pairwise(frames)])
    gaps = np.diff(times)
    usable = (gaps > 0) & (gaps <= 0.5) & np.isfinite(steps)
    return (times[:-1] + gaps / 2)[usable], (steps[usable] / gaps[usable])[:, None]


def _lag_of_layout(real: Witness, sim: Witness, matched: Ints, offset: int) -> float | None:
    sampled = nearest(matched[:: 1 + len(matched) // SAMPLED], real.stamps)
    lags = np.sort(np.concatenate([np.linspace(-2, 2, 41), np.arange(2.5, 5.1, 0.5), -np.arange(2.5, 5.1, 0.5)]))
    misfits = np.full(len(lags), np.inf)
    for index, lag in enumerate(lags):
        wanted = real.stamps[sampled] - offset - round(lag * SECOND)
        found = nearest(wanted, sim.stamps)
        near = np.abs(sim.stamps[found] - wanted) <= SECOND // 16
        pairs = zip(sampled[near], found[near], strict=True)
        distances = np.array([_apart(real.centres(a), sim.centres(b)) for a, b in pairs])
        if np.isfinite(distances).sum() >= max(2, len(sampled) // 2):
            misfits[index] = np.nanmean(distances)
    return _best(lags, misfits, least=0.005)
