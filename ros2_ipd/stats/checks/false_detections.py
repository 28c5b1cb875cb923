"""Whether the detector fires on as many things that are no rock on one side as on the other. IPD sees none of them."""

import numpy as np

from ros2_ipd.stats.chance import sign_flip_chance
from ros2_ipd.stats.checks import Case, Finding, Status, status_of, too_few_views

MOST_EXTRA = 0.05  # false detections for each paired rock
LEAST_RATIO = 2.0
CHANCE = 0.01
GROSS_RATIO = 5.0  # that bare counts must show, since some of them lie on rocks that only the other side labels
REAL_HAS_MORE = (
    "The real pictures have {} against {}. Add what the detector mistakes for rocks: "
    "rough ground, small unlabelled stones, shadows and clutter."
)
SIM_HAS_MORE = "The simulated pictures have {} against {}. Look for artefacts and unlabelled objects."


def false_detections(case: Case, loosened: float) -> Finding:
    """The figure is one side's extra false detections for each paired rock."""
    evidence, limit = case.evidence, max(MOST_EXTRA, loosened)
    if not evidence.can_resample:
        return too_few_views(case.evidence.blocks)
    if not evidence.is_whole:
        return _from_counts(case, limit)
    compared = np.array([not (frame.refusal or frame.unconfirmed) for frame in evidence.frames])
    real, sim = (
        evidence.by_frame(~rocks.labelled & rocks.in_view & ~rocks.excused, side) * compared
        for side, rocks in (("real", evidence.real), ("sim", evidence.sim))
    )
    parts = [np.ones(len(compared), bool), *(evidence.streams if len(evidence.streams) > 1 else ())]
    findings = []
    for part in parts:  # two streams' differences may cancel
        by_block = np.bincount(evidence.block[part], ((real - sim) * evidence.weight)[part])
        counts = int(real[part].sum()), int(sim[part].sum())
        extra = abs(counts[0] - counts[1]) / max(evidence.pairs_by_frame[part].sum(), 1)
        is_large = extra > limit and max(counts) >= LEAST_RATIO * min(counts)
        failed = is_large and sign_flip_chance(by_block) < CHANCE / len(parts)
        where = "" if part.all() else f"In stream {evidence.frames[part.argmax()].stream}: "
        text = f"{where}{counts[0]} real and {counts[1]} simulated detections have neither a label nor a twin."
        findings.append(Finding(status_of(failed), text, extra, limit, [where + _advice(*counts)] if failed else []))
    return next((finding for finding in findings if finding.status is Status.FAIL), findings[0])


def _from_counts(case: Case, limit: float) -> Finding:
    counts = case.tally.counts.false_real, case.tally.counts.false_sim
    extra = abs(counts[0] - counts[1]) / case.tally.accumulator.pairs
    text = (
        f"There are {counts[0]} real and {counts[1]} simulated false detections. Release 0.1.0 kept only their number."
    )
    if extra <= limit:
        return Finding(Status.PASS, text, extra, limit)
    if max(counts) < GROSS_RATIO * (min(counts) + 2):
        return Finding(Status.UNDECIDED, text, extra, limit)
    return Finding(Status.FAIL, text, extra, limit, [_advice(*counts)])


def _advice(real: int, sim: int) -> str:
    return (REAL_HAS_MORE if real > sim else SIM_HAS_MORE).format(f"{max(real, sim)} false detections", min(real, sim))
