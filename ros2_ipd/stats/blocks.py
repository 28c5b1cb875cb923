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
STAMP_BITS = 64


def frame_row(real: Floats, sim: Floats) -> Ints:
    """The row of a block that holds one frame."""
    bins = np.concatenate([np.rint(real * (BINS - 1)), np.rint(sim * (BINS - 1)) + BINS]).astype(np.intp)
    row = np.bincount(bins, minlength=FRAMES + 1)
    difference = np.rint((sim - real) * UNIT)
    row[ABSOLUTE], row[SIGNED], row[FRAMES] = np.abs(difference).sum(), difference.sum(), 1
    return row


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
        key = (stream << STAMP_BITS) + stamp + 2 ** (STAMP_BITS - 1)
        views = None
        if self.views is not None:
            # Two views in which every rock is missed look alike without being the same.
            telling = row[0] + row[BINS] < row[: 2 * BINS].sum()
            views = {hashlib.blake2b(row.tobytes(), digest_size=8).hexdigest() if telling else str(key): (key, row)}
        self.merge(Blocks(0, {key: row}, views))

    def merge(self, other: Blocks) -> None:
        """Count another's frames too. Rows are replaced and never changed, so they can be shared."""
        if other.level > self.level:
            self.level, self.rows = other.level, self.at_level(other.level)
        _accumulate(self.rows, other.rows, self.level - other.level)
        while len(self.rows) > MAX_BLOCKS:
            self.level, self.rows = self.level + 1, self.at_level(self.level + 1)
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
            return key + (delay >> level) if (key << level) >> STAMP_BITS == stream else key

        views = self.views and {name: (moved(key, 0), row) for name, (key, row) in self.views.items()}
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


def _accumulate(rows: dict[int, Ints], more: dict[int, Ints], shift: int) -> None:
    for key, row in list(more.items()):
        rows[key >> shift] = rows.get(key >> shift, 0) + row
