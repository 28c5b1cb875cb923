"""A simulated side that is rendered as it is scored, from the real frames' poses."""

import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path

from ros2_ipd.camera.calibrated import camera_from
from ros2_ipd.camera.pinhole import Camera
from ros2_ipd.camera.poses import pose_matrix
from ros2_ipd.camera.tf import mount_matrix
from ros2_ipd.errors import IpdError
from ros2_ipd.files import write_whole
from ros2_ipd.scoring.classes import LABELS, origin_of
from ros2_ipd.scoring.survey import Survey, survey_plans
from ros2_ipd.settings.rendering import CameraSettings
from ros2_ipd.settings.scoring import TwinRunSettings
from ros2_ipd.simulators.twin import Twin
from ros2_ipd.sources.capture import BoxLoader, Capture, FramePair, ImageLoader, Message
from ros2_ipd.sources.images import encode_image
from ros2_ipd.sources.labels.fitting import fit_to_image
from ros2_ipd.sources.labels.writing import label_files
from ros2_ipd.sources.plan import Plan, fit_calibration, plan_real_sides
from ros2_ipd.view import View


class KeptSide:
    """The rendered frames as a folder that `ipd score` reads. Only the run in `out` that began it may add to it."""

    def __init__(self, folder: Path, out: Path | None, resume: bool) -> None:
        self._mark, self._owner = folder / ".rendered_for", os.fsencode(out.resolve() if out else "")
        is_own = resume and out and self._mark.is_file() and self._mark.read_bytes() == self._owner
        if folder.exists() and any(folder.iterdir()) and not is_own:
            raise IpdError(f"{folder} is not empty. Choose another --keep-sim.")
        self._folder, self._listed = folder, folder / "classes.txt"
        self._classes = self._listed.read_text("utf-8").splitlines() if self._listed.exists() else []

    def write(self, name: str, view: View) -> None:
        if not self._mark.exists():
            write_whole(self._mark, self._owner)
        if new := sorted(set(view.truth.classes.tolist()) - set(self._classes)):
            self._classes += new
            write_whole(self._listed, "".join(f"{each}\n" for each in self._classes))
        write_whole(self._folder / f"images/{name}.png", encode_image(view.image))
        for path, content in label_files(name, view.truth, view.size, self._classes).items():
            write_whole(self._folder / path, content)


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
