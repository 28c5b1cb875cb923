"""From a run's table to its checks, its verdict and its advice."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from ros2_ipd.arrays import Floats
from ros2_ipd.settings.judging import CHECK_NAMES, CheckName
from ros2_ipd.stats.accumulator import Summary
from ros2_ipd.stats.checks import Case, Finding, Status
from ros2_ipd.stats.checks.coverage import coverage
from ros2_ipd.stats.checks.false_detections import false_detections
from ros2_ipd.stats.checks.look import look
from ros2_ipd.stats.checks.parts import classes, stretches
from ros2_ipd.stats.checks.scores import rocks, scores
from ros2_ipd.stats.evidence import Evidence
from ros2_ipd.stats.gap import Gap, measure_gap
from ros2_ipd.stats.label_error import (
    FEWEST_SECOND_ROCKS,
    Errors,
    Relabeller,
    residual_errors,
    second_label_errors,
    without_copies,
)
from ros2_ipd.stats.tally import Tally
from ros2_ipd.stats.uncertainty import margins
from ros2_ipd.stats.verdict import Verdict, no_labels_text, verdict_of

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


@dataclass(frozen=True, eq=False)
class Terms:
    """What the user has said about how to judge."""

    labels: str = "given"
    waivers: Mapping[CheckName, float | None] = field(default_factory=dict)
    """A looser limit, or None to set the check aside."""
    gate_limit: float | None = None
    relabelled: Floats = field(default_factory=lambda: np.empty((0, 9)))
    """Rocks that were labelled twice: a frame's number, and both boxes."""


@dataclass(frozen=True, eq=False)
class Judgement:
    summary: Summary
    verdict: Verdict
    text: str
    checks: dict[CheckName, Finding]
    advice: list[str]
    gap: Gap | None = None
    label_error: float | None = None
    """The standard deviation of a real box's edge, as a share of the box: measured, or else its upper bound."""


def judge(tally: Tally, evidence: Evidence, terms: Terms, is_sample: bool = False) -> Judgement:
    """The figures are the `tally`'s. Their uncertainty, and the checks, come from the `evidence`."""
    figures = tally.accumulator.figures()
    if terms.labels == "none":
        no_labels = Finding(Status.NOT_APPLICABLE, "There are no labels.")
        return Judgement(figures, Verdict.NO_LABELS, no_labels_text(tally), dict.fromkeys(CHECK_NAMES, no_labels), [])
    case, errors = Case(tally, evidence, None, None, gate_limit=terms.gate_limit), None
    if figures.ipd is not None and len(evidence.pair_frame):
        case, errors = _with_gap(case, figures.ipd, terms, SAMPLE_WIDENING if is_sample else 1.0)
    findings = {name: _apply(name, check, case, terms.waivers) for name, check in CHECKS.items()}
    verdict, text = verdict_of(case, findings)
    summary = figures.with_margins(case.margins, evidence.blocks)
    if case.gap:
        summary = replace(summary, noise_floor=case.gap.least.noise_floor)
    checks = {name: findings[name] for name in CHECK_NAMES}
    label_error = errors.typical if errors is not None and len(errors.edges) else None
    return Judgement(summary, verdict, text, checks, _advice(list(findings.values())), case.gap, label_error)


def label_errors(evidence: Evidence, terms: Terms) -> tuple[Errors, Errors | None]:
    """Their upper bound, and what second labels measure, where there are enough."""
    residuals = residual_errors(evidence, projected=terms.labels == "projected")
    relabelled = terms.relabelled if residuals.is_negligible else without_copies(terms.relabelled)
    is_measured = len(relabelled) >= FEWEST_SECOND_ROCKS and len(residuals.edges)
    return residuals, second_label_errors(relabelled, residuals) if is_measured else None


def _with_gap(case: Case, ipd: float, terms: Terms, widening: float) -> tuple[Case, Errors]:
    evidence = case.evidence
    residuals, measured = label_errors(evidence, terms)
    errors, scatter = residuals if measured is None else measured, 0.0
    if not errors.is_negligible:
        scatter = float(np.abs(Relabeller(evidence, errors).scores(1) - evidence.pairs.sim.score).mean())
    gap = measure_gap(evidence, ipd, residuals, measured, widening)
    return replace(case, gap=gap, margins=margins(evidence.table(), widening), label_scatter=scatter), errors


def _apply(
    name: CheckName, check: Callable[[Case, float], Finding], case: Case, waivers: Mapping[CheckName, float | None]
) -> Finding:
    """A waiver leaves on the record what it excuses."""
    finding = check(case, 0.0)
    if name not in waivers or finding.status is Status.NOT_APPLICABLE:
        return finding
    limit = waivers[name]
    if limit is None:
        return replace(finding, status=Status.WAIVED, text=f"Set aside. {finding.text}")
    loosened = check(case, limit)
    if finding.status is Status.FAIL and loosened.status is not Status.FAIL:
        return replace(
            finding, status=Status.WAIVED, text=f"Loosened to {limit:g}. {finding.text}", limit=loosened.limit
        )
    return loosened


def _advice(findings: Sequence[Finding]) -> list[str]:
    """What fails comes first, and then what is only worth knowing."""
    failed_first = sorted(findings, key=lambda finding: (finding.status is not Status.FAIL, not finding.explains_all))
    return [sentence for finding in failed_first for sentence in finding.advice]
