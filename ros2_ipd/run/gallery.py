"""The few frames of a run whose pictures are kept: those that differ most, and a fair sample."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ros2_ipd.stamps import SECOND, frame_key
from ros2_ipd.table import UNPAIRED, ScoredFrame

KEPT = 16  # frames of each kind
REFUSED = 0.5  # how much a frame differs if its rocks could not be paired
PRIOR_ROCKS = 2  # that agree, so that a frame with one odd rock is not the worst


@dataclass(frozen=True)
class Snapshot:
    """One frame's pictures. `side` is that of a frame which is alone."""

    stream: int
    stamp: int
    name: str
    side: str
    difference: float
    jpegs: tuple[bytes, bytes] = (b"", b"")
    """The real one and the simulated one."""

    @property
    def key(self) -> str:
        return _key(self.stream, self.stamp, self.side)

    @cached_property
    def lot(self) -> bytes:
        """Its place in a draw that is the same in every run of these frames."""
        return hashlib.sha256(ascii((self.stream, frame_key(self.name), self.side)).encode()).digest()


class Gallery:
    """Bounded, mergeable, and the same in whatever order frames come."""

    def __init__(self, snapshots: Iterable[Snapshot] = (), kept: int = KEPT) -> None:
        self._kept = kept
        self.snapshots = self._chosen(snapshots)
        self.frames: dict[str, ScoredFrame] = {}
        """Their rows, where those are at hand."""

    def offer(self, frame: ScoredFrame, encode: bool = True) -> bool:
        """Whether it is kept, for now. Only then are its pictures encoded."""
        if not frame.pictures or frame.is_lost or (key := key_of(frame)) in self.snapshots:
            return False
        snapshot = Snapshot(frame.stream, frame.stamp, frame.name, _side(frame), how_different(frame))
        self.snapshots = self._chosen([*self.snapshots.values(), snapshot])
        if key in self.snapshots and encode:
            self.snapshots[key] = replace(snapshot, jpegs=frame.pictures())
            self.remember([frame.without_pictures()])
        return key in self.snapshots

    def merge(self, other: "Gallery") -> None:
        self.snapshots = self._chosen([*self.snapshots.values(), *other.snapshots.values()])
        self.remember(other.frames.values())

    def remember(self, frames: Iterable[ScoredFrame]) -> None:
        known = {key_of(frame): frame for frame in frames} | self.frames
        self.frames = {key: known[key] for key in self.snapshots if key in known}

    def _chosen(self, snapshots: Iterable[Snapshot]) -> dict[str, Snapshot]:
        """Video shows one scene many times over, so each second puts up one of the worst."""
        snapshots = list(snapshots)
        worst: dict[tuple[int, int, str], Snapshot] = {}
        for each in sorted(snapshots, key=lambda each: (-each.difference, each.stream, each.stamp, each.side)):
            worst.setdefault((each.stream, each.stamp // SECOND, each.side), each)
        chosen = {each.key: each for each in list(worst.values())[: self._kept]}
        others = sorted((each for each in snapshots if each.key not in chosen), key=lambda each: each.lot)
        return chosen | {each.key: each for each in others[: 2 * self._kept - len(chosen)]}


def key_of(frame: ScoredFrame) -> str:
    """Names a frame within its run, in a way that suits a file and a link."""
    return _key(frame.stream, frame.stamp, _side(frame))


def how_different(frame: ScoredFrame) -> float:
    """From 0 to 1: the mean difference of its rocks' scores, where what only one side shows counts as 1.

    A frame that is alone is held against a perfect score.
    """
    if frame.refusal:
        return REFUSED
    if frame.detected:
        return 1 - frame.agreed / frame.detected
    sides = frame.real, frame.sim
    if frame.alone:
        differences = np.concatenate([1 - rocks.score[rocks.labelled] for rocks in sides])
    else:
        lone = sum(int(((rocks.pair == UNPAIRED) & rocks.in_view & ~rocks.excused).sum()) for rocks in sides)
        real, sim = (rocks.score[rocks.paired_rows] for rocks in sides)
        differences = np.append(np.abs(sim - real), np.ones(lone))
    return round(float(np.nansum(differences)) / (len(differences) + PRIOR_ROCKS), 4)


def _side(frame: ScoredFrame) -> str:
    return frame.side if frame.alone else "both"


def _key(stream: int, stamp: int, side: str) -> str:
    return f"{stream}_{stamp}_{side}"
