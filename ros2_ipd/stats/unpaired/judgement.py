"""From the table of an unpaired run to its figures, its checks and its verdict."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from ros2_ipd.arrays import Array, Floats
from ros2_ipd.settings.judging import CHECK_NAMES, CheckName
from ros2_ipd.skips import BROKEN
from ros2_ipd.stats.accumulator import STEPS, Summary, interval_around
from ros2_ipd.stats.breakdown import GROUPS, SIZE_EDGES, GroupFigures
from ros2_ipd.stats.checks import Finding, Status
from ros2_ipd.stats.gap import Gap
from ros2_ipd.stats.label_doubts import label_doubt
from ros2_ipd.stats.sweep import columns_to_sweep
from ros2_ipd.stats.tally import Tally
from ros2_ipd.stats.terms import AtConfidence, Judgement, Terms, Unpaired, advice_of, apply_waiver
from ros2_ipd.stats.uncertainty import LEVEL, rough_noise
from ros2_ipd.stats.unpaired import checks
from ros2_ipd.stats.unpaired.comparison import Comparison, Sets, cdf
from ros2_ipd.stats.unpaired.cpd import contextualized_difference
from ros2_ipd.stats.unpaired.gap import measure_gap
from ros2_ipd.stats.unpaired.rock_set import RockSet
from ros2_ipd.stats.verdict import MOST, Amount, Verdict, verdict_of
from ros2_ipd.table import CONFIDENCES, ScoredFrame

CHECKS: dict[CheckName, Callable[[checks.Case, float], Finding]] = {
    "coverage": checks.coverage,
    "look": checks.look,
    "stretches": checks.stretches,
    "classes": checks.classes,
    "false_detections": checks.false_detections,
    "scores": checks.scores,
}
PLOTTED_STEPS = 100
LEAST_WEIGHT = 0.25  # of a group's simulated rocks, against the share of the real ones that it has


def judge_unpaired(tally: Tally, frames: Sequence[ScoredFrame], terms: Terms) -> Judgement:
    """All figures are of the `frames`."""
    real, sim = RockSet(frames, "real"), RockSet(frames, "sim")
    if not (len(real) and len(sim)):
        lacks = (
            "neither side has"
            if not (len(real) or len(sim))
            else f"the {'simulated' if len(real) else 'real'} side has no"
        )
        why = f"So far {lacks} labelled rocks."
        return _without_figures(Verdict.TOO_LITTLE_DATA, f"Too little data. {why}", why, Unpaired())
    if doubt := label_doubt(real.rocks, sim.rocks):
        tally = replace(tally, doubts=[*tally.doubts, doubt])
    sets = Sets.of(real, sim)
    figures = _figures(sets, terms)
    withheld = _why_withheld(tally, sets)
    if not sets.cover.rows.any():
        judgement = _without_figures(Verdict.WITHHELD, f"No verdict. {withheld}", withheld, figures)
        return replace(judgement, advice=[checks.lacking_in_words(sets.cover.lacking)])
    comparison = Comparison(sets, sets.cover.rows)
    withheld = withheld or _why_hollow(sets, comparison)
    gap, label_error = measure_gap(sets, comparison, terms)
    breakdown = _breakdown(sets, comparison)
    case = checks.Case(tally, sets, comparison, gap, breakdown["size"], terms.gate_limit)
    findings = {name: apply_waiver(name, partial(check, case), terms.waivers) for name, check in CHECKS.items()}
    summary = _summary(sets, comparison, gap)
    bias_margin = summary.bias_interval[1] - gap.raw.bias if summary.bias_interval else 1.0
    blocks = min(real.block_count, sim.block_count)
    amount = Amount(min(real.frames, sim.frames), blocks, bias_margin)
    verdict, text = verdict_of(withheld, gap, findings, amount)
    columns = columns_to_sweep((real.rocks, sim.rocks), terms.confidence)
    by_confidence = [_at_confidence(column, case, findings, terms, amount) for column in columns]
    curves = {
        "real": cdf(real.rocks.score[comparison.chosen], None, PLOTTED_STEPS),
        "sim": cdf(sim.rocks.score, None, PLOTTED_STEPS),
        "sim_weighted": cdf(sim.rocks.score, comparison.weights, PLOTTED_STEPS),
    }
    noises = [
        rough_noise(side.rocks.score - side.rocks.score.mean(), side.frame, side.block_count) for side in (real, sim)
    ]
    return Judgement(
        summary,
        verdict,
        text,
        {name: findings.get(name, checks.NEEDS_TWINS) for name in CHECK_NAMES},
        advice_of(findings),
        gap,
        label_error,
        withheld,
        math.hypot(*noises),
        by_confidence,
        replace(figures, distributions={name: curve.round(4).tolist() for name, curve in curves.items()}),
        breakdown,
    )


def _at_confidence(
    column: int, case: checks.Case, findings: dict[CheckName, Finding], terms: Terms, amount: Amount
) -> AtConfidence:
    sets, comparison, gap = case.sets, case.comparison, case.gap
    if any((side.rocks.sweep[:, column] != side.rocks.score).any() for side in (sets.real, sets.sim)):
        sets = sets.at_confidence(column)
        if not sets.cover.rows.any():
            return AtConfidence(CONFIDENCES[column], Verdict.WITHHELD, None, None, None)
        comparison = comparison if sets.cover is case.sets.cover else Comparison(sets, sets.cover.rows)
        gap, _ = measure_gap(sets, comparison, terms)
    verdict, _ = verdict_of(_why_withheld(case.tally, sets) or _why_hollow(sets, comparison), gap, findings, amount)
    return AtConfidence(CONFIDENCES[column], verdict, gap.raw.ipd, gap.raw.interval, gap.least.noise_floor)


def _without_figures(verdict: Verdict, text: str, why: str, figures: Unpaired) -> Judgement:
    findings = {name: Finding(Status.UNDECIDED, why) if name in CHECKS else checks.NEEDS_TWINS for name in CHECK_NAMES}
    withheld = why if verdict is Verdict.WITHHELD else ""
    return Judgement(Summary(), verdict, text, findings, [], withheld_because=withheld, unpaired=figures, breakdown={})


def _figures(sets: Sets, terms: Terms) -> Unpaired:
    real, sim = (cdf(side.rocks.score, None, STEPS) for side in (sets.real, sets.sim))
    cpd, rocks = contextualized_difference(sets.real, sets.sim, terms.cpd) if terms.cpd else (None, 0)
    return Unpaired(float(np.abs(real - sim).mean()), float(sets.cover.rows.mean()), sets.cover.lacking, cpd, rocks)


def _why_withheld(tally: Tally, sets: Sets) -> str:
    if tally.doubts:
        return tally.doubts[0]
    if (share := tally.counts.frames / (tally.counts.frames + sum(tally.skipped[reason] for reason in BROKEN))) < MOST:
        return f"Only {share:.0%} of the frames could be read."
    if (share := sets.cover.rows.mean()) < MOST:
        lacking = checks.lacking_in_words(sets.cover.lacking)
        return f"Only {share:.0%} of the real rocks have their like in simulation. {lacking}"
    return ""


def _why_hollow(sets: Sets, comparison: Comparison) -> str:
    missed = min(
        np.mean(sets.real.rocks.score[comparison.chosen] == 0), comparison.weights @ (sets.sim.rocks.score == 0)
    )
    if missed > MOST:
        return "The detector misses most rocks on both sides. Does it suit these images and classes?"
    return ""


def _summary(sets: Sets, comparison: Comparison, gap: Gap) -> Summary:
    real, raw = sets.real.rocks.score, gap.raw
    mean = float(real[comparison.chosen].mean())
    summary = Summary(0, raw.ipd, raw.interval, gap.least.noise_floor, bias=raw.bias, mean_iou_real=mean)
    summary = replace(summary, mean_iou_sim=mean + raw.bias, blocks=min(sets.real.block_count, sets.sim.block_count))
    if not comparison.can_resample:
        return summary
    errors = comparison.errors(real, raw.sim_scores).mean(axis=1)  # the area between two CDFs, with its sign
    margin = comparison.widening * float(np.quantile(np.abs(errors), LEVEL))
    return replace(summary, bias_interval=interval_around(raw.bias, margin, least=-1.0))


def _breakdown(sets: Sets, comparison: Comparison) -> dict[str, dict[str, GroupFigures]]:
    """`pairs` counts a group's real rocks."""
    real, sim = sets.real.rocks, sets.sim.rocks
    sizes = [
        np.take(GROUPS["size"], np.digitize(np.exp(each.size) * sets.image_side, SIZE_EDGES))
        for each in (sets.real_contexts, sets.sim_contexts)
    ]

    def groups(names: Sequence[str], ours: Array, theirs: Array) -> dict[str, GroupFigures]:
        figures = {}
        for name in names:
            scores: Floats = real.score[comparison.chosen & (ours == name)]
            weights = comparison.weights * (theirs == name)
            if len(scores) and weights.sum() > LEAST_WEIGHT * len(scores) / comparison.chosen.sum():
                gaps = cdf(scores, None, PLOTTED_STEPS) - cdf(sim.score, weights, PLOTTED_STEPS)
                figures[name] = GroupFigures(len(scores), float(np.abs(gaps).mean()), None, float(gaps.mean()))
        return figures

    return {
        "size": groups(GROUPS["size"], *sizes),
        "class": groups(np.unique(real.classes).tolist(), real.classes, sim.classes),
    }
