"""All that a run has counted."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from ros2_ipd.skips import REFUSED, Skip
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
    further: list[Tally] = field(default_factory=list)
    """Of the run's other tasks."""

    def add(self, frame: ScoredFrame, break_down: bool = True) -> None:
        """Count one frame, scored or refused. A lost one has been counted among the skipped already."""
        for tally, own in zip(self._room_for(len(frame.further)), frame.further, strict=False):
            tally.add(own, break_down)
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
        for tally, own in zip(self._room_for(len(other.further)), other.further, strict=False):
            tally.merge(own)

    def under(self, task: int) -> Tally:
        return self._room_for(task)[task - 1].beside(self) if task else self

    def beside(self, whole: Tally) -> Tally:
        """Frames that were skipped unseen count against a part of a run, as they do against the `whole`."""
        unseen = Counter({reason: count for reason, count in whole.skipped.items() if reason not in REFUSED})
        return replace(self, skipped=self.skipped + unseen, doubts=whole.doubts)

    def note(self, notes: Iterable[str] = (), doubts: Iterable[str] = ()) -> None:
        """Keep each note and each doubt once."""
        self.notes = list(dict.fromkeys([*self.notes, *notes]))[:MOST_NOTES]
        self.doubts = list(dict.fromkeys([*self.doubts, *doubts]))[:MOST_NOTES]

    def _room_for(self, further: int) -> list[Tally]:
        self.further += [Tally() for _ in range(further - len(self.further))]
        return self.further
