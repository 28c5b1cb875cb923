"""Results as text, for a terminal or a log."""

from collections import Counter

from ros2_ipd.run.ranking import RankedRun, Ranking
from ros2_ipd.run.result import Figures, Result
from ros2_ipd.skips import describe_skips
from ros2_ipd.stats.checks import Status
from ros2_ipd.stats.verdict import Verdict
from ros2_ipd.text import printable


def figure(figures: object, name: str) -> str:
    """One of the `figures` with its interval, if it has one."""
    value, interval = getattr(figures, name), getattr(figures, f"{name}_interval", None)
    style = "+.3f" if name == "bias" else ".3f"
    text = "unknown" if value is None else format(value, style)
    return f"{text} ({interval[0]:{style}} to {interval[1]:{style}})" if interval else text


def figure_rows(result: Result) -> dict[str, str]:
    rows = {"Agreement": figure(result, "agreement")} if result.verdict is Verdict.NO_LABELS else _ipd_rows(result)
    if swept := [f"{at.ipd:.3f} at {at.confidence:g}" for at in result.by_confidence if at.ipd is not None]:
        rows["Confidence"] = f"IPD {', '.join(swept)}"
    rows["Frames"] = f"{result.frames} scored; skipped: {describe_skips(Counter(result.skipped))}"
    rows["Detector"] = result.detector
    if result.tag:
        rows["Tag"] = result.tag
    return rows


def summary_text(result: Result) -> str:
    lines = [*filter(None, [result.verdict_text, result.holds_text]), ""]
    lines += [f"  {name:<11} {text}" for name, text in figure_rows(result).items() if text]
    if len(result.tasks) > 1:
        width = max(map(len, result.tasks))
        lines += ["", *(f"  {name:<{width}}  {task_text(own)}" for name, own in result.tasks.items())]
    if result.verdict is not Verdict.NO_LABELS:
        lines += [
            "",
            *(f"  {name:<17} {_shown(check.status):<10} {check.text}" for name, check in result.checks.items()),
            "",
        ]
        first = "Fix first" if any(check.status is Status.FAIL for check in result.checks.values()) else "Advice"
        lines += [f"{'Then' if number else first}: {sentence}" for number, sentence in enumerate(result.advice)]
    lines += [f"Note: {note}" for note in result.notes if note not in result.verdict_text]
    if result.partial:
        lines.append("Note: this is part of the input only. Run again with --resume to finish.")
    return printable("\n".join(lines).strip())


def task_text(own: Figures) -> str:
    if own.verdict is Verdict.NO_LABELS:
        return f"agreement {figure(own, 'agreement')}"
    failed = [name for name, check in own.checks.items() if check.status is Status.FAIL]
    why = f"; fails {', '.join(failed)}" if failed else ""
    return f"IPD {figure(own, 'ipd')}, {own.verdict}{why}. {own.withheld_because}".strip()


def _shown(status: Status) -> str:
    return {Status.FAIL: "FAIL", Status.NOT_APPLICABLE: "-"}.get(status, status.value)


def net_ipd_text(result: Result) -> str:
    """The IPD net of label error, or the range in which it lies. Nothing where that is the IPD itself."""
    error = f"{result.label_error or 0:.1%} of a box at each edge"
    if result.net_ipd is not None:
        return f"{figure(result, 'net_ipd')}, for a label error of {error}"
    if result.net_ipd_range and result.net_ipd_range[0] != result.net_ipd_range[1]:
        return "{:.3f} to {:.3f}".format(*result.net_ipd_range) + f", for a label error of up to {error}"
    return ""


def _ipd_rows(result: Result) -> dict[str, str]:
    twinned, missed = result.paired_real_share or 0, result.missed_on_both_share or 0
    rows = {
        "IPD": f"{figure(result, 'ipd')}, noise floor {figure(result, 'noise_floor')}",
        "Net IPD": net_ipd_text(result),
        "Paired IPD": "" if result.is_unpaired else figure(result, "paired_ipd"),
        "Bias": f"{figure(result, 'bias')}, simulated minus real",
        "Mean IoU": f"{figure(result, 'mean_iou_real')} real, {figure(result, 'mean_iou_sim')} simulated",
    }
    if result.is_unpaired:
        return rows | {
            "Raw IPD": f"{figure(result, 'raw_ipd')}, before contexts are matched",
            "CPD": f"{figure(result, 'cpd')}, over {result.cpd_rocks} real rocks",
            "Rocks": f"{result.unpaired_real} real, {result.unpaired_sim} simulated",
            "Coverage": f"{result.matched_share or 0:.0%} of real rocks have their like in simulation",
        }
    return rows | {
        "Rocks": f"{result.pairs} paired; unpaired: {result.unpaired_real} real, {result.unpaired_sim} simulated",
        "Coverage": f"{twinned:.0%} of real rocks have a twin; {missed:.0%} of pairs are missed on both sides",
    }


def nothing_scored(result: Result) -> str:
    """Why the result holds no usable number, if it does not."""
    if result.verdict is Verdict.NO_LABELS:
        return "" if result.agreement is not None else f"Nothing was detected in {result.frames} frames."
    skips = describe_skips(Counter(result.skipped))
    if result.is_unpaired:
        return (
            " ".join([result.checks["scores"].text, f"Skipped: {skips}.", *result.notes[:1]])
            if result.raw_ipd is None
            else ""
        )
    if not result.pairs:
        counts = f"No rocks were paired in {result.frames} scored frames (skipped: {skips})."
        return " ".join(
            filter(None, dict.fromkeys([counts, result.withheld_because, *result.notes[:1], *result.advice[:1]]))
        )
    if result.missed_on_both_share == 1:
        return (
            f"All {result.pairs} paired rocks score 0 on both sides, so there is nothing to compare. "
            f"Check the classes and the confidence, and that {result.detector} suits these images."
        )
    return ""


def ranking_text(ranking: Ranking) -> str:
    lines = []
    for place, entry in enumerate(ranking.runs, 1):
        name = f"{entry.run} ({entry.tag})" if entry.tag else entry.run
        lines.append(f"{place}. {name}: IPD {figure(entry, 'ipd')}")
        if entry.paired_ipd is not None:
            lines[-1] += f", paired {figure(entry, 'paired_ipd')}"
        if entry.net_ipd is not None:
            lines[-1] += f", net {figure(entry, 'net_ipd')}"
        if entry.own_pairs != entry.pairs:
            lines[-1] += f"; {entry.own_ipd:.3f} on all its {entry.own_pairs} rocks"
        if entry.verdict is Verdict.WITHHELD:
            lines.append(f"   Not ranked. {entry.verdict_text}")
            continue
        lines.append("   " + ", ".join(f"{name} {_shown(check.status)}" for name, check in entry.checks.items()))
        lines += [
            f"   Ranked below those that pass {name}. {entry.checks[name].text}" for name in entry.disqualified_by
        ]
        if place > 1 and entry.is_ranked:
            lines.append(f"   {difference_text(entry, 'over_best', 1)}")
        if place > 2 and entry.is_ranked:
            lines.append(f"   {difference_text(entry, 'over_previous', place - 1)}")
    for name, task in list(ranking.tasks.items())[1:]:
        lines.append(f"With {name}: " + ", ".join(f"{entry.run} {figure(entry, 'ipd')}" for entry in task.runs))
    lines += filter(None, [ranking.holds_text])
    lines += [f"Detector: {ranking.detector}", *(f"Note: {note}" for note in ranking.notes)]
    return printable("\n".join(lines))


def difference_text(entry: RankedRun, name: str, other: int) -> str:
    interval = getattr(entry, f"{name}_interval")
    if interval is None:
        reading = "too little data to tell"
    else:
        reading = "a real difference" if interval[0] > 0 else "within noise"
    return f"{figure(entry, name)} more than number {other}: {reading}"
