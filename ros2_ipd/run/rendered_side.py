"""A simulated side that is rendered as it is scored, from the real frames' poses."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path

from ros2_ipd.camera.calibrated import camera_from
from ros2_ipd.camera.pinhole import Camera
from ros2_ipd.camera.poses import pose_matrix
from ros2_ipd.camera.tf import mount_matrix
from ros2_ipd.run.kept_side import KeptSide
from ros2_ipd.scoring.classes import LABELS, origin_of
from ros2_ipd.scoring.survey import Survey, survey_plans
from ros2_ipd.settings.rendering import CameraSettings
from ros2_ipd.settings.scoring import TwinRunSettings
from ros2_ipd.simulators.twin import Twin
from ros2_ipd.sources.capture import BoxLoader, Capture, FramePair, ImageLoader, Message
from ros2_ipd.sources.labels.fitting import fit_to_image
from ros2_ipd.sources.plan import Plan, fit_calibration, plan_real_sides
from ros2_ipd.view import View


def plan_for_a_twin(
    sources: Sequence[Path], settings: TwinRunSettings, strict: bool
) -> tuple[list[Plan], list[Survey]]:
    """Only the real side is surveyed, since a look at the other would render it."""
    plans = plan_real_sides(sources, settings, settings)
    for plan in plans:
        fit_calibration(plan)
    surveys = survey_plans(plans, settings, strict)
    rendered = list(LABELS) if settings.labels == "projected" else [origin_of("sim", "truth")]
    return plans, [
        survey.model_copy(update={"peaks": survey.peaks | {"sim": None}, "outlined": survey.outlined + rendered})
        for survey in surveys
    ]


def given_camera(plan: Plan, frame: FramePair, settings: CameraSettings) -> Camera:
    """As the recording's poses and calibration have it."""
    assert plan.real.poses and plan.real.calibration
    row = plan.real.poses.at(frame.stamp)
    assert row is not None
    camera = camera_from(plan.real.calibration, pose_matrix(row) @ mount_matrix(settings), settings.rectified)
    return replace(camera, stamp=frame.stamp)


def with_twins(plan: Plan, twin: Twin, settings: CameraSettings, projected: bool, kept: KeptSide | None) -> Plan:
    """A plan of the real side alone, in which each frame now has a twin. That is rendered when it is fetched."""
    given_camera(plan, plan.frames[0], settings)  # a calibration that cannot be rendered raises now

    @lru_cache(1)
    def render(frame: FramePair) -> View:
        view = twin.render(twin.corrected(given_camera(plan, frame, settings)))
        if kept:
            kept.write(frame.name, view)
        return view

    return replace(plan, steps=[_with_twin(frame, render, projected) for frame in plan.frames])


def _with_twin(frame: FramePair, render: Callable[[FramePair], View], projected: bool) -> FramePair:
    def image(key: FramePair) -> ImageLoader:
        view = render(key)
        return lambda: view.image

    def truth(key: FramePair) -> BoxLoader:
        return partial(fit_to_image, render(key).truth, source=f"The twin of {key.name}")

    labels = Message(frame.stamp, truth, frame)
    sim = Capture(frame.stamp, Message(frame.stamp, image, frame, name=frame.name), {"truth": labels})
    return replace(frame, real=replace(frame.real, parts={"truth": labels}) if projected else frame.real, sim=sim)
