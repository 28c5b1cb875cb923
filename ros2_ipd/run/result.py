"""A run's result: the content of result.json."""

import json
from dataclasses import asdict

from ros2_ipd import __version__
from ros2_ipd.run.spec import Method, Record, SimulatorSpec, Spec, Stream
from ros2_ipd.skips import REFUSED, Skip
from ros2_ipd.stats.accumulator import Interval
from ros2_ipd.stats.breakdown import GroupFigures
from ros2_ipd.stats.tally import Tally
from ros2_ipd.stats.verdict import Verdict, judge, shares_of, why_withheld

FORMAT = 2
PROJECTED = "The real ground truth is projected from the scene, so errors of pose and survey count as a gap."


class Result(Record):
    """docs/results.md defines the figures."""

    format: int = FORMAT
    version: str = __version__
    date: str | None
    tag: str | None
    verdict: Verdict
    verdict_text: str
    withheld_because: str
    partial: bool

    pairs: int
    ipd: float | None
    ipd_interval: Interval | None
    noise_floor: float | None
    paired_ipd: float | None
    paired_ipd_interval: Interval | None
    bias: float | None
    bias_interval: Interval | None
    mean_iou_real: float | None
    mean_iou_sim: float | None
    blocks: int
    agreement: float | None

    frames: int
    unpaired_real: int
    unpaired_sim: int
    false_real: int
    false_sim: int
    refused_frames: int
    paired_frame_share: float | None
    paired_real_share: float | None
    missed_on_both_share: float | None
    size_ratio: float | None
    skipped: dict[Skip, int]
    notes: list[str]
    breakdown: dict[str, dict[str, GroupFigures]]

    detector: str
    inputs: dict[str, str]
    settings: Method | None
    streams: list[Stream]
    simulator: SimulatorSpec | None

    def to_json(self) -> str:
        content = self.model_dump(mode="json")
        return json.dumps(content | {"settings": content["settings"] or {}}, indent=2)


def make_result(spec: Spec, tally: Tally, partial: bool) -> Result:
    summary, counts = tally.accumulator.summary(), tally.counts
    verdict, verdict_text = judge(tally, summary, spec.labelled)
    notes = tally.doubts + tally.notes
    if spec.method and spec.method.labels == "projected":
        notes.append(PROJECTED)
    return Result(
        date=spec.date,
        tag=spec.tag,
        verdict=verdict,
        verdict_text=verdict_text,
        withheld_because=why_withheld(tally) if verdict is Verdict.WITHHELD else "",
        partial=partial,
        **asdict(summary),
        agreement=counts.agreement,
        frames=counts.frames,
        unpaired_real=counts.unpaired_real,
        unpaired_sim=counts.unpaired_sim,
        false_real=counts.false_real,
        false_sim=counts.false_sim,
        refused_frames=sum(tally.skipped[reason] for reason in REFUSED),
        **shares_of(tally)._asdict(),
        skipped=dict(sorted((+tally.skipped).items())),
        notes=notes,
        breakdown=tally.breakdown.figures(),
        detector=spec.detector_name,
        inputs=spec.inputs,
        settings=spec.method,
        streams=spec.streams,
        simulator=spec.simulator,
    )
