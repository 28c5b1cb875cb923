"""What /diagnostics, the log and the live page say of a run."""

from typing import NamedTuple

from ros2_ipd.report.summary import figure
from ros2_ipd.run.result import Result
from ros2_ipd.settings.nodes import MonitorSettings
from ros2_ipd.stats.verdict import Verdict
from ros2_ipd.stats.window import Level, Window, Windows

FIDELITY_FIGURES = ("verdict", "ipd", "net_ipd", "noise_floor", "paired_ipd", "bias", "agreement")
UNPAIRED_FIGURES = ("raw_ipd", "matched_share", "cpd")
FIDELITY_COUNTS = ("pairs", "unpaired_real", "unpaired_sim")


class Health(NamedTuple):
    level: Level
    message: str
    values: dict[str, object]


def fidelity_health(result: Result, windows: Windows, settings: MonitorSettings, without_simulator: int) -> Health:
    """The windows' alarm, unless the verdict is withheld or the simulator has stopped."""
    window = windows.first
    latest = window.judgement
    values = {name: getattr(result, name) for name in (*FIDELITY_FIGURES, *FIDELITY_COUNTS)}
    values |= {name: f"{check.status}: {check.text}" for name, check in result.checks.items()}
    values |= {"advice": " ".join(result.advice[:1]), "window_verdict": latest.verdict}
    values |= {"window_ipd": latest.summary.ipd, "window_agreement": window.agreement}
    values |= {f"window_{name}": check.status for name, check in latest.checks.items()}
    values |= {
        f"task {name}": f"{own.verdict}: IPD {figure(own, 'ipd')}" for name, own in list(result.tasks.items())[1:]
    }
    if result.is_unpaired:
        values |= {name: getattr(result, name) for name in UNPAIRED_FIGURES}
    window, with_task = windows.worst, f"With {windows.worst_task}: " if windows.worst_task else ""
    latest = window.judgement
    at_least_a_warning = max(window.level, Level.WARN)
    if without_simulator:
        return Health(
            at_least_a_warning, f"The simulator has sent nothing for {without_simulator} real frames.", values
        )
    if result.verdict is Verdict.WITHHELD:
        return Health(at_least_a_warning, result.verdict_text, values)
    if window.agreement is not None:
        found = _against(f"frames' detections agree by {window.agreement:.3f}", settings.alarm_agreement)
    elif latest.summary.ipd is not None:
        found = _against(f"frames have an IPD of {figure(latest.summary, 'ipd')}", settings.alarm_ipd)
    else:
        found = "" if window.cause else f"No rocks have been {'compared' if result.is_unpaired else 'paired'} yet."
    return Health(window.level, with_task + f"{window.cause} {found}".strip(), values)


def input_health(result: Result, trouble: str) -> Health:
    values: dict[str, object] = {"frames": result.frames, "refused_frames": result.refused_frames}
    values |= {reason.value: count for reason, count in result.skipped.items()}
    return Health(Level.WARN, trouble, values) if trouble else Health(Level.OK, "Frames are being matched.", values)


def log_line(result: Result, window: Window) -> str:
    """The figure so far and that of the window, or nothing while there is none."""
    if result.agreement is not None:
        total, latest = f"Agreement {figure(result, 'agreement')}", window.agreement
    elif result.ipd is not None:
        total, latest = f"IPD {figure(result, 'ipd')}", window.judgement.summary.ipd
    else:
        return ""
    return f"{total} over {result.frames} frames; window {latest or 0:.3f} {window.level.name}"


def _against(found: str, limit: float) -> str:
    return f"The latest {found}, and the limit is {limit:g}."
