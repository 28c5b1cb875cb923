"""The detector's scores on the paired rocks: as two distributions, and rock by rock."""

from collections.abc import Mapping

import numpy as np

from ros2_ipd.boxes import areas
from ros2_ipd.stats.breakdown import GROUPS, SIZE_EDGES
from ros2_ipd.stats.checks import Case, Finding, Status, status_of, too_few_views
from ros2_ipd.stats.gap import Estimate, Gap

SMALLEST_GAP = 0.02  # that matters, however much data shows it
RESOLUTION = 0.05  # a pass needs enough data to have seen a gap of this size
FLICKER = 0.15  # the paired IPD that a detector's own unsteadiness may give
LABEL_SHARE = 0.5  # of the labels' scatter, which adds to the flicker by less than all of itself
STANDS_OUT = 1.5  # times the whole run's bias


def is_gap(estimate: Estimate) -> bool:
    return estimate.noise_floor is not None and estimate.ipd > max(estimate.noise_floor, SMALLEST_GAP)


def is_too_noisy(gap: Gap) -> bool:
    return gap.least.noise_floor is None or gap.least.noise_floor > RESOLUTION


def scores(case: Case, _loosened: float) -> Finding:
    gap, real = case.gap, case.evidence.pairs.real
    if gap is None or gap.least.noise_floor is None:
        return too_few_views(case.evidence.blocks)
    differences = gap.greatest.sim_scores.mean(axis=0) - real.score
    group = np.digitize(np.sqrt(areas(real.xyxy)), SIZE_EDGES)
    by_size = {
        GROUPS["size"][size]: (int((group == size).sum()), float(differences[group == size].mean()))
        for size in np.unique(group)
    }
    return distributions(gap, by_size)


def distributions(gap: Gap, by_size: Mapping[str, tuple[int, float]]) -> Finding:
    """It is a gap only if no share of label error closes it, and a pass only if none opens it.

    `by_size` has each group's number of rocks, and its bias.
    """
    least = gap.least
    assert least.noise_floor is not None
    limit = max(least.noise_floor, SMALLEST_GAP)
    figures = f"{_in_words(gap)}, and a perfect simulator stays under {limit:.3f}."
    if is_gap(least):
        return Finding(Status.FAIL, figures, least.ipd, limit, [_where_the_gap_is(gap, by_size)])
    undecided = is_too_noisy(gap) or is_gap(gap.greatest)
    return Finding(Status.UNDECIDED if undecided else Status.PASS, figures, least.ipd, limit)


def rocks(case: Case, loosened: float) -> Finding:
    """Errors that cancel leave the distributions alike."""
    if case.margins is None:
        return too_few_views(case.evidence.blocks)
    paired = case.paired_ipd
    limit = max(FLICKER + LABEL_SHARE * case.label_scatter, loosened)
    failed = paired - case.margins.paired_ipd > limit
    text = f"A rock's two scores differ by {paired:.3f} on average, and flicker and labels explain up to {limit:.3f}."
    advice = f"Single rocks score {paired:.2f} apart on average. Check the shapes and materials of those in the report."
    return Finding(status_of(failed), text, paired, limit, [advice] if failed else [])


def _in_words(gap: Gap) -> str:
    if gap.is_corrected:
        return f"Net of label error the IPD is {gap.least.ipd:.3f}"
    if f"{gap.least.ipd:.3f}" == f"{gap.greatest.ipd:.3f}":
        return f"The IPD is {gap.least.ipd:.3f}"
    return f"Net of label error the IPD lies between {gap.least.ipd:.3f} and {gap.greatest.ipd:.3f}"


def _where_the_gap_is(gap: Gap, by_size: Mapping[str, tuple[int, float]]) -> str:
    estimate, bias = gap.greatest, gap.greatest.bias
    if abs(bias) < estimate.ipd / 2:
        return f"The two sides' scores have much the same mean, and spread differently: an IPD of {estimate.ipd:.3f}."
    by = "by" if gap.least is gap.greatest else "by up to"
    sentence = f"Simulated rocks are too {'easy' if bias > 0 else 'hard'} to detect, {by} {abs(bias):.3f} in IoU"
    worst = max(by_size, key=lambda size: bias * by_size[size][0] * by_size[size][1], default=None)
    if worst and (own := by_size[worst][1]) / bias > STANDS_OUT:
        return f"{sentence}, and most of all those of {worst}, {by} {abs(own):.3f}."
    return f"{sentence}."
