"""A run's result: the content of result.json."""

import json
import shlex
from collections.abc import Sequence
from dataclasses import asdict

from ros2_ipd import __version__
from ros2_ipd.run.spec import UNPAIRED, Criteria, Method, Record, SimulatorSpec, Source, Spec, Stream, TaskSpec
from ros2_ipd.run.steadiness import Steadiness, steadiness
from ros2_ipd.settings.judging import CheckName
from ros2_ipd.skips import REFUSED, Skip
from ros2_ipd.stats.accumulator import Interval
from ros2_ipd.stats.breakdown import GroupFigures
from ros2_ipd.stats.checks import Status
from ros2_ipd.stats.label_error import FEWEST_SECOND_ROCKS
from ros2_ipd.stats.tally import Tally
from ros2_ipd.stats.terms import AtConfidence, Judgement
from ros2_ipd.stats.verdict import Shares, Verdict, shares_of
from ros2_ipd.table import TaskKind

FORMAT = 2
PROJECTED = "The real labels are projected from the scene, and then registered. Errors of survey count as a gap."


class Check(Record):
    status: Status
    text: str
    figure: float | None
    limit: float | None


def checks_of(judgement: Judgement) -> dict[CheckName, Check]:
    return {
        name: Check(status=found.status, text=found.text, figure=found.figure, limit=found.limit)
        for name, found in judgement.checks.items()
    }


class Figures(Record):
    """One task's. docs/results.md defines them."""

    kind: TaskKind
    detector: str
    verdict: Verdict
    verdict_text: str
    withheld_because: str
    checks: dict[CheckName, Check]
    advice: list[str]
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
    by_confidence: list[AtConfidence]

    raw_ipd: float | None
    matched_share: float | None
    uncovered: dict[str, int]
    cpd: float | None
    cpd_rocks: int
    distributions: dict[str, list[float]]

    net_ipd: float | None
    net_ipd_interval: Interval | None
    net_ipd_range: Interval | None
    net_ipd_range_highs: Interval | None
    label_error: float | None
    second_labels_advice: str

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
    breakdown: dict[str, dict[str, GroupFigures]]

    @property
    def rocks_compared(self) -> int:
        """The real ones that have a twin, or without twins, that are covered."""
        return self.pairs or round((self.matched_share or 0) * self.unpaired_real)


class Result(Steadiness, Figures):
    """Its own figures are the first task's."""

    format: int = FORMAT
    version: str = __version__
    date: str | None
    tag: str | None
    notes: list[str]
    relabelled_rocks: int
    tasks: dict[str, Figures]

    inputs: dict[str, str]
    settings: Method | None
    streams: list[Stream]
    simulator: SimulatorSpec | None
    criteria: Criteria

    fitted_frames: int = 0
    held_out: "Result | None" = None
    """Where the twin was fitted to some of the frames, the result of the others."""

    def to_json(self) -> str:
        content = self.model_dump(mode="json")
        return json.dumps({"format": self.format} | content | {"settings": content["settings"] or {}}, indent=2)

    @property
    def is_unpaired(self) -> bool:
        return bool(self.settings and self.settings.pairing == UNPAIRED)


def make_figures(spec: Spec, task: TaskSpec, tally: Tally, judgement: Judgement, partial: bool) -> Figures:
    summary, counts, verdict, gap = judgement.summary, tally.counts, judgement.verdict, judgement.gap
    net = gap.least if gap and gap.is_corrected else None
    ends = (gap.least, gap.greatest) if gap and not gap.is_corrected else ()
    highs = [end.interval[1] for end in ends if end.interval]
    verdict_text, advice = judgement.text, list(judgement.advice)
    label_twice = _how_to_label_twice(spec)
    if verdict is Verdict.LABELS_TOO_COARSE:
        verdict_text = f"{verdict_text} {label_twice}"
        advice.insert(0, label_twice)
    shares = Shares(None, None, None, None) if spec.is_unpaired else shares_of(tally)
    return Figures(
        kind=task.kind,
        detector=task.detector_name if spec.method else "unknown",
        verdict=verdict,
        verdict_text=verdict_text,
        withheld_because=judgement.withheld_because if verdict is Verdict.WITHHELD else "",
        checks=checks_of(judgement),
        advice=advice,
        partial=partial,
        **asdict(summary),
        **asdict(judgement.unpaired),
        agreement=counts.agreement,
        by_confidence=list(judgement.by_confidence),
        net_ipd=net.ipd if net else None,
        net_ipd_interval=net.interval if net else None,
        net_ipd_range=(ends[0].ipd, ends[1].ipd) if ends else None,
        net_ipd_range_highs=(highs[0], highs[1]) if highs else None,
        label_error=judgement.label_error,
        second_labels_advice=label_twice if ends else "",
        frames=counts.frames,
        unpaired_real=counts.unpaired_real,
        unpaired_sim=counts.unpaired_sim,
        false_real=counts.false_real,
        false_sim=counts.false_sim,
        refused_frames=sum(tally.skipped[reason] for reason in REFUSED),
        **shares._asdict(),
        skipped=dict(sorted((+tally.skipped).items())),
        breakdown=tally.breakdown.figures() if judgement.breakdown is None else judgement.breakdown,
    )


def make_result(spec: Spec, criteria: Criteria, tally: Tally, figures: Sequence[Figures], relabelled: int) -> Result:
    """From the `figures` of each of the spec's tasks."""
    first, notes, tasks = figures[0], tally.doubts + tally.notes, {}
    for task, own in zip(spec.tasks, figures, strict=True):
        if (
            own.kind == "masks"
            and spec.simulator
            and spec.simulator.scene
            and first.pairs
            and not (own.pairs or own.unpaired_sim)
        ):
            notes.append("Masks are not scored, since the simulator gives no outlines.")
        else:
            tasks[task.name] = own
    if spec.method and spec.method.labels == "projected":
        notes.append(PROJECTED)
    if criteria.second_labels and first.net_ipd is None and not first.partial:
        notes.append(
            f"The second labels are not used. They share {relabelled} rocks with the first, and it takes "
            f"{FEWEST_SECOND_ROCKS} whose boxes were drawn anew, and not copied."
        )
    verdicts = {name: own.verdict.value for name, own in tasks.items()}
    swept = {name: {at.confidence: at.verdict.value for at in own.by_confidence} for name, own in tasks.items()}
    return Result(
        **dict(first),
        **dict(steadiness("verdict", verdicts, swept)),
        date=spec.date,
        tag=spec.tag,
        notes=list(dict.fromkeys(notes)),
        relabelled_rocks=relabelled,
        tasks=tasks,
        inputs=spec.inputs,
        settings=spec.method,
        streams=spec.streams,
        simulator=spec.simulator,
        criteria=criteria,
    )


def marked_as_fitted(result: Result, fitted_frames: int, held_out: Result) -> Result:
    count = held_out.frames + held_out.refused_frames
    others = f"On the other {count}: {held_out.verdict_text}" if count else "There are no others to judge it on."
    mark = f"The twin was fitted to {fitted_frames} of these frames, which flatters it. {others}"
    marked = {"verdict_text": f"{result.verdict_text} {mark}", "notes": [*result.notes, mark]}
    return result.model_copy(update={"fitted_frames": fitted_frames, "held_out": held_out, **marked})


def _how_to_label_twice(spec: Spec) -> str:
    if spec.method and spec.method.labels == "projected":
        return "Better poses, or labels that are drawn on the real frames, would settle it."
    real = spec.streams[0].real if spec.streams else Source(name="")
    words = ["ipd", "extract", real.path or "BAG", "--label-twice", "--out", "second"]
    if real.labels:
        words += ["--real-labels", real.labels]
    if real.path and real.topics:
        words += [
            word for part in ("image", "truth") if part in real.topics for word in (f"--real-{part}", real.topics[part])
        ]
    return f"To settle it, have a second person label the frames of `{shlex.join(words)}`, and pass --second-labels."
