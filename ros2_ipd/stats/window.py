"""The IPD of the latest frames, and an alarm on it."""

from collections import deque
from dataclasses import asdict
from enum import IntEnum
from typing import Any

import numpy as np

from ros2_ipd.stats.accumulator import IpdAccumulator, Summary
from ros2_ipd.table import FrameScore

RECOVERY = 0.7  # an alarm ends only below this share of its threshold
AGREEMENT_RECOVERY = 0.05


class Level(IntEnum):
    """As in diagnostic_msgs."""

    OK = 0
    WARN = 1
    ERROR = 2


class Window:
    """The latest frames, and an alarm whose level drops only after half a window that is well clear of it.

    With labels: WARN once the IPD is above both `limit` and noise, and ERROR once its whole interval
    is above `limit`. Without: WARN below `least_agreement`, and ERROR below half of it.
    """

    def __init__(self, frames: int, limit: float, least_agreement: float = 0.5) -> None:
        self._frames, self._limit, self._least_agreement = frames, limit, least_agreement
        self._scores: deque[FrameScore] = deque(maxlen=frames)
        self._count = self._breached = 0
        self.level = Level.OK

    def add(self, score: FrameScore) -> None:
        if len(score.real_iou) or score.detected:
            self._scores.append(score)
            self._count += 1

    def update(self) -> dict[str, Any]:
        """The window's figures: those of a `Summary`, and `agreement`. Moves `level`."""
        total = IpdAccumulator()
        for score in self._scores:
            total.add(score.real_iou, score.sim_iou)
        summary, detected = total.summary(), sum(score.detected for score in self._scores)
        agreement = sum(score.agreed for score in self._scores) / detected if detected else None
        if len(self._scores) >= self._frames // 2:
            raised, held = self._by_ipd(summary) if agreement is None else self._by_agreement(agreement)
            if held >= self.level:
                self.level, self._breached = max(self.level, raised), self._count
            elif self._count - self._breached >= self._frames // 2:
                self.level, self._breached = held, self._count
        return {**asdict(summary), "agreement": agreement}

    def _by_ipd(self, summary: Summary) -> list[Level]:
        """The level that the figures would raise, and the one that they would hold."""
        assert summary.ipd is not None
        ipd, noise = summary.ipd, self._noise(summary)
        low = summary.ipd_interval[0] if summary.ipd_interval else ipd - noise
        return [_level(ipd > share * max(self._limit, noise), low > share * self._limit) for share in (1, RECOVERY)]

    def _by_agreement(self, agreement: float) -> list[Level]:
        least = self._least_agreement
        return [
            _level(agreement < least + margin, agreement < least / 2 + margin) for margin in (0, AGREEMENT_RECOVERY)
        ]

    def _noise(self, summary: Summary) -> float:
        """The noise floor. A window that holds few views has none, so then count each view's rocks once."""
        if summary.noise_floor is not None:
            return summary.noise_floor
        differences = np.concatenate([score.sim_iou - score.real_iou for score in self._scores])
        rocks = summary.blocks * len(differences) / len(self._scores)
        return float(2.2 * np.sqrt((differences**2).mean() / rocks))


def _level(breached: bool, surely: bool) -> Level:
    return Level(breached + (breached and surely))
