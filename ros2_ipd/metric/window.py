"""The IPD of the latest frames, and an alarm on it."""

from collections import deque
from enum import IntEnum

import numpy as np

from ros2_ipd.metric.accumulator import IpdAccumulator, Summary
from ros2_ipd.metric.frame import FrameScore

RECOVERY = 0.7  # an alarm ends only below this share of its threshold


class Level(IntEnum):
    """As in diagnostic_msgs."""

    OK = 0
    WARN = 1
    ERROR = 2


class Window:
    """WARN once the window's IPD is above both `limit` and noise; ERROR once its whole interval is above `limit`.

    A level drops only after half a window of frames in a row that are well clear of it.
    """

    def __init__(self, frames: int, limit: float) -> None:
        self._frames, self._limit = frames, limit
        self._scores: deque[FrameScore] = deque(maxlen=frames)
        self._count = self._breached = 0
        self.level = Level.OK

    def add(self, score: FrameScore) -> None:
        if len(score.real_iou):
            self._scores.append(score)
            self._count += 1

    def update(self) -> Summary:
        """The window's figures. Moves `level`."""
        total = IpdAccumulator()
        for score in self._scores:
            total.add(score.real_iou, score.sim_iou)
        summary = total.summary()
        if summary.ipd is None or len(self._scores) < self._frames // 2:
            return summary
        noise = self._noise(summary)
        low = summary.ipd_interval[0] if summary.ipd_interval else summary.ipd - noise

        def level_at(share: float) -> Level:
            assert summary.ipd is not None
            if summary.ipd <= share * max(self._limit, noise):
                return Level.OK
            return Level.ERROR if low > share * self._limit else Level.WARN

        if level_at(RECOVERY) >= self.level:
            self.level, self._breached = max(self.level, level_at(1.0)), self._count
        elif self._count - self._breached >= self._frames // 2:
            self.level, self._breached = level_at(RECOVERY), self._count
        return summary

    def _noise(self, summary: Summary) -> float:
        """The noise floor. A window that holds few views has none, so then count each view's rocks once."""
        if summary.noise_floor is not None:
            return summary.noise_floor
        differences = np.concatenate([score.sim_iou - score.real_iou for score in self._scores])
        rocks = summary.blocks * len(differences) / len(self._scores)
        return float(2.2 * np.sqrt((differences**2).mean() / rocks))
