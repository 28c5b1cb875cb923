"""What goes into a judgement and what comes out, with twins or without."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from ros2_ipd.arrays import Floats
from ros2_ipd.settings.judging import CheckName, CpdParameters
from ros2_ipd.stats.accumulator import Interval, Summary
from ros2_ipd.stats.breakdown import GroupFigures
from ros2_ipd.stats.checks import Finding, Status
from ros2_ipd.stats.gap import Gap
from ros2_ipd.stats.verdict import Verdict


@dataclass(frozen=True, eq=False)
class Terms:
    """What the user has said about how to judge."""

    labels: str = "given"
    waivers: Mapping[CheckName, float | None] = field(default_factory=dict)
    """A looser limit, or None to set the check aside."""
    gate_limit: float | None = None
    relabelled: Floats = field(default_factory=lambda: np.empty((0, 9)))
    """Rocks that were labelled twice: a frame's number, and both boxes."""
    unpaired: bool = False
    cpd: CpdParameters | None = None
    is_overlap: bool = True
    """False for a user's own task, on whose scores the effect of label error is not known."""
    confidence: float | None = None
    """The run's. If it is given, the run is judged at the other `CONFIDENCES` too."""


@dataclass(frozen=True)
class AtConfidence:
    """The scores at another threshold. The checks other than `scores` and `rocks` are the run's own."""

    confidence: float
    verdict: Verdict
    ipd: float | None
    ipd_interval: Interval | None
    noise_floor: float | None


@dataclass(frozen=True)
class Unpaired:
    """The figures that only sets without twins have."""

    raw_ipd: float | None = None
    matched_share: float | None = None
    uncovered: dict[str, int] = field(default_factory=dict)
    """What the simulated set lacks, in words, and how many real rocks each leaves out."""
    cpd: float | None = None
    cpd_rocks: int = 0
    distributions: dict[str, list[float]] = field(default_factory=dict)
    """The share of rocks at or below scores from 0 to 1: real, simulated, and simulated once weighted."""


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
    withheld_because: str = ""
    rough_noise: float = 0.0
    """What stands for the noise floor where there are too few views for one."""
    by_confidence: Sequence[AtConfidence] = ()
    unpaired: Unpaired = field(default_factory=Unpaired)
    breakdown: dict[str, dict[str, GroupFigures]] | None = None
    """Where the tally has none."""


def apply_waiver(
    name: CheckName, check: Callable[[float], Finding], waivers: Mapping[CheckName, float | None]
) -> Finding:
    """`check` takes a loosened limit. A waiver leaves on the record what it excuses."""
    finding = check(0.0)
    if name not in waivers or finding.status is Status.NOT_APPLICABLE:
        return finding
    limit = waivers[name]
    if limit is None:
        return replace(finding, status=Status.WAIVED, text=f"Set aside. {finding.text}")
    loosened = check(limit)
    if finding.status is Status.FAIL and loosened.status is not Status.FAIL:
        return replace(
            finding, status=Status.WAIVED, text=f"Loosened to {limit:g}. {finding.text}", limit=loosened.limit
        )
    return loosened


def advice_of(findings: Mapping[CheckName, Finding]) -> list[str]:
    """What fails comes first, and then what is only worth knowing."""
    failed_first = sorted(findings.values(), key=lambda each: (each.status is not Status.FAIL, not each.explains_all))
    return [sentence for finding in failed_first for sentence in finding.advice]
