"""From a run's table to its checks, its verdict and its advice."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial

import numpy as np

from ros2_ipd.settings.judging import CHECK_NAMES, CheckName
from ros2_ipd.stats.checks import Case, Finding, Status
from ros2_ipd.stats.checks.coverage import coverage
from ros2_ipd.stats.checks.false_detections import false_detections
from ros2_ipd.stats.checks.look import look
from ros2_ipd.stats.checks.parts import classes, stretches
from ros2_ipd.stats.checks.scores import rocks, scores
from ros2_ipd.stats.evidence import Evidence
from ros2_ipd.stats.gap import distance, measure_gap
from ros2_ipd.stats.label_doubts import label_doubt
from ros2_ipd.stats.label_error import (
    FEWEST_SECOND_ROCKS,
    NO_ERRORS,
    Errors,
    Relabeller,
    residual_errors,
    second_label_errors,
    without_copies,
)
from ros2_ipd.stats.sweep import columns_to_sweep
from ros2_ipd.stats.tally import Tally
from ros2_ipd.stats.terms import AtConfidence, Judgement, Terms, advice_of, apply_waiver
from ros2_ipd.stats.uncertainty import margins, rough_noise
from ros2_ipd.stats.verdict import Amount, Verdict, no_labels_text, verdict_of, why_withheld
from ros2_ipd.table import CONFIDENCES, ScoredFrame

CHECKS: dict[CheckName, Callable[[Case, float], Finding]] = {
    "coverage": coverage,
    "look": look,
    "stretches": stretches,
    "classes": classes,
    "false_detections": false_detections,
    "scores": scores,
    "rocks": rocks,
}
"""In the order in which to mend them: each can cause those after it to fail."""
SAMPLE_WIDENING = 1.2  # of the margins that a sample gives, so that none is narrower than the whole run's


def judge(
    tally: Tally, frames: Iterable[ScoredFrame], terms: Terms, is_sample: bool = False, origin: int | None = None
) -> Judgement:
    """The figures are the `tally`'s. Their uncertainty, and the checks, come from the `frames`.

    `origin` is the stamp from which times are told.
    """
    if terms.unpaired:
        from ros2_ipd.stats.unpaired.judgement import judge_unpaired  # SciPy and Numba would slow every other run

        return judge_unpaired(tally, list(frames), terms)
    figures = tally.accumulator.figures()
    if terms.labels == "none":
        no_labels = Finding(Status.NOT_APPLICABLE, "There are no labels.")
        return Judgement(figures, Verdict.NO_LABELS, no_labels_text(tally), dict.fromkeys(CHECK_NAMES, no_labels), [])
    evidence, widening = Evidence(list(frames), origin), SAMPLE_WIDENING if is_sample else 1.0
    if doubt := label_doubt(evidence.real, evidence.sim):
        tally = replace(tally, doubts=[*tally.doubts, doubt])
    case, errors = Case(tally, evidence, None, None, gate_limit=terms.gate_limit), NO_ERRORS
    if figures.ipd is not None and figures.paired_ipd is not None and len(evidence.pair_frame):
        case, errors = _with_gap(replace(case, paired_ipd=figures.paired_ipd), figures.ipd, terms, widening)
    findings = {name: apply_waiver(name, partial(check, case), terms.waivers) for name, check in CHECKS.items()}
    verdict, text = _verdict(case, findings)
    summary, noise = figures.with_margins(case.margins, evidence.blocks), 0.0
    if case.gap:
        summary = replace(summary, noise_floor=case.gap.least.noise_floor)
        differences = case.gap.least.sim_scores.mean(axis=0) - evidence.pairs.real.score
        noise = rough_noise(differences, evidence.pair_frame, evidence.blocks)
    return Judgement(
        summary,
        verdict,
        text,
        {name: findings[name] for name in CHECK_NAMES},
        advice_of(findings),
        case.gap,
        errors.typical if len(errors.edges) else None,
        why_withheld(tally),
        noise,
        _by_confidence(case, findings, terms, widening),
    )


def label_errors(evidence: Evidence, terms: Terms) -> tuple[Errors, Errors | None]:
    """Their upper bound, and what second labels measure, where there are enough."""
    residuals = residual_errors(evidence, projected=terms.labels == "projected") if terms.is_overlap else NO_ERRORS
    relabelled = terms.relabelled if residuals.is_negligible else without_copies(terms.relabelled)
    is_measured = len(relabelled) >= FEWEST_SECOND_ROCKS and len(residuals.edges)
    return residuals, second_label_errors(relabelled, residuals) if is_measured else None


def _with_gap(case: Case, ipd: float, terms: Terms, widening: float) -> tuple[Case, Errors]:
    evidence = case.evidence
    residuals, measured = label_errors(evidence, terms)
    errors, scatter = residuals if measured is None else measured, 0.0
    if not errors.is_negligible:
        scatter = float(np.abs(Relabeller.of_pairs(evidence, errors).scores(1) - evidence.pairs.sim.score).mean())
    gap = measure_gap(evidence, ipd, residuals, measured, widening)
    return replace(case, gap=gap, margins=margins(evidence.table(), widening), label_scatter=scatter), errors


def _verdict(case: Case, findings: dict[CheckName, Finding]) -> tuple[Verdict, str]:
    amount = Amount(case.tally.counts.paired_frames, case.evidence.blocks, case.margins.bias if case.margins else 1.0)
    return verdict_of(why_withheld(case.tally), case.gap, findings, amount)


def _by_confidence(case: Case, findings: dict[CheckName, Finding], terms: Terms, widening: float) -> list[AtConfidence]:
    swept = []
    for column in columns_to_sweep(case.evidence.pairs, terms.confidence):
        own = case
        if any((side.sweep[:, column] != side.score).any() for side in case.evidence.pairs):
            evidence = case.evidence.at_confidence(column)
            real, sim = (side.score for side in evidence.pairs)
            missed = round(case.tally.accumulator.pairs * float(np.mean((real == 0) & (sim == 0))))
            tally = replace(case.tally, counts=replace(case.tally.counts, missed_on_both=missed))
            own = replace(case, tally=tally, evidence=evidence, paired_ipd=float(np.abs(real - sim).mean()))
            own, _ = _with_gap(own, distance(real, sim), terms, widening)
        assert own.gap
        verdict, _ = _verdict(own, findings | {"rocks": apply_waiver("rocks", partial(rocks, own), terms.waivers)})
        raw = own.gap.raw
        swept.append(AtConfidence(CONFIDENCES[column], verdict, raw.ipd, raw.interval, own.gap.least.noise_floor))
    return swept
