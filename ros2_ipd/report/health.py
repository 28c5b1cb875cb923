"""The line that /diagnostics and the live page show."""

from typing import Any

from ros2_ipd.run.result import Result, figure
from ros2_ipd.settings.nodes import MonitorSettings
from ros2_ipd.stats.window import Level


def fidelity_health(
    result: Result, window: dict[str, Any], alarm: Level, settings: MonitorSettings
) -> tuple[Level, str]:
    """The window's alarm, unless the number is hollow."""
    if result["verdict"] == "withheld":
        return max(alarm, Level.WARN), result["verdict_text"]
    if window["agreement"] is not None:
        least = settings.alarm_agreement
        return (
            alarm,
            f"The latest frames' detections agree by {figure(window, 'agreement')}, and the limit is {least:g}.",
        )
    if window["ipd"] is None:
        return Level.OK, "No rocks have been paired yet."
    return alarm, f"The latest frames have an IPD of {figure(window, 'ipd')}, and the limit is {settings.alarm_ipd:g}."
