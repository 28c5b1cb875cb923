"""What is settled once for a whole recording, so that no result depends on where scoring starts."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field

import numpy as np

from ros2_ipd.arrays import Array, Ints
from ros2_ipd.errors import FrameError
from ros2_ipd.settings.scoring import ScoringSettings
from ros2_ipd.sources.clocks import recorded_clock_doubt
from ros2_ipd.sources.images import bits_used, size_of
from ros2_ipd.sources.plan import Plan
from ros2_ipd.sources.recording import ANY_SIZE, Labels, Recording

SAMPLED_FOR_DEPTH = 16  # images


@dataclass(frozen=True)
class Survey:
    bits: dict[str, int] = field(default_factory=dict)
    classes: dict[str, list[str]] = field(default_factory=dict)
    """By part, as `ClassMap` names them."""
    doubts: list[str] = field(default_factory=list)


def survey_plan(plan: Plan, settings: ScoringSettings, strict: bool) -> Survey:
    """Read every label and a few images. If `strict`, a bad label file raises now, before hours of scoring."""
    bits, classes, sizes = {}, {}, []
    sides = (("real", plan.real), ("sim", plan.sim))[: 1 if plan.sim is plan.real else 2]
    for (side, recording), frames in zip(sides, plan.rows.T, strict=False):
        if "truth" in settings.box_parts:
            classes[f"{side} labels"] = _classes(recording.truth, frames, 0.0, strict)
        if settings.predictions:
            classes[f"{side} predictions"] = _classes(recording.detections, frames, settings.confidence, strict)
        size, bits[side] = look_at_images(recording, frames)
        sizes.append(size)
    doubt = recorded_clock_doubt(plan, (sizes[0], sizes[1])) if len(sizes) == 2 else ""
    return Survey(bits, classes, [doubt] if doubt else [])


def look_at_images(recording: Recording, frames: Ints) -> tuple[tuple[int, int], int]:
    """The size of the images, and how many of their bits they use, from a few spread over the recording."""
    images = _some_images(recording, frames)
    if (first := next(images, None)) is None:
        return ANY_SIZE, 8
    return size_of(first), 8 if first.dtype == np.uint8 else max([bits_used(first), *map(bits_used, images)])


def spread(count: int, length: int) -> Ints:
    """Up to `count` places, evenly from the first of `length` to the last."""
    return np.unique(np.linspace(0, length - 1, count).astype(int))


def _classes(labels: Labels | None, frames: Ints, confidence: float, strict: bool) -> list[str]:
    found: set[str] = set()
    for frame in frames:
        try:
            if load := labels and labels.of(frame):
                boxes = load(ANY_SIZE)
                found.update(boxes.classes[boxes.scores >= confidence if confidence else slice(None)].tolist())
        except FrameError as error:
            if strict and error.mendable:
                raise
    return sorted(found)


def _some_images(recording: Recording, frames: Ints) -> Iterator[Array]:
    for frame in frames[spread(SAMPLED_FOR_DEPTH, len(frames))]:
        with suppress(FrameError):
            yield recording.fetch(frame)()
