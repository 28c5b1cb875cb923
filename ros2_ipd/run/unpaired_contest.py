"""The `Contest` of simulated sets that have no twins."""

from collections.abc import Sequence

import numpy as np

from ros2_ipd.errors import IpdError
from ros2_ipd.run.contest import Standing
from ros2_ipd.run.shared_rocks import KeyedFrames
from ros2_ipd.stats.sweep import columns_to_sweep
from ros2_ipd.stats.terms import Terms
from ros2_ipd.stats.unpaired.comparison import Comparison, Sets
from ros2_ipd.stats.unpaired.gap import measured_errors, relabeller
from ros2_ipd.stats.unpaired.rock_set import RockSet


class UnpairedContest:
    def __init__(self, runs: Sequence[KeyedFrames], sims: Sequence[RockSet], terms: Terms) -> None:
        real = RockSet([frame for key, frame in runs[0].items() if all(key in run for run in runs)], "real")
        self._sets = [Sets.of(real, sim) for sim in sims if len(real) and len(sim)]
        covered = np.all([sets.cover.rows for sets in self._sets], axis=0)
        if len(self._sets) < len(sims) or not covered.any():
            raise IpdError("No real rock has its like in all of these runs' simulated sets.")
        self._comparisons, self._errors = [Comparison(sets, covered) for sets in self._sets], measured_errors(terms)
        self.rocks = int(covered.sum())
        self.columns = columns_to_sweep([real.rocks, *(sim.rocks for sim in sims)], terms.confidence)

    def standings(self, column: int | None = None) -> list[Standing]:
        standings = []
        for sets, comparison in zip(self._sets, self._comparisons, strict=True):
            if column is not None:  # on the same rocks, under the same weights
                sets = sets._replace(real=sets.real.at_confidence(column), sim=sets.sim.at_confidence(column))
            real, sim = sets.real.rocks.score, sets.sim.rocks.score
            raw, net = comparison.estimate(real, sim), None
            if self._errors is not None:
                sim = relabeller(sets, self._errors).scores(1)
                net = comparison.distance(real, sim)
            errors = None
            if comparison.can_resample:
                gaps = comparison.gaps(real, sim)
                moved = np.abs(gaps + comparison.errors(real, sim)).mean(axis=1) - np.abs(gaps).mean()
                errors = comparison.widening * moved
            standings.append(Standing(raw.ipd, raw.interval, net, None, raw.bias, errors))
        return standings
