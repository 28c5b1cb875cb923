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
    outlined: list[str] = []
    """Which labels and predictions have outlines, by `origin_of`. These three are of all the run's streams."""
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
    outlined = sorted({origin for survey in surveys for origin in survey.outlined})
    return [
        survey.model_copy(update={"peaks": peaks, "stated_bits": stated, "outlined": outlined}) for survey in surveys
    ]


def _survey(stream: int, plan: Plan, settings: StreamSettings, strict: bool) -> Survey:
    classes, outlined, facts = {}, [], {}
    for side in plan.recordings:
        captures = list(plan.captures(side).values())
        for part in settings.box_parts:
            classes[origin_of(side, part)], has_outlines = _classes(captures, part, settings.confidence, strict)
            outlined += [origin_of(side, part)] if has_outlines else []
        if sampled := sample_images(captures):
            facts[side] = sampled
    shares_a_clock = len(facts) == 2 and not settings.unpaired
    doubt = recorded_clock_doubt(plan, facts["real"].size, facts["sim"].size, settings) if shares_a_clock else ""
    peaks = {side: sampled.peak for side, sampled in facts.items()}
    return Survey(stream=stream, peaks=peaks, outlined=outlined, classes=classes, doubts=[doubt] if doubt else [])


def _classes(captures: Sequence[Capture], part: Part, confidence: float, strict: bool) -> tuple[list[str], bool]:
    """And whether any box has an outline."""
    found: set[str] = set()
    has_outlines = False
    for capture in captures:
        try:
            if load := capture.box_loader(part):
                boxes = load(None)
                counted = boxes[boxes.scores >= confidence] if part == "detections" else boxes
                found.update(counted.classes.tolist())
                has_outlines |= boxes.outlines is not None
        except FrameError as error:
            if strict and error.mendable:
                raise
    return sorted(found), has_outlines
