"""The parts of a run's spec, from the things that they describe."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ros2_ipd.detect.detector import Detector
from ros2_ipd.fingerprint import fingerprint
from ros2_ipd.run.kept_side import fitted_views
from ros2_ipd.run.spec import UNPAIRED, Method, SimulatorSpec, Source, Stream, TaskSpec
from ros2_ipd.scoring.scorer import FrameScorer
from ros2_ipd.settings.rendering import CameraSettings
from ros2_ipd.settings.scoring import SIDES, Key, Part, StreamSettings
from ros2_ipd.sources.plan import Plan
from ros2_ipd.sources.recording import Recording
from ros2_ipd.text import printable

if TYPE_CHECKING:
    from ros2_ipd.simulators.twin import Twin

RECORDED, TOPICS = "recorded", "topics"
"""Names of simulators that this package does not drive."""
IN_THE_LOOP = "a simulator in the loop"
CONTENT: dict[Part, str] = {"image": "images", "truth": "labels", "detections": "predictions"}


def describe_method(scorer: FrameScorer, settings: StreamSettings) -> Method:
    models = [_describe_model(detector, settings) for detector in scorer.panel.detectors]
    bits = scorer.bits or settings.given_bits
    return Method(
        **models[0],
        tasks=[TaskSpec(name=task.name, kind=task.kind, **models[task.detector]) for task in scorer.panel.tasks],
        pairing=UNPAIRED if settings.unpaired else settings.pair_by,
        labels=settings.labels,
        effects=scorer.effects.model_dump() if scorer.effects else None,
        classes=printable(settings.classes),
        real_classes=printable(settings.real_classes),
        sim_classes=printable(settings.sim_classes),
        real_bits=bits.get("real"),
        sim_bits=bits.get("sim"),
        tolerance=settings.tolerance,
        time_offset=settings.time_offset,
        align=settings.align,
        sim_flipped=settings.sim_flipped,
        short_boxes=settings.short_boxes,
    )


def describe_stream(plan: Plan) -> Stream:
    real = _source(plan.real, plan.files.source("real"))
    if plan.sim:
        return Stream(real=real, sim=_source(plan.sim, plan.files.source("sim")))
    poses, calibration = plan.real.poses, plan.real.calibration
    assert poses
    camera = fingerprint([poses.stamps.tobytes(), poses.values.tobytes(), repr(calibration)])
    return Stream(real=real, sim=Source(name=IN_THE_LOOP, content={"poses and calibration": camera}))


def describe_recorded(plans: Sequence[Plan]) -> SimulatorSpec:
    views = (view for plan in plans for view in fitted_views(plan.files.source("sim")))
    return SimulatorSpec(name=RECORDED, fitted_to=list(dict.fromkeys(views)))


def describe_twin(twin: "Twin", placement: CameraSettings) -> SimulatorSpec:
    options = placement.model_dump(include=set(CameraSettings.model_fields))
    options |= {"colour": twin.settings.colour, "tuned_effects": twin.tuned_effects}
    adjusted = twin.fit.model_dump_json(exclude={"settings", "scene_content"}, exclude_defaults=True)
    options["twin"] = fingerprint([adjusted]) if twin.settings.twin else None
    options["version"] = getattr(twin.simulator, "version", None)
    return SimulatorSpec(
        name=printable(twin.settings.simulator),
        scene=printable(twin.settings.scene),
        scene_content=twin.scene_content,
        values=twin.values(twin.settings),
        options={name: str(value or "") for name, value in options.items()},
        fitted_to=[(frame.name, frame.rocks) for frame in twin.fit.fitted_to],
    )


def describe_topics(topics: Mapping[Key, str]) -> Stream:
    """Of a live graph, whose content cannot be known beforehand."""
    real, sim = (
        Source(name=topics[side, "image"], topics={part: name for (own, part), name in topics.items() if own == side})
        for side in SIDES
    )
    return Stream(real=real, sim=sim)


def _source(recording: Recording, path: Path) -> Source:
    parts: list[Part] = ["image", *recording.captures[0].parts]
    return Source(
        name=recording.source,
        path=printable(path),
        labels=recording.labels or None,
        topics=recording.topics,
        content={CONTENT[part]: recording.fingerprint(part) for part in parts},
    )


def _describe_model(detector: Detector | None, settings: StreamSettings) -> dict[str, Any]:
    if not detector:
        return {"backend": "predictions", "confidence": settings.confidence}
    return detector.describe() | {"model": printable(detector.path)}
