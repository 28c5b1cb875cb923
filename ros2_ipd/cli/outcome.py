"""Printing a result, and the exit status that goes with it."""

import sys
from typing import TYPE_CHECKING, Annotated

import tyro
from pydantic import Field

from ros2_ipd.errors import IpdError
from ros2_ipd.settings.base import Settings

if TYPE_CHECKING:
    from ros2_ipd.run.result import Result

GATE_FAILED = 1


class JsonOption(Settings):
    as_json: Annotated[bool, tyro.conf.arg(name="json")] = Field(False, description="Print the result, alone, as JSON.")


class OutcomeOptions(JsonOption):
    max_ipd: float | None = Field(
        None, ge=0, description="Exit with 1 unless the IPD's interval stays at or below this, and the checks pass."
    )
    max_paired_ipd: float | None = Field(None, ge=0, description="The same for the paired IPD.")

    @property
    def gates(self) -> dict[str, float]:
        """Each gated figure's limit."""
        limits = {"ipd": self.max_ipd, "paired_ipd": self.max_paired_ipd}
        return {name: limit for name, limit in limits.items() if limit is not None}


def conclude(result: "Result", options: OutcomeOptions) -> int:
    """Print the result and apply the gates."""
    from ros2_ipd.report.summary import nothing_scored, summary_text
    from ros2_ipd.run.gates import failed_gates

    problem = nothing_scored(result)
    if options.as_json:
        print(result.to_json())
    elif not problem:
        print(summary_text(result))
    if problem:
        raise IpdError(problem)
    failures = failed_gates(result, options.gates)
    for failure in failures:
        print(f"Gate failed: {failure}", file=sys.stderr)
    return GATE_FAILED if failures else 0
