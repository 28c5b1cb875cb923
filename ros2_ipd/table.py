"""The table that every figure comes from: a row for each labelled rock, and for each false detection."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, fields, replace
from enum import IntEnum
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np

from ros2_ipd.arrays import Array, Floats, Ints, Size
from ros2_ipd.skips import Skip

UNPAIRED = -1
FRAME_DECIMALS = 6  # to which a frame's own figures are stored
CONFIDENCES = (0.05, 0.1, 0.25, 0.5)  # at which each rock is scored too, whatever the run's own threshold
GIVEN_DETECTIONS = "predictions"  # the name of the task, where there is no model to name it after
TaskKind = Literal["boxes", "masks", "own"]


class Column(NamedTuple):
    """How one of `Rocks`' arrays is made and stored."""

    dtype: type
    blank: object
    decimals: int | None = None
    parts: tuple[str, ...] = ()
    """The names of a row's values, if it has several."""


@dataclass(frozen=True, eq=False)
class Rocks:
    """One side's rows. What was not measured is NaN."""

    labelled: Array
    """False for a false detection."""
    pair: Ints
    """The number that a rock shares with its twin on the other side, or `UNPAIRED`."""
    classes: Array
    xyxy: Floats
    score: Floats
    """The task's, from 0 to 1."""
    detection: Floats
    """The box that the detector found for it."""
    confidence: Floats
    brightness: Floats
    """The mean of its box's pixels, from 0 to 255."""
    in_view: Array
    """Whether the other side's camera sees its place."""
    excused: Array
    """Whether an unpaired row lies where the other side labels or detects something, or a false one on a label."""
    sweep: Floats
    """Its score at each of the `CONFIDENCES`."""

    @classmethod
    def of(cls, count: int = 0, **given: Any) -> Rocks:
        """`count` rows, blank in the columns that are not `given`."""
        columns: dict[str, Array] = {}
        for name, column in COLUMNS.items():
            shape = (count, len(column.parts)) if column.parts else (count,)
            values = given[name] if name in given else np.full(shape, column.blank)
            columns[name] = np.asarray(values, column.dtype).reshape(shape)
        return cls(**columns)

    @classmethod
    def concatenate(cls, tables: Sequence[Rocks]) -> Rocks:
        if not tables:
            return cls.of()
        return cls(**{name: np.concatenate([getattr(table, name) for table in tables]) for name in COLUMNS})

    def __len__(self) -> int:
        return len(self.labelled)

    def __getitem__(self, rows: Array | slice) -> Rocks:
        return Rocks(**{name: getattr(self, name)[rows] for name in COLUMNS})

    def rounded(self) -> Rocks:
        """As it is stored."""
        columns = {name: column.decimals for name, column in COLUMNS.items() if column.decimals is not None}
        return replace(self, **{name: getattr(self, name).round(decimals) for name, decimals in columns.items()})

    def at_confidence(self, column: int) -> Rocks:
        return replace(self, score=self.sweep[:, column])

    def paired_at(self, rows: Ints) -> Rocks:
        """The same, with those `rows` numbered as pairs 0, 1, 2 and so on."""
        pair = np.full(len(self), UNPAIRED)
        pair[rows] = np.arange(len(rows))
        return replace(self, pair=pair)

    @property
    def paired_rows(self) -> Ints:
        """In the order of the pairs."""
        rows = np.flatnonzero(self.pair != UNPAIRED)
        return rows[self.pair[rows].argsort()]

    @property
    def unpaired_count(self) -> int:
        return int((self.labelled & (self.pair == UNPAIRED)).sum())

    @property
    def false_count(self) -> int:
        return int((~self.labelled).sum())


CORNERS = ("x0", "y0", "x1", "y1")
COLUMNS = {
    "labelled": Column(bool, True),
    "pair": Column(np.int64, UNPAIRED),
    "classes": Column(str, ""),
    "xyxy": Column(np.float64, np.nan, decimals=2, parts=CORNERS),
    "score": Column(np.float64, np.nan, decimals=6),
    "detection": Column(np.float64, np.nan, decimals=2, parts=tuple(f"detection_{corner}" for corner in CORNERS)),
    "confidence": Column(np.float64, np.nan, decimals=4),
    "brightness": Column(np.float64, np.nan, decimals=2),
    "in_view": Column(bool, False),
    "excused": Column(bool, False),
    "sweep": Column(np.float64, np.nan, decimals=6, parts=tuple(f"score_at_{each}" for each in CONFIDENCES)),
}
assert list(COLUMNS) == [column.name for column in fields(Rocks)]


class Pairs(NamedTuple):
    """The join of two sides: row k of both is one rock."""

    real: Rocks
    sim: Rocks


class Flip(IntEnum):
    """What is upside down on the simulated side."""

    NONE = 0
    IMAGE = 1
    ALL = 2


class Look(NamedTuple):
    """How a frame's simulated rocks differ from the real ones in their pixels, at 640 px. NaN where unknown.

    A frame that is alone has its own figures, of which only differences mean anything. Its `blur` is a variance.
    """

    correlation: float = np.nan
    """Of the patches around them."""
    stops: float = np.nan
    """How much brighter they are."""
    contrast: float = np.nan
    """How much more they have, in stops."""
    blur: float = np.nan
    """The sigma, in pixels, by which they are more blurred. Negative where the real ones are."""
    real_noise: float = np.nan
    sim_noise: float = np.nan
    """Sigmas, in grey levels."""
    tint: float = np.nan
    """How much redder they are: red over blue, in stops."""
    spoilt: float = np.nan
    """The share of them that differ in brightness by many stops."""
    flip: float = Flip.NONE


class CloseUp(NamedTuple):
    """One pair of rocks, with their boxes."""

    pair: int
    jpegs: Callable[[], tuple[bytes, bytes]]
    """The real one and the simulated one. Few are ever shown, so they are drawn on demand."""


@dataclass(frozen=True, eq=False)
class ScoredFrame:
    """Both sides' rows, and how they were paired. A refused frame has rows and no pairs.

    A frame that the simulator lost has the real side's rows alone, and its `refusal` says what is missing.
    """

    stamp: int
    name: str
    real: Rocks = field(default_factory=Rocks.of)
    sim: Rocks = field(default_factory=Rocks.of)
    real_size: Size = (0, 0)
    sim_size: Size = (0, 0)
    refusal: Skip | None = None
    stands_for: int = 0
    """How many lost frames this one was measured for. Above 0 for a lost frame only."""
    unconfirmed: bool = False
    """Whether its rocks were paired as the user asked, though their layout does not bear that out."""
    transform: Floats | None = None
    """(2, 3): the affine map from simulated pixels to real ones."""
    size_ratio: float = 1.0
    look: Look = field(default_factory=Look)
    detected: int = 0
    agreed: float = 0.0
    """With no labels, in place of rows: the detections of both sides, and the sum of their IoUs with their twins."""
    close_ups: Sequence[CloseUp] = ()
    stream: int = 0
    alone: bool = False
    """Whether it is of an unpaired set, and so has one side."""
    further: Sequence[ScoredFrame] = ()
    """The same frame under each of the run's other tasks."""
    pictures: Callable[[], tuple[bytes, bytes]] | None = None
    """JPEGs of its real and its simulated side, made on demand. One that it lacks is empty."""

    def without_pictures(self) -> ScoredFrame:
        """Those hold on to the frame's pixels."""
        return replace(self, close_ups=(), pictures=None)

    def under(self, task: int) -> ScoredFrame:
        return self.further[task - 1] if task else self

    @property
    def side(self) -> Literal["real", "sim"]:
        """Of a frame that is alone."""
        return "sim" if self.real_size == (0, 0) else "real"

    @property
    def is_lost(self) -> bool:
        return self.stands_for > 0

    @property
    def rows(self) -> int:
        return len(self.real) + len(self.sim)

    @cached_property
    def pairs(self) -> Pairs:
        return Pairs(self.real[self.real.paired_rows], self.sim[self.sim.paired_rows])
