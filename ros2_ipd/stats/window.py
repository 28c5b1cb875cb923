"""The IPD of the latest frames, and an alarm on it."""

from collections import deque
from enum import IntEnum

import numpy as np

from ros2_ipd.stats.accumulator import IpdAccumulator, Summary
from ros2_ipd.table import ScoredFrame

RECOVERY = 0.7  # an alarm ends only below this share of its threshold
AGREEMENT_RECOVERY = 0.05  # or this far above it
FLOOR_IN_STANDARD_ERRORS = 2.2  # of the mean difference, where there are too few views to resample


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
        self._length, self._limit, self._least_agreement = frames, limit, least_agreement
        self._frames: deque[ScoredFrame] = deque(maxlen=frames)
        self._count = self._breached_at = 0
        self.summary, self.level = Summary(), Level.OK
        self.agreement: float | None = None

    def add(self, frame: ScoredFrame) -> None:
        if len(frame.pairs.real) or frame.detected:
            self._frames.append(frame)
            self._count += 1

    def update(self) -> None:
        """Work out `summary` and `agreement`, and move `level`."""
        total = IpdAccumulator()
        for frame in self._frames:
            total.add(frame.pairs.real.score, frame.pairs.sim.score)
        self.summary, detected = total.summary(), sum(frame.detected for frame in self._frames)
        self.agreement = sum(frame.agreed for frame in self._frames) / detected if detected else None
        if len(self._frames) < self._length // 2:
            return
        raised, held = self._level(recovering=False), self._level(recovering=True)
        if held >= self.level:
            self.level, self._breached_at = max(self.level, raised), self._count
        elif self._count - self._breached_at >= self._length // 2:
            self.level, self._breached_at = held, self._count

    def _level(self, recovering: bool) -> Level:
        if self.agreement is not None:
            agreement = self.agreement - (AGREEMENT_RECOVERY if recovering else 0)
            if agreement >= self._least_agreement:
                return Level.OK
            return Level.ERROR if agreement < self._least_agreement / 2 else Level.WARN
        assert self.summary.ipd is not None
        ipd, noise, share = self.summary.ipd, self._noise(), RECOVERY if recovering else 1
        if ipd <= share * max(self._limit, noise):
            return Level.OK
        low = self.summary.ipd_interval[0] if self.summary.ipd_interval else ipd - noise
        return Level.ERROR if low > share * self._limit else Level.WARN

    def _noise(self) -> float:
        """The noise floor. A window that holds few views has none, so then count each view's rocks once."""
        if self.summary.noise_floor is not None:
            return self.summary.noise_floor
        differences = np.concatenate([frame.pairs.sim.score - frame.pairs.real.score for frame in self._frames])
        rocks = self.summary.blocks * len(differences) / len(self._frames)
        return float(FLOOR_IN_STANDARD_ERRORS * np.sqrt((differences**2).mean() / rocks))
