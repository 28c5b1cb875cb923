"""The line that /diagnostics and the live page show."""

from typing import Any

from ros2_ipd.metric.window import Level
from ros2_ipd.report.result import Result, figure


def fidelity_health(result: Result, window: dict[str, Any], alarm: Level, limit: float) -> tuple[Level, str]:
    """The window's alarm, unless the number is hollow."""
    if result["verdict"] == "withheld":
        return max(alarm, Level.WARN), result["verdict_text"]
    if window["ipd"] is None:
        return Level.OK, "No rocks have been paired yet."
    return alarm, f"The latest frames have an IPD of {figure(window, 'ipd')}, and the limit is {limit:g}."
