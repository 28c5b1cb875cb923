"""Stamps in nanoseconds: naming files by them, and matching two series of them."""

import re

import numpy as np

from ros2_ipd.arrays import Ints

SECOND = 10**9
JUMP = SECOND // 2  # a stamp further back than this starts the clock anew; a nearer one is out of order
_IN_NAME = re.compile(r"(?<!\d)(?:(\d{10})[_.-]?|(\d{1,9})\.)(\d{9})(?!\d)")
_FEWER_DECIMALS = re.compile(r"(?<![\d.])(\d{10})(?:\.(\d{1,8})|[_-](\d{6})(?=_[a-z]+\.rf\.))(?!\d)")  # as TUM's


def stamp_name(stamp: int) -> str:
    """A file stem that sorts in time and survives labelling tools."""
    return f"{stamp // SECOND:010}_{stamp % SECOND:09}"


def stamp_in(name: str) -> int | None:
    """The stamp in a file stem, whatever a labelling tool has put around it."""
    found = _IN_NAME.search(name)
    stamp = int(found[1] or found[2]) * SECOND + int(found[3]) if found else None
    if not found and (found := _FEWER_DECIMALS.search(name)):
        stamp = int(found[1]) * SECOND + int((found[2] or found[3]).ljust(9, "0"))
    return stamp if stamp is not None and stamp < 2**62 else None


def frame_key(name: str) -> str | int:
    """What the names of one frame have in common, wherever they were written."""
    stamp = stamp_in(name)
    return name if stamp is None else stamp


def nanoseconds(seconds: float) -> int:
    return round(seconds * SECOND)


def nearest(stamps: Ints, others: Ints) -> Ints:
    """For each stamp, the index of the nearest of `others`, which is not empty. The earliest wins a tie."""
    values, first = np.unique(others, return_index=True)
    after = np.searchsorted(values, stamps).clip(0, len(values) - 1)
    before = np.maximum(after - 1, 0)
    chosen: Ints = first[np.where(stamps - values[before] <= np.abs(values[after] - stamps), before, after)]
    return chosen


def match(stamps: Ints, others: Ints, tolerance: int) -> Ints:
    """For each stamp, the index of its partner, or -1. Partners are each other's nearest, and near enough."""
    if not len(stamps) or not len(others):
        return np.full(len(stamps), -1)
    partner = nearest(stamps, others)
    mutual = nearest(others, stamps)[partner] == np.arange(len(stamps))
    return np.where(mutual & (np.abs(others[partner] - stamps) <= tolerance), partner, -1)


def laps(stamps: Ints) -> list[Ints]:
    """The indices of each stretch between jumps back, as a loop or a simulator's reset makes."""
    return np.split(np.arange(len(stamps)), np.flatnonzero(np.diff(stamps) < -JUMP) + 1)


def match_laps(stamps: Ints, others: Ints, tolerance: int) -> Ints:
    """As `match`, but lap with lap where both clocks jump back equally often."""
    ours, theirs = laps(stamps), laps(others)
    if len(ours) != len(theirs):
        # A stamp that stands in two laps could be either, and so matches nothing.
        partner = match(stamps, others, tolerance)
        for series, own in ((stamps, ours), (others, theirs)):
            spans = [(series[lap].min() - tolerance, series[lap].max() + tolerance) for lap in own if len(lap)]
            partner[np.sum([(low <= stamps) & (stamps <= high) for low, high in spans], axis=0) > 1] = -1
        return partner
    partner = np.full(len(stamps), -1)
    for lap, other in zip(ours, theirs, strict=True):
        found = match(stamps[lap], others[other], tolerance)
        partner[lap[found >= 0]] = other[found[found >= 0]]
    return partner
