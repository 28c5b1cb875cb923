"""The real rocks that several runs have all paired."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ros2_ipd.arrays import Ints
from ros2_ipd.stamps import frame_key
from ros2_ipd.stats.sample import AT_THE_END, FrameSample
from ros2_ipd.table import Rocks, ScoredFrame

SAME_BOX = 0.011  # pixels: the rounding of the tables
FrameKey = tuple[int, str | int, int]
"""A stream, a frame, and which time it comes, in a loop."""
KeyedFrames = dict[FrameKey, ScoredFrame]


def by_key(frames: Sequence[ScoredFrame]) -> KeyedFrames:
    seen: Counter[tuple[int, str | int]] = Counter()
    keyed = {}
    for frame in frames:
        if not frame.is_lost:
            key = frame.stream, frame_key(frame.name)
            keyed[(*key, seen[key])] = frame
            seen[key] += 1
    return keyed


def have_same_real_rocks(ours: KeyedFrames, theirs: KeyedFrames, with_scores: bool) -> bool:
    """In the frames that both have. Of release 0.1.0's, only the paired rocks are known."""
    for key in ours.keys() & theirs.keys():
        fewer, more = sorted((frame.real[frame.real.labelled] for frame in (ours[key], theirs[key])), key=len)
        rows = _find(fewer, more)
        is_whole = ours[key].alone or (0, 0) not in (ours[key].sim_size, theirs[key].sim_size)
        if is_whole and (len(fewer) != len(more) or (rows < 0).any()):
            return False
        if with_scores and not np.allclose(fewer.score[rows >= 0], more.score[rows[rows >= 0]], rtol=0, atol=SAME_BOX):
            return False
    return True


def keep_shared(runs: Sequence[KeyedFrames]) -> list[list[ScoredFrame]]:
    """Each run's frames, in which only the rocks that all have paired are pairs, numbered and stamped alike."""
    keys: FrameSample[FrameKey] = FrameSample(AT_THE_END)
    for key, frame in runs[0].items():
        if all(key in run for run in runs):
            keys.add(key, frame.rows)
    shared: list[list[ScoredFrame]] = [[] for _ in runs]
    for key in keys.items:
        first = runs[0][key]
        pairs = np.array([_find(first.pairs.real, run[key].pairs.real) for run in runs])
        for frames, run, own in zip(shared, runs, pairs[:, (pairs >= 0).all(axis=0)], strict=True):
            real, sim = (rocks.paired_at(rocks.paired_rows[own]) for rocks in (run[key].real, run[key].sim))
            frames.append(replace(run[key], stamp=first.stamp, real=real, sim=sim))
    return shared


def _find(rocks: Rocks, among: Rocks) -> Ints:
    """For each of `rocks`, the row that has its box, or -1."""
    if len(rocks) == len(among) and np.allclose(rocks.xyxy, among.xyxy, rtol=0, atol=SAME_BOX):
        return np.arange(len(rocks))
    found, free = np.full(len(rocks), -1), np.ones(len(among), bool)
    for row, box in enumerate(rocks.xyxy):
        if len(same := np.flatnonzero(free & (np.abs(among.xyxy - box).max(axis=1, initial=0) <= SAME_BOX))):
            found[row], free[same[0]] = same[0], False
    return found
