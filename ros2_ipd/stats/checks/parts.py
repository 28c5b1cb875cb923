"""Whether one class, or one stretch of a drive, has a gap that the run as a whole hides."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ros2_ipd.arrays import Array
from ros2_ipd.stats.chance import means_differ
from ros2_ipd.stats.checks import Case, Fault, Finding, Status, too_few_views
from ros2_ipd.stats.gap import Estimate, distance

DEFAULT_LIMIT = 0.05  # of a part's IPD, where there is no gate
CLEARLY_WORSE = 0.04  # than the rest
CHANCE = 0.005  # for all classes together
FEWEST_VIEWS = 4  # of a class
BLIND = 0.1  # the share of the real side's mean score below which a side finds next to nothing


class _Part(NamedTuple):
    ipd: float
    stands_out: bool
    sentence: str
    name: str


def classes(case: Case, loosened: float) -> Finding:
    """The figure is the worst class's IPD."""
    evidence = case.evidence
    names, members = np.unique(evidence.pairs.real.classes, return_inverse=True)
    if len(names) == 1:
        return Finding(Status.NOT_APPLICABLE, "All rocks are of one class.")

    def unlike_the_rest(estimate: Estimate) -> list[_Part]:
        differences = estimate.sim_scores.mean(axis=0) - evidence.pairs.real.score
        weights, blocks = evidence.weight[evidence.pair_frame], evidence.pair_block
        return [
            _part(case, estimate, own, f"in the class {name!r}", name)
            for name, own in ((name, members == number) for number, name in enumerate(names.tolist()))
            if len(np.unique(blocks[own])) >= FEWEST_VIEWS
            if means_differ(differences, own, weights, blocks, CHANCE / len(names))
        ]

    return _judge(case, loosened, unlike_the_rest, f"None of the {len(names)} classes has a gap of its own.")


def stretches(case: Case, loosened: float) -> Finding:
    """The figure is the worst stretch's IPD."""

    def unlike_the_rest(estimate: Estimate) -> list[_Part]:
        stretch = estimate.stretch
        return (
            [_part(case, estimate, stretch.pairs, case.evidence.span(stretch.first, stretch.last), "stretch")]
            if stretch
            else []
        )

    return _judge(case, loosened, unlike_the_rest, "No stretch has a gap of its own.")


def part_limit(gate_limit: float | None, loosened: float) -> float:
    return max(DEFAULT_LIMIT if gate_limit is None else gate_limit, loosened)


def _judge(case: Case, loosened: float, unlike_the_rest: Callable[[Estimate], list[_Part]], if_none: str) -> Finding:
    """A part fails only if it does whatever share of the residuals is label error, which hits small rocks hardest."""
    gap = case.gap
    if gap is None or not case.evidence.can_resample:
        return too_few_views(case.evidence.blocks)
    limit = part_limit(case.gate_limit, loosened)
    failing: list[_Part] = []
    for estimate in gap.extremes:
        failing = [part for part in unlike_the_rest(estimate) if part.stands_out and part.ipd > limit]
        if not failing:
            return Finding(Status.PASS, if_none, None, limit)
    sentences = [part.sentence for part in sorted(failing, reverse=True)]
    faults = {part.name: Fault(part.ipd / (limit or 1), True) for part in failing}
    return Finding(Status.FAIL, " ".join(sentences), max(failing).ipd, limit, sentences, faults=faults)


def _part(case: Case, estimate: Estimate, own: Array, where: str, name: str) -> _Part:
    """Two parts whose gaps cancel are each as bad as the other, so one also stands out by leaning the other way."""
    real, sim = case.evidence.pairs.real.score, estimate.sim_scores
    ipd, rest = distance(real[own], sim[:, own]), distance(real[~own], sim[:, ~own])
    real_mean, sim_mean = real[own].mean(), sim[:, own].mean()
    if sim_mean < BLIND * real_mean:
        what = "The detector is blind to simulated rocks"
    elif real_mean < BLIND * sim_mean:
        what = "The detector is blind to real rocks, and not to simulated ones,"
    else:
        what = f"Simulated rocks are too {'easy' if sim_mean > real_mean else 'hard'}"
    if sim_mean < BLIND * real_mean and where.startswith("from"):
        what = "In the simulator, the detector is blind"
    lean, rests_lean = sim_mean - real_mean, sim[:, ~own].mean() - real[~own].mean()
    cancels = lean * rests_lean < 0 and abs(lean - rests_lean) > DEFAULT_LIMIT
    stands_out = cancels or ipd > min(rest, distance(real, sim)) + CLEARLY_WORSE
    return _Part(ipd, bool(stands_out), f"{what} {where}: an IPD of {ipd:.2f}, against {rest:.2f} for the rest.", name)
