"""The checks that a verdict rests on. Each is a function of a `Case`, and of a limit that the user has loosened.

A check fails on a difference that is both beyond chance and large enough to matter.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum
from typing import NamedTuple

from ros2_ipd.stats.evidence import Evidence
from ros2_ipd.stats.gap import Gap
from ros2_ipd.stats.tally import Tally
from ros2_ipd.stats.uncertainty import Margins


class Status(str, Enum):
    PASS = "pass"
    FAIL = "fail"
    UNDECIDED = "undecided"
    WAIVED = "waived"
    NOT_APPLICABLE = "not_applicable"

    def __str__(self) -> str:
        return self.value


class Fault(NamedTuple):
    """One of the ways in which a check can fail."""

    size: float
    """In multiples of its limit."""
    fails: bool


@dataclass(frozen=True)
class Finding:
    status: Status
    text: str
    figure: float | None = None
    limit: float | None = None
    """The figure is in the units of `--waive CHECK=LIMIT`."""
    advice: Sequence[str] = ()
    explains_all: bool = False
    """Whether the other checks' failures follow from this one."""
    faults: Mapping[str, Fault] = field(default_factory=dict)
    """By names that are the same in every run, since the figure is only the worst one's."""


@dataclass(frozen=True, eq=False)
class Case:
    """All that is known of a run."""

    tally: Tally
    evidence: Evidence
    gap: Gap | None
    """None with no pairs."""
    margins: Margins | None
    """None under ten blocks."""
    label_scatter: float = 0.0
    """How much the labels' error alone could move a rock's score, on average."""
    gate_limit: float | None = None
    paired_ipd: float = 0.0


NO_PAIRS = Finding(Status.UNDECIDED, "No rocks are paired.")
NOT_RECORDED = Finding(Status.UNDECIDED, "Release 0.1.0 did not record what this needs. Score the run again.")


def too_few_views(blocks: int) -> Finding:
    return Finding(Status.UNDECIDED, f"It needs ten independent views, and there are {blocks}.")


def status_of(failed: bool) -> Status:
    return Status.FAIL if failed else Status.PASS
