"""The Instance Performance Difference of a stream of paired scores."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from ros2_ipd.arrays import Ints
from ros2_ipd.errors import IpdError
from ros2_ipd.stats.blocks import ABSOLUTE, SIGNED, UNIT, Blocks, group_rows
from ros2_ipd.stats.correlation import independent_starts
from ros2_ipd.stats.uncertainty import Margins, margins, noise_floor

STEPS = 2**15  # rounding scores to this many steps moves the IPD by at most 3.1e-5
UNSTAMPED = -1  # the stream of frames that come without a stamp
Interval = tuple[float, float]


@dataclass(frozen=True)
class Summary:
    """Values are None with no pairs. Intervals (95 %) and the floor are None under ten `blocks`."""

    pairs: int = 0
    ipd: float | None = None
    """The Wasserstein-1 distance between the real scores and the simulated ones."""
    ipd_interval: Interval | None = None
    noise_floor: float | None = None
    """The IPD that a perfect simulator stays under 95 % of the time, with this much data."""
    paired_ipd: float | None = None
    paired_ipd_interval: Interval | None = None
    bias: float | None = None
    bias_interval: Interval | None = None
    mean_iou_real: float | None = None
    mean_iou_sim: float | None = None
    blocks: int = 0
    """Groups of frames that are independent of each other."""

    def with_margins(self, margin: Margins | None, blocks: int) -> Summary:
        if margin is None or self.ipd is None or self.paired_ipd is None or self.bias is None:
            return replace(self, blocks=blocks)
        return replace(
            self,
            ipd_interval=interval_around(self.ipd, margin.ipd),
            paired_ipd_interval=interval_around(self.paired_ipd, margin.paired_ipd),
            bias_interval=interval_around(self.bias, margin.bias, least=-1.0),
            blocks=blocks,
        )


class IpdAccumulator:
    """Takes frames one at a time and merges with others, in memory that does not grow with them."""

    def __init__(self) -> None:
        self.histograms: Ints = np.zeros((2, STEPS + 1), np.int64)
        self.blocks = Blocks()
        self._unstamped = 0

    def add(self, real_ious: ArrayLike, sim_ious: ArrayLike, stamp: int | None = None, stream: int = 0) -> None:
        """Count one frame's paired rocks.

        `stamp` (nanoseconds) and `stream` place the frame in time, and make the intervals independent
        of how frames were split among accumulators. Without them, frames count in the order given.
        """
        real, sim = np.asarray(real_ious, np.float64), np.asarray(sim_ious, np.float64)
        if real.ndim != 1 or real.shape != sim.shape:
            raise IpdError(
                f"Each rock needs one real and one simulated IoU, but the shapes are {real.shape} and {sim.shape}."
            )
        scores = np.stack([real, sim])
        if not ((scores >= 0) & (scores <= 1)).all():
            raise IpdError("IoUs must be numbers from 0 to 1.")
        if not len(real):
            return
        if stamp is None:
            stream, stamp = UNSTAMPED, self._unstamped
            self._unstamped += 1
        np.add.at(self.histograms, (np.arange(2)[:, None], np.rint(scores * STEPS).astype(np.intp)), 1)
        self.blocks.add(group_rows(np.zeros(len(real), np.intp), real, sim)[0], stream, stamp)

    def merge(self, other: IpdAccumulator) -> None:
        """Count another accumulator's frames too. Those without stamps follow this one's."""
        self.histograms += other.histograms
        self.blocks.merge(other.blocks.delayed(UNSTAMPED, self._unstamped))
        self._unstamped += other._unstamped

    @property
    def pairs(self) -> int:
        return int(self.histograms[0].sum())

    def summary(self) -> Summary:
        """The figures so far, with their uncertainty."""
        if not self.pairs:
            return Summary()
        table = self.blocks.table()
        table = np.add.reduceat(table, independent_starts(table))
        summary = self.figures().with_margins(margins(table), len(table))
        return replace(summary, noise_floor=noise_floor(table)) if summary.ipd_interval else summary

    def figures(self) -> Summary:
        """The figures alone."""
        pairs = self.pairs
        if not pairs:
            return Summary()
        rows = self.blocks.rows.values()
        paired, bias = (sum(int(row[column]) for row in rows) / UNIT / pairs for column in (ABSOLUTE, SIGNED))
        ipd = min(paired, wasserstein(self.histograms))  # rounding must not lift it over its bound
        real, sim = (self.histograms @ np.linspace(0, 1, STEPS + 1) / pairs).tolist()
        return Summary(pairs, ipd, paired_ipd=paired, bias=bias, mean_iou_real=real, mean_iou_sim=sim)


def wasserstein(histograms: Ints) -> float:
    """The distance between two rows of counts at evenly spaced scores from 0 to 1."""
    real, sim = histograms
    return float(np.abs(np.cumsum(real - sim)).sum() / real.sum() / (len(real) - 1))


def interval_around(value: float, margin: float, least: float = 0.0) -> Interval:
    return max(least, value - margin), min(1.0, value + margin)
