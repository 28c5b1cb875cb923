"""A run's table as the checks read it: in frame order, joined, and in blocks that are independent of each other."""

from collections.abc import Sequence
from copy import copy
from functools import cached_property

import numpy as np

from ros2_ipd.arrays import Array, Floats, Ints
from ros2_ipd.stamps import SECOND, stamp_in
from ros2_ipd.stats.blocks import MAX_BLOCKS, block_table
from ros2_ipd.stats.correlation import FEWEST_BLOCKS, views_a_block
from ros2_ipd.stats.persistence import views_in_sight
from ros2_ipd.stats.views import number_views
from ros2_ipd.table import UNPAIRED, Pairs, Rocks, ScoredFrame

LONGEST_UNFOLLOWED = 6  # views in a block, where the rocks change too fast to be followed


class Evidence:
    """Frames are numbered in order of stream and stamp. `origin` is the stamp from which times are told.

    Values are rounded as the files hold them, so that a saved run is judged as it was when it was made.
    """

    def __init__(self, frames: Sequence[ScoredFrame], origin: int | None = None) -> None:
        self.frames = sorted(frames, key=lambda frame: (frame.stream, frame.stamp))
        self._origin = origin
        self.real, self.real_frame = stacked([frame.real for frame in self.frames])
        self.sim, self.sim_frame = stacked([frame.sim for frame in self.frames])
        real_rows, sim_rows = paired_rows(self.real, self.real_frame), paired_rows(self.sim, self.sim_frame)
        self.pairs, self.pair_frame = Pairs(self.real[real_rows], self.sim[sim_rows]), self.real_frame[real_rows]
        self.view = number_views(self.frames)
        self.block, self.views_a_block = self._number_blocks()
        """`view` and `block` are by frame. A block is a view, or as many as the same rocks stay in sight for."""
        self.pair_block = self.block[self.pair_frame]
        self.blocks = len(np.unique(self.pair_block))

    @property
    def can_resample(self) -> bool:
        return self.blocks >= FEWEST_BLOCKS

    @cached_property
    def is_whole(self) -> bool:
        """False for release 0.1.0's frames, which have the paired rocks' boxes and scores alone."""
        return all(frame.sim_size != (0, 0) or frame.is_lost for frame in self.frames)

    @cached_property
    def weight(self) -> Floats:
        """By frame: the weights under which each view counts once."""
        return np.asarray(1 / np.bincount(self.view)[self.view])

    @cached_property
    def pairs_by_frame(self) -> Ints:
        return np.bincount(self.pair_frame, minlength=len(self.frames))

    @cached_property
    def is_registered(self) -> Array:
        """By frame: whether there is a map between its two sides."""
        return np.array([frame.transform is not None for frame in self.frames], bool)

    @cached_property
    def streams(self) -> list[Array]:
        """For each, whether each frame is one of its own."""
        numbers = np.array([frame.stream for frame in self.frames])
        return [numbers == number for number in np.unique(numbers)]

    def table(self, sim_scores: Floats | None = None, chosen: Array | slice = slice(None)) -> Floats:
        """A row for each block, of the `chosen` pairs. `sim_scores` may hold several draws, one to a row."""
        sim_scores = self.pairs.sim.score if sim_scores is None else sim_scores
        return block_table(self.pair_block[chosen], self.pairs.real.score[chosen], sim_scores[..., chosen])

    def at_confidence(self, column: int) -> "Evidence":
        """The same pairs in the same blocks, with their scores at one of the `CONFIDENCES`."""
        other = copy(self)
        other.pairs = Pairs(*(side.at_confidence(column) for side in self.pairs))
        return other

    def by_frame(self, rows: Array, side: str = "real") -> Ints:
        """How many of the chosen `rows` of a side each frame has."""
        numbers = self.real_frame if side == "real" else self.sim_frame
        return np.bincount(numbers[rows], minlength=len(self.frames))

    def span(self, first: int, last: int) -> str:
        """Where two frames lie, for a sentence."""
        start, end = self.frames[first], self.frames[last]
        words = f"from {self._place(start)} to {self._place(end)}" if first != last else f"at {self._place(start)}"
        if self.frames[0].stream == self.frames[-1].stream:
            return words
        streams = f"stream {start.stream}" if start.stream == end.stream else f"streams {start.stream} to {end.stream}"
        return f"{words} of {streams}"

    def _place(self, frame: ScoredFrame) -> str:
        if stamp_in(frame.name) is None:
            return f"frame {frame.name}"
        first = next(other.stamp for other in self.frames if other.stream == frame.stream)
        seconds = (frame.stamp - (first if self._origin is None else self._origin)) / SECOND
        return f"{round(seconds, 1):g} s"

    def _number_blocks(self) -> tuple[Ints, int]:
        paired_views, first_pairs = np.unique(self.view[self.pair_frame], return_index=True)
        if not len(paired_views):
            return np.zeros(len(self.frames), np.int64), 1
        # A view with no pairs goes with the one before it.
        rank = np.maximum(np.searchsorted(paired_views, self.view, side="right") - 1, 0)
        at_first = -(-len(paired_views) // MAX_BLOCKS)
        table = block_table((rank // at_first)[self.pair_frame], self.pairs.real.score, self.pairs.sim.score)
        in_sight = views_in_sight([self.frames[number] for number in self.pair_frame[first_pairs]])
        by_scores = at_first * views_a_block(table)
        if in_sight is None:  # so scores that persist are a change of terrain or of the simulator
            by_scores = min(by_scores, max(at_first, LONGEST_UNFOLLOWED))
        length = max(by_scores, in_sight or 1)
        return rank // length, length


def stacked(tables: Sequence[Rocks]) -> tuple[Rocks, Ints]:
    """All rows, and each one's frame."""
    return Rocks.concatenate(tables).rounded(), np.repeat(np.arange(len(tables)), [len(table) for table in tables])


def paired_rows(rocks: Rocks, frame: Ints) -> Ints:
    rows = np.flatnonzero(rocks.pair != UNPAIRED)
    return rows[np.lexsort((rocks.pair[rows], frame[rows]))]
