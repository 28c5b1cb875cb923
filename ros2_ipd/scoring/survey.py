"""What is settled once for a whole recording, so that no result depends on where scoring starts."""

from collections.abc import Sequence

from pydantic import BaseModel

from ros2_ipd.errors import FrameError, IpdError
from ros2_ipd.scoring.classes import origin_of
from ros2_ipd.settings.scoring import Part, Side, StreamSettings
from ros2_ipd.sources.capture import Capture
from ros2_ipd.sources.clocks import recorded_clock_doubt
from ros2_ipd.sources.plan import Plan
from ros2_ipd.sources.sampling import sample_images


class Survey(BaseModel, frozen=True):
    """Of one stream. It travels with each shard and replay. Live topics start with an empty one."""

    stream: int = 0
    peaks: dict[Side, int | None] = {}
    stated_bits: dict[Side, int] = {}
    """These two are of all the run's streams."""
    classes: dict[str, list[str]] = {}
    """By `origin_of`."""
    doubts: list[str] = []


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
    return [survey.model_copy(update={"peaks": peaks, "stated_bits": stated}) for survey in surveys]


def _survey(stream: int, plan: Plan, settings: StreamSettings, strict: bool) -> Survey:
    classes, facts = {}, {}
    for side in plan.recordings:
        captures = [getattr(frame, side) for frame in plan.frames]
        for part in settings.box_parts:
            classes[origin_of(side, part)] = _classes(captures, part, settings.confidence, strict)
        if sampled := sample_images(captures):
            facts[side] = sampled
    doubt = recorded_clock_doubt(plan, facts["real"].size, facts["sim"].size, settings) if len(facts) == 2 else ""
    peaks = {side: sampled.peak for side, sampled in facts.items()}
    return Survey(stream=stream, peaks=peaks, classes=classes, doubts=[doubt] if doubt else [])


def _classes(captures: Sequence[Capture], part: Part, confidence: float, strict: bool) -> list[str]:
    found: set[str] = set()
    for capture in captures:
        try:
            if load := capture.box_loader(part):
                boxes = load(None)
                counted = boxes[boxes.scores >= confidence] if part == "detections" else boxes
                found.update(counted.classes.tolist())
        except FrameError as error:
            if strict and error.mendable:
                raise
    return sorted(found)
