"""Several simulators' scores under one task, on the real rocks that all of them have a twin or a like for."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np

from ros2_ipd.arrays import Floats
from ros2_ipd.errors import IpdError
from ros2_ipd.run.shared_rocks import KeyedFrames, keep_shared
from ros2_ipd.stats.accumulator import Interval, interval_around
from ros2_ipd.stats.compare import ipd_errors
from ros2_ipd.stats.evidence import Evidence
from ros2_ipd.stats.gap import distance
from ros2_ipd.stats.judgement import label_errors
from ros2_ipd.stats.label_error import Relabeller
from ros2_ipd.stats.sweep import columns_to_sweep
from ros2_ipd.stats.terms import Terms
from ros2_ipd.stats.uncertainty import ipd_margin


class Standing(NamedTuple):
    """One run's figures."""

    ipd: float
    ipd_interval: Interval | None
    net_ipd: float | None
    paired_ipd: float | None
    bias: float
    errors: Floats | None
    """Of the IPD that it is ranked by, in resamples that all runs share."""

    @property
    def ranked_by(self) -> float:
        return self.ipd if self.net_ipd is None else self.net_ipd


class Contest(Protocol):
    rocks: int
    """Real ones."""
    columns: list[int]
    """The places in `CONFIDENCES` that it has scores for."""

    def standings(self, column: int | None = None) -> list[Standing]: ...


class PairedContest:
    """`terms` have the second labels, if any run has. The real labels are the same in all."""

    def __init__(self, runs: Sequence[KeyedFrames], terms: Terms) -> None:
        self._shared, self._terms = [Evidence(frames) for frames in keep_shared(runs)], terms
        self.rocks = len(self._shared[0].pair_frame)
        if not self.rocks:
            raise IpdError(
                "No rock is paired in all of these runs. Score them against the same real frames and labels."
            )
        self.columns = columns_to_sweep([side for each in self._shared for side in each.pairs], terms.confidence)

    def standings(self, column: int | None = None) -> list[Standing]:
        shared = self._shared if column is None else [each.at_confidence(column) for each in self._shared]
        blocks, corrected = min(shared, key=lambda each: each.blocks).pair_block, self._corrected(shared)
        standings = []
        for number, evidence in enumerate(shared):
            real, sim = (side.score for side in evidence.pairs)
            ipd, net = distance(real, sim), corrected[number] if corrected else None
            standings.append(
                Standing(
                    ipd,
                    interval_around(ipd, ipd_margin(evidence.table())) if evidence.can_resample else None,
                    None if net is None else distance(real, net),
                    float(np.abs(sim - real).mean()),
                    float((sim - real).mean()),
                    ipd_errors(blocks, real, sim if net is None else net),
                )
            )
        return standings

    def _corrected(self, shared: Sequence[Evidence]) -> list[Floats]:
        scores = []
        for evidence in shared if len(self._terms.relabelled) else ():
            if (measured := label_errors(evidence, self._terms)[1]) is None:
                return []
            scores.append(Relabeller.of_pairs(evidence, measured).scores(1))
        return scores
