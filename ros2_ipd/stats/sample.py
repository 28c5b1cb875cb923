"""An even sample of a run's frames, in bounded memory."""

from collections.abc import Sequence
from copy import copy
from typing import Any, Generic, NamedTuple, TypeVar, cast

GOLDEN = 0x9E3779B97F4A7C15  # 2**64 over the golden ratio, whose multiples keep step with no period
Item = TypeVar("Item")
Other = TypeVar("Other")


class Capacity(NamedTuple):
    frames: int
    rows: int


WHILE_RUNNING = Capacity(frames=512, rows=25_000)
AT_THE_END = Capacity(frames=8192, rows=500_000)
OF_UNPAIRED_SETS = Capacity(frames=262_144, rows=1_000_000)  # at the end; their figures come from the rows too


class FrameSample(Generic[Item]):
    """All frames while they fit, then every second, every fourth and so on. Which ones depends on their order alone."""

    def __init__(self, capacity: Capacity) -> None:
        self.capacity = capacity
        self._kept: list[tuple[int, int, Item]] = []
        self._offered = self._rows = self._halvings = 0

    def add(self, item: Item, rows: int) -> None:
        if self._is_kept(self._offered):
            self._kept.append((self._offered, rows, item))
            self._rows += rows
        self._offered += 1
        while len(self._kept) > self.capacity.frames or (self._rows > self.capacity.rows and len(self._kept) > 1):
            self._halvings += 1
            self._kept = [entry for entry in self._kept if self._is_kept(entry[0])]
            self._rows = sum(entry[1] for entry in self._kept)

    @property
    def items(self) -> list[Item]:
        return [item for _, _, item in self._kept]

    @property
    def is_whole(self) -> bool:
        return len(self._kept) == self._offered

    def with_items(self, items: Sequence[Other]) -> "FrameSample[Other]":
        """The same sample, with each item replaced."""
        other: Any = copy(self)
        other._kept = [(number, rows, item) for (number, rows, _), item in zip(self._kept, items, strict=True)]
        return cast(FrameSample[Other], other)

    def _is_kept(self, number: int) -> bool:
        return number * GOLDEN % 2**64 < 2**64 >> self._halvings
