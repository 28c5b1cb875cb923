"""Rank the runs of several simulators against the same real data."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ros2_ipd.errors import IpdError
from ros2_ipd.run.result import FORMAT, detector_name, figure, make_result
from ros2_ipd.run.state import read_state
from ros2_ipd.stats.compare import ipd_difference, shared_share
from ros2_ipd.stats.tally import differences

MUST_AGREE = (
    "model_sha256",
    "image_size",
    "confidence",
    "nms_iou",
    "backend",
    "precision",
    "pairing",
    "real_bits",
    "labels",
)


def rank_runs(folders: Sequence[Path]) -> dict[str, Any]:
    """The nearest to reality first, each with its difference from the best and from the one before."""
    if len(folders) < 2:
        raise IpdError("Give at least two runs to compare.")
    runs = [(str(folder), tally := read_state(folder)[0], make_result(tally)) for folder in folders]
    first, reference, _ = runs[0]
    for name, tally, result in runs:
        if changed := differences({key: reference.settings.get(key) for key in MUST_AGREE}, tally.settings):
            raise IpdError(f"{first} and {name} were scored differently: {changed}. Score both with the same settings.")
        if not result["pairs"]:
            raise IpdError(f"{name} paired no rocks, so it has no IPD to compare.")
        if shared_share(reference.accumulator, tally.accumulator) < 0.5:
            raise IpdError(f"{first} and {name} have few stamps in common. Score both against the same real frames.")
    # A hollow IPD may be low for the wrong reason, so it never wins.
    runs.sort(key=lambda run: (run[2]["verdict"] == "withheld", run[2]["ipd"]))
    entries = []
    for place, (name, tally, result) in enumerate(runs):
        kept = ("ipd", "ipd_interval", "paired_ipd", "bias", "pairs", "verdict", "verdict_text", "inputs")
        entry = {"run": name, **{key: result[key] for key in kept}}
        for label, other in (("over_best", 0), ("over_previous", place - 1)):
            ranked = place and result["verdict"] != "withheld"
            pair = ipd_difference(runs[other][1].accumulator, tally.accumulator) if ranked else (None, None)
            entry[label], entry[f"{label}_interval"] = pair
        entries.append(entry)
    notes = []
    if len({entry["inputs"].get("real") for entry in entries}) > 1:
        notes.append("The runs name different real sources. The ranking holds only if those are the same frames.")
    return {"format": FORMAT, "detector": detector_name(reference.settings), "runs": entries, "notes": notes}


def ranking_text(ranking: dict[str, Any]) -> str:
    """The ranking for a terminal."""
    lines = []
    for place, entry in enumerate(ranking["runs"], 1):
        lines.append(f"{place}. {entry['run']}: IPD {figure(entry, 'ipd')}, paired {figure(entry, 'paired_ipd')}")
        if entry["verdict"] == "withheld":
            lines.append(f"   Not ranked. {entry['verdict_text']}")
            continue
        for label, other in (("over_best", 1), ("over_previous", place - 1))[: min(2, place - 1)]:
            interval = entry[f"{label}_interval"]
            reading = (
                "too little data to tell"
                if not interval
                else "a real difference"
                if interval[0] > 0
                else "within noise"
            )
            lines.append(f"   {figure(entry, label)} more than number {other}: {reading}")
    return "\n".join([*lines, f"Detector: {ranking['detector']}", *(f"Note: {note}" for note in ranking["notes"])])
