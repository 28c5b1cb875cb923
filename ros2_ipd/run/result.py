"""A run's result, as JSON holds it and as people read it."""

from collections import Counter
from dataclasses import asdict
from pathlib import Path
from typing import Any

from ros2_ipd import __version__
from ros2_ipd.pairing.outcome import REFUSALS
from ros2_ipd.sources.plan import describe_skips
from ros2_ipd.stats.tally import Tally
from ros2_ipd.stats.verdict import agreement_of, coverage, judge

FORMAT = 1
PROJECTED = "The real ground truth is projected from the scene, so errors of pose and survey count as a gap."
Result = dict[str, Any]


def make_result(tally: Tally) -> Result:
    """The content of result.json."""
    summary = tally.accumulator.summary()
    verdict = judge(tally, summary)
    return {
        "format": FORMAT,
        "version": __version__,
        "verdict": verdict.kind,
        "verdict_text": verdict.text,
        "partial": tally.partial,
        **asdict(summary),
        "agreement": agreement_of(tally),
        **{name: tally.counts[name] for name in ("frames", "unpaired_real", "unpaired_sim", "false_real", "false_sim")},
        "refused_frames": sum(tally.skipped[reason] for reason in REFUSALS),
        **coverage(tally, summary.pairs)._asdict(),
        "skipped": dict(sorted((+tally.skipped).items())),
        "notes": tally.doubts + tally.notes + [PROJECTED] * (tally.settings.get("labels") == "projected"),
        "breakdown": tally.breakdown.figures(),
        "inputs": tally.inputs,
        "settings": tally.settings,
    }


def figure(result: Result, name: str) -> str:
    """One value with its interval, if it has one."""
    value, interval = result[name], result.get(f"{name}_interval")
    style = "+.3f" if name == "bias" else ".3f"
    text = "unknown" if value is None else format(value, style)
    return f"{text} ({interval[0]:{style}} to {interval[1]:{style}})" if interval else text


def detector_name(settings: dict[str, Any]) -> str:
    """Which detector gave the scores."""
    if not settings.get("model"):
        return "the detections in the input" if settings else "unknown"
    how = f"{settings['image_size']} px, {settings['backend']} {settings['precision']}"
    return f"{Path(settings['model']).name} ({settings['model_sha256'][:8]}, {how})"


def summary_text(result: Result) -> str:
    """The result for a terminal."""
    unpaired = f"{result['unpaired_real']} real, {result['unpaired_sim']} simulated"
    rows = {
        "IPD": f"{figure(result, 'ipd')}, noise floor {figure(result, 'noise_floor')}",
        "Paired IPD": figure(result, "paired_ipd"),
        "Bias": f"{figure(result, 'bias')}, simulated minus real",
        "Mean IoU": f"{figure(result, 'mean_iou_real')} real, {figure(result, 'mean_iou_sim')} simulated",
        "Rocks": f"{result['pairs']} paired; unpaired: {unpaired}",
        "Coverage": "{:.0%} of real rocks have a twin; {:.0%} of pairs are missed on both sides".format(
            result["paired_real_share"] or 0, result["missed_on_both_share"] or 0
        ),
        "Frames": f"{result['frames']} scored; skipped: {describe_skips(Counter(result['skipped'])) or 'none'}",
        "Detector": detector_name(result["settings"]),
    }
    if result["verdict"] == "no_labels":
        rows = {"Agreement": figure(result, "agreement"), "Frames": rows["Frames"], "Detector": rows["Detector"]}
    notes = [f"Note: {note}" for note in result["notes"] if note not in result["verdict_text"]]
    if result["partial"]:
        notes.append("Note: this is part of the input only. Run again with --resume to finish.")
    return "\n".join([result["verdict_text"], "", *(f"  {name:<11} {text}" for name, text in rows.items()), *notes])


def nothing_scored(result: Result) -> str:
    """Why the result holds no usable number, if it does not."""
    if result["verdict"] == "no_labels":
        return "" if result["agreement"] is not None else f"Nothing was detected in {result['frames']} frames."
    if not result["pairs"]:
        skips = describe_skips(Counter(result["skipped"])) or "none"
        why = result["verdict_text"].removeprefix("No verdict.") if result["verdict"] == "withheld" else ""
        counts = f"No rocks were paired in {result['frames']} scored frames (skipped: {skips})."
        return " ".join([counts + why, *result["notes"][:1]])
    if result["missed_on_both_share"] == 1:
        return (
            f"All {result['pairs']} paired rocks score 0 on both sides, so there is nothing to compare. "
            f"Check the classes and the confidence, and that {detector_name(result['settings'])} suits these images."
        )
    return ""
