"""All that a run has counted."""

from __future__ import annotations

import math
from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from ros2_ipd.errors import IpdError
from ros2_ipd.stats.accumulator import IpdAccumulator
from ros2_ipd.stats.blocks import UNIT
from ros2_ipd.stats.breakdown import Breakdown
from ros2_ipd.table import FrameScore

MOST_NOTES = 50


@dataclass(eq=False)
class Tally:
    """Mergeable, in bounded memory."""

    settings: dict[str, Any] = field(default_factory=dict)
    """Everything that changes the number."""
    inputs: dict[str, str] = field(default_factory=dict)
    accumulator: IpdAccumulator = field(default_factory=IpdAccumulator)
    breakdown: Breakdown = field(default_factory=Breakdown)
    counts: Counter[str] = field(default_factory=Counter)
    skipped: Counter[str] = field(default_factory=Counter)
    notes: list[str] = field(default_factory=list)
    """Input that was lost."""
    doubts: list[str] = field(default_factory=list)
    """Signs that the input is not what it should be. They withhold the verdict."""
    partial: bool = False
    """A recording that has not been scored to its end."""

    def add(self, score: FrameScore, stream: int = 0) -> None:
        """Count one frame, scored or refused."""
        self.counts.update(unpaired_real=score.unpaired_real, unpaired_sim=score.unpaired_sim)
        if score.refusal:
            self.skipped[score.refusal] += 1
            return
        pairs = len(score.real_iou)
        self.counts.update(
            frames=1,
            detected=score.detected,
            agreed=round(score.agreed * UNIT),
            paired_frames=int(pairs > 0),
            false_real=score.false_real,
            false_sim=score.false_sim,
            missed_on_both=int(((score.real_iou == 0) & (score.sim_iou == 0)).sum()),
            log_size_ratio=round(pairs * math.log(score.size_ratio) * UNIT),
        )
        if pairs:
            self.accumulator.add(score.real_iou, score.sim_iou, score.stamp, stream)
            self.breakdown.add(score, stream)

    def merge(self, other: Tally) -> None:
        """Count another's frames too. Its settings must be the same."""
        if changed := differences(self.settings, other.settings):
            raise IpdError(f"Results that were made with other settings cannot be merged: {changed}.")
        self.accumulator.merge(other.accumulator)
        self.breakdown.merge(other.breakdown)
        self.counts.update(other.counts)
        self.skipped.update(other.skipped)
        self.learn(other.settings, other.notes, other.doubts)

    def learn(self, settings: dict[str, Any], notes: list[str], doubts: list[str]) -> None:
        """Fill in settings that were unknown, and keep each note and doubt once."""
        self.settings = {**settings, **{key: value for key, value in self.settings.items() if value is not None}}
        self.notes = list(dict.fromkeys(self.notes + notes))[:MOST_NOTES]
        self.doubts = list(dict.fromkeys(self.doubts + doubts))[:MOST_NOTES]


def differences(ours: dict[str, Any], theirs: dict[str, Any]) -> str:
    """How two runs' settings differ, if they do. A model may move, and a bit depth be still unknown."""
    keys = [key for key in ours if key in theirs and key != "model" and ours[key] != theirs[key]]
    keys = [key for key in keys if not (key.endswith("_bits") and None in (ours[key], theirs[key]))]
    return "; ".join(f"{key} is {ours[key]} and {theirs[key]}" for key in keys)
