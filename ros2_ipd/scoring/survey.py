"""What is settled once for a whole recording, so that no result depends on where scoring starts."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from pydantic import BaseModel

from ros2_ipd.errors import FrameError, IpdError
from ros2_ipd.scoring.classes import origin_of
from ros2_ipd.settings.scoring import Part, Side, StreamSettings
from ros2_ipd.sources.capture import Capture
from ros2_ipd.sources.clocks import recorded_clock_doubt
from ros2_ipd.sources.labels.predictions import order_doubt
from ros2_ipd.sources.plan import Plan
from ros2_ipd.sources.sampling import sample_images


class Survey(BaseModel, frozen=True):
    """Of one stream. It travels with each shard and replay. Live topics start with an empty one."""

    stream: int = 0
    pixels: int = 0
    """Of a frame's images together."""
    peaks: dict[Side, int | None] = {}
    stated_bits: dict[Side, int] = {}
    outlined: list[str] = []
    """Which labels and predictions have outlines, by `origin_of`. These three are of all the run's streams."""
    classes: dict[str, list[str]] = {}
    """By `origin_of`."""
    doubts: list[str] = []
    notes: list[str] = []


def survey_plans(plans: Sequence[Plan], settings: StreamSettings, strict: bool) -> list[Survey]:
    """Read every label and a few images. If `strict`, a bad label file raises now, before hours of scoring."""
    surveys = [_survey(stream, plan, settings, strict) for stream, plan in enumerate(plans)]
    peaks: dict[Side, int | None] = {}
    stated: dict[Side, int] = {}
    for plan, survey in zip(plans, surveys, strict=True):
        for side, peak in survey.peaks.items():
            peaks[side] = max((known for known in (peaks.get(side), peak) if known is not None), default=None)
        for side, recording in plan.recordings.items():
            if recording.bits and stated.setdefault(side, recording.bits) != recording.bits:
                raise IpdError(
                    f"The files of {recording.source} have {recording.bits} bits, and an earlier stream's "
                    f"{stated[side]}. Score them as two runs."
                )
    outlined = sorted({origin for survey in surveys for origin in survey.outlined})
    return [
        survey.model_copy(update={"peaks": peaks, "stated_bits": stated, "outlined": outlined}) for survey in surveys
    ]


def _survey(stream: int, plan: Plan, settings: StreamSettings, strict: bool) -> Survey:
    classes, outlined, facts, notes, doubts = {}, [], {}, [], []
    for side, recording in plan.recordings.items():
        captures = list(plan.captures(side).values())
        for part in settings.box_parts:
            origin, read = origin_of(side, part), _read_all(captures, part, settings.confidence, strict)
            classes[origin] = sorted(read.classes)
            outlined += [origin] if read.has_outlines else []
            notes += [f"In the {origin} of {recording.source}, {count} {what}." for what, count in read.remarks.items()]
        doubts += recording.doubts
        if sampled := sample_images(captures):
            facts[side] = sampled
            doubts += [order_doubt(captures, sampled.size, side)] if settings.predictions else []
    if len(facts) == 2 and not settings.unpaired:
        doubts.append(recorded_clock_doubt(plan, facts["real"].size, facts["sim"].size, settings))
    peaks = {side: sampled.peak for side, sampled in facts.items()}
    return Survey(
        stream=stream,
        pixels=sum(math.prod(sampled.size) for sampled in facts.values()),
        peaks=peaks,
        outlined=outlined,
        classes=classes,
        doubts=list(filter(None, doubts)),
        notes=notes,
    )


@dataclass
class _Read:
    classes: set[str] = field(default_factory=set)
    has_outlines: bool = False
    remarks: Counter[str] = field(default_factory=Counter)


def _read_all(captures: Sequence[Capture], part: Part, confidence: float, strict: bool) -> _Read:
    read = _Read()
    for capture in captures:
        try:
            if load := capture.box_loader(part):
                boxes = load(None)
                counted = boxes[boxes.scores >= confidence] if part == "detections" else boxes
                read.classes.update(counted.classes.tolist())
                read.has_outlines |= boxes.outlines is not None
                read.remarks.update(boxes.remarks)
        except FrameError as error:
            if strict and error.mendable:
                raise
    return read
