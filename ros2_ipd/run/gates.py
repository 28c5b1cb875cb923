"""Whether a result is good enough for a CI job to pass."""

from collections.abc import Mapping

from ros2_ipd.errors import IpdError
from ros2_ipd.run.result import Result
from ros2_ipd.stats.verdict import UNDECIDED


def failed_gates(result: Result, limits: Mapping[str, float]) -> list[str]:
    """A sentence for each figure whose interval reaches over its limit. Raises where there is no verdict to go by."""
    if limits and result.partial:
        raise IpdError("The gate cannot decide. The run is unfinished.")
    if limits and result.verdict in UNDECIDED:
        raise IpdError(f"The gate cannot decide. {result.verdict_text}")
    highs = {name: getattr(result, f"{name}_interval")[1] for name in limits}
    return [
        f"{name} may be as high as {high:.3f}, over {limits[name]:g}."
        for name, high in highs.items()
        if high > limits[name]
    ]
