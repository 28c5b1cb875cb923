"""One side of an unpaired run."""

from __future__ import annotations

from collections.abc import Sequence
from copy import copy
from dataclasses import replace

import numpy as np

from ros2_ipd.settings.scoring import Side
from ros2_ipd.stats.evidence import Evidence
from ros2_ipd.table import FRAME_DECIMALS, Look, Rocks, ScoredFrame


class RockSet:
    """Its labelled rocks in frame order, and its frames in blocks that are independent of each other."""

    def __init__(self, frames: Sequence[ScoredFrame], side: Side) -> None:
        own = [frame for frame in frames if frame.side == side]
        scores = np.concatenate([[0.0], *(getattr(frame, side).score for frame in own)])
        evidence = Evidence([_against_a_constant(frame, side, round(float(np.nanmean(scores)), 2)) for frame in own])
        self.frames = len(own)
        self.rocks, self.frame = evidence.pairs.real, evidence.pair_frame
        self.frame_block = np.unique(evidence.block, return_inverse=True)[1]
        self.block = self.frame_block[self.frame]
        self.block_count = int(self.frame_block.max(initial=-1)) + 1
        self.image_sizes = np.reshape([frame.real_size for frame in evidence.frames], (-1, 2))[self.frame]
        self.stream = np.array([frame.stream for frame in evidence.frames], np.int64)[self.frame]
        """By rock, as `frame` and `block` are. The rest are by frame."""
        self.false_detections = evidence.by_frame(~evidence.real.labelled)
        looks = np.reshape([frame.look for frame in evidence.frames], (-1, len(Look._fields)))
        self.looks = Look(*looks.round(FRAME_DECIMALS).T)

    def __len__(self) -> int:
        return len(self.rocks)

    def at_confidence(self, column: int) -> RockSet:
        other = copy(self)
        other.rocks = self.rocks.at_confidence(column)
        return other


def _against_a_constant(frame: ScoredFrame, side: Side, score: float) -> ScoredFrame:
    """Paired with rocks that all have one score. What persists in their differences then persists in its own."""
    rocks: Rocks = getattr(frame, side)
    rocks, size = rocks.paired_at(np.flatnonzero(rocks.labelled)), getattr(frame, f"{side}_size")
    constant = replace(rocks, score=np.full(len(rocks), score))
    return ScoredFrame(frame.stamp, frame.name, rocks, constant, size, size, look=frame.look, stream=frame.stream)
