"""Coarse score histograms for runs of frames, in bounded memory."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass, field

import numpy as np

from ros2_ipd.arrays import Floats, Ints

BINS = 256
MAX_BLOCKS = 512
UNIT = 2**30  # sums are whole multiples of 1 / UNIT, so that they merge exactly in any order
REAL, SIM = slice(0, BINS), slice(BINS, 2 * BINS)
ABSOLUTE, SIGNED, FRAMES = 2 * BINS, 2 * BINS + 1, 2 * BINS + 2
"""The columns of a block's row: two histograms, the sums of |sim - real| and sim - real, and a count."""
STAMP_BITS = 64  # a key is the stream's number, and then these bits
STAMP_OFFSET = 2 ** (STAMP_BITS - 1)  # keeps a negative stamp inside its stream
DIGEST_BYTES = 8  # ample to tell MAX_BLOCKS rows apart


def group_rows(group: Ints, real: Floats, sim: Floats) -> Ints:
    """One frame's pairs as a row for each `group`. Groups are numbered from 0."""
    count, difference = int(group.max()) + 1, np.rint((sim - real) * UNIT)
    bins = np.array([np.rint(real * (BINS - 1)), np.rint(sim * (BINS - 1)) + BINS], np.intp)
    rows = np.bincount((bins + group * (FRAMES + 1)).ravel(), minlength=count * (FRAMES + 1)).reshape(count, -1)
    rows[:, ABSOLUTE], rows[:, SIGNED] = np.bincount(group, np.abs(difference)), np.bincount(group, difference)
    rows[:, FRAMES] = 1
    return rows


def block_table(block: Ints, real: Floats, sim: Floats) -> Floats:
    """The rows of pairs that are already in blocks. `sim` may hold several draws of each score, one to a row."""
    block, sim = np.unique(block, return_inverse=True)[1], np.atleast_2d(sim)
    count = int(block.max(initial=-1)) + 1

    def histograms(scores: Floats) -> Floats:
        cells = block * BINS + np.rint(scores * (BINS - 1)).astype(np.intp)
        return np.bincount(cells.ravel(), minlength=count * BINS).reshape(count, BINS) / len(scores)

    sums = [np.bincount(block, UNIT * each.mean(axis=0), count) for each in (np.abs(sim - real), sim - real)]
    return np.column_stack([histograms(real[None]), histograms(sim), *sums])


@dataclass(eq=False)
class Blocks:
    """Rows keyed by stream and stamp. Past `MAX_BLOCKS`, neighbours merge by dropping a bit of the key.

    The outcome depends on the frames alone, not on their order. A bag played in a loop lands in the
    same blocks again, and so adds no independent evidence.
    """

    level: int = 0
    rows: dict[int, Ints] = field(default_factory=dict)
    views: dict[str, tuple[int, Ints]] | None = field(default_factory=dict)
    """While they are few: each distinct frame's first key and summed row, which exposes repeats."""

    def add(self, row: Ints, stream: int, stamp: int) -> None:
        """Count one frame."""
        key = (stream << STAMP_BITS) + stamp + STAMP_OFFSET
        views = None if self.views is None else {_view_name(row, key): (key, row)}
        self.merge(Blocks(level=0, rows={key: row}, views=views))

    def merge(self, other: Blocks) -> None:
        """Count another's frames too. Rows are replaced and never changed, so they can be shared."""
        if other.level > self.level:
            self._coarsen(other.level)
        _accumulate(self.rows, other.rows, self.level - other.level)
        while len(self.rows) > MAX_BLOCKS:
            self._coarsen(self.level + 1)
        if self.views is None or other.views is None:
            self.views = None
            return
        for name, (key, row) in list(other.views.items()):
            first, total = self.views.get(name, (key, 0))
            self.views[name] = min(first, key), total + row
        if len(self.views) > MAX_BLOCKS:
            self.views = None

    def delayed(self, stream: int, delay: int) -> Blocks:
        """The same frames, with `delay` added to the stamps of one stream."""

        def moved(key: int, level: int) -> int:
            stream_of_key = (key << level) >> STAMP_BITS
            return key + (delay >> level) if stream_of_key == stream else key

        views = None
        if self.views is not None:
            views = {name: (moved(key, 0), row) for name, (key, row) in self.views.items()}
        return Blocks(self.level, {moved(key, self.level): row for key, row in self.rows.items()}, views)

    def at_level(self, level: int) -> dict[int, Ints]:
        """The rows with `level` bits dropped from their keys."""
        rows: dict[int, Ints] = {}
        _accumulate(rows, self.rows, level - self.level)
        return rows

    def table(self) -> Ints:
        """One row a block, in order of stream and time."""
        rows = self.rows
        if self.views is not None:
            rows = {}
            for key, row in self.views.values():
                _accumulate(rows, {key: row}, 0)
        return np.array([rows[key] for key in sorted(rows)], np.int64).reshape(-1, FRAMES + 1)

    def _coarsen(self, level: int) -> None:
        self.level, self.rows = level, self.at_level(level)


def _view_name(row: Ints, key: int) -> str:
    """The same for frames with the same scores, unless every rock is missed: any two views look alike then."""
    any_found = row[REAL][1:].any() or row[SIM][1:].any()
    return hashlib.blake2b(row.tobytes(), digest_size=DIGEST_BYTES).hexdigest() if any_found else str(key)


def _accumulate(rows: dict[int, Ints], more: dict[int, Ints], shift: int) -> None:
    for key, row in list(more.items()):
        rows[key >> shift] = rows.get(key >> shift, 0) + row
