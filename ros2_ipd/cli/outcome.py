"""Printing a result, and the exit status that goes with it."""

import json
import sys
from typing import Annotated, Any

import tyro
from pydantic import Field

from ros2_ipd.errors import IpdError
from ros2_ipd.settings.base import Settings


class JsonOption(Settings):
    as_json: Annotated[bool, tyro.conf.arg(name="json")] = Field(False, description="Print the result, alone, as JSON.")


class OutcomeOptions(JsonOption):
    max_ipd: float | None = Field(
        None, ge=0, description="Exit with 1 unless the IPD's interval stays at or below this."
    )
    max_paired_ipd: float | None = Field(None, ge=0, description="The same for the paired IPD.")


def conclude(result: dict[str, Any], options: OutcomeOptions) -> int:
    """Print the result and apply the gates."""
    from ros2_ipd.run.result import nothing_scored, summary_text
    from ros2_ipd.stats.verdict import UNDECIDED

    problem = nothing_scored(result)
    if options.as_json:
        print(json.dumps(result, indent=2))
    elif not problem:
        print(summary_text(result))
    if problem:
        raise IpdError(problem)
    gates = {name: limit for name in ("ipd", "paired_ipd") if (limit := getattr(options, f"max_{name}")) is not None}
    if gates and (result["verdict"] in UNDECIDED or result["partial"]):
        raise IpdError(
            f"The gate cannot decide. {'The run is unfinished.' if result['partial'] else result['verdict_text']}"
        )
    failed = [name for name, limit in gates.items() if result[f"{name}_interval"][1] > limit]
    for name in failed:
        print(
            f"Gate failed: {name} may be as high as {result[f'{name}_interval'][1]:.3f}, over {gates[name]:g}.",
            file=sys.stderr,
        )
    return 1 if failed else 0
