"""All that a run has counted."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

from ros2_ipd.skips import Skip
from ros2_ipd.stats.accumulator import IpdAccumulator
from ros2_ipd.stats.blocks import UNIT
from ros2_ipd.stats.breakdown import Breakdown
from ros2_ipd.table import ScoredFrame

MOST_NOTES = 50


@dataclass(frozen=True)
class Counts:
    """Sums over frames. Those of fractions are in `UNIT`s, so that they merge exactly in any order."""

    frames: int = 0
    """Scored, and not refused."""
    paired_frames: int = 0
    unpaired_real: int = 0
    unpaired_sim: int = 0
    false_real: int = 0
    false_sim: int = 0
    missed_on_both: int = 0
    log_size_ratio: int = 0
    detected: int = 0
    agreed: int = 0
    unconfirmed: int = 0

    @classmethod
    def of(cls, frame: ScoredFrame) -> Counts:
        if frame.refusal:
            return cls(unpaired_real=frame.real.unpaired_count, unpaired_sim=frame.sim.unpaired_count)
        real, sim = frame.pairs
        return cls(
            frames=1,
            paired_frames=1 if len(real) else 0,
            unpaired_real=frame.real.unpaired_count,
            unpaired_sim=frame.sim.unpaired_count,
            false_real=frame.real.false_count,
            false_sim=frame.sim.false_count,
            missed_on_both=int(((real.score == 0) & (sim.score == 0)).sum()),
            log_size_ratio=round(len(real) * math.log(frame.size_ratio) * UNIT),
            detected=frame.detected,
            agreed=round(frame.agreed * UNIT),
            unconfirmed=int(frame.unconfirmed),
        )

    def __add__(self, other: Counts) -> Counts:
        return Counts(**{name: count + getattr(other, name) for name, count in vars(self).items()})

    @property
    def agreement(self) -> float | None:
        """From 0 to 1, for a run without labels."""
        return self.agreed / UNIT / self.detected if self.detected else None


@dataclass(eq=False)
class Tally:
    """Mergeable, in bounded memory."""

    accumulator: IpdAccumulator = field(default_factory=IpdAccumulator)
    breakdown: Breakdown = field(default_factory=Breakdown)
    counts: Counts = field(default_factory=Counts)
    skipped: Counter[Skip] = field(default_factory=Counter)
    notes: list[str] = field(default_factory=list)
    """Input that was lost."""
    doubts: list[str] = field(default_factory=list)
    """Signs that the input is not what it should be. They withhold the verdict."""

    def add(self, frame: ScoredFrame, break_down: bool = True) -> None:
        """Count one frame, scored or refused. A lost one has been counted among the skipped already."""
        if frame.is_lost:
            return
        self.counts += Counts.of(frame)
        real, sim = frame.pairs
        if frame.refusal:
            self.skipped[frame.refusal] += 1
        elif len(real):
            self.accumulator.add(real.score, sim.score, frame.stamp, frame.stream)
            if break_down:
                self.breakdown.add(frame)

    def merge(self, other: Tally) -> None:
        self.accumulator.merge(other.accumulator)
        self.breakdown.merge(other.breakdown)
        self.counts += other.counts
        self.skipped.update(other.skipped)
        self.note(other.notes, other.doubts)

    def note(self, notes: Iterable[str] = (), doubts: Iterable[str] = ()) -> None:
        """Keep each note and each doubt once."""
        self.notes = list(dict.fromkeys([*self.notes, *notes]))[:MOST_NOTES]
        self.doubts = list(dict.fromkeys([*self.doubts, *doubts]))[:MOST_NOTES]
