"""What `ipd tune REAL --scene SCENE` does: fit on some views, and judge each step on the others."""

from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from tqdm import tqdm

from ros2_ipd.camera.poses import pose_row
from ros2_ipd.errors import IpdError
from ros2_ipd.report.ladder import Illustration, thumbnail
from ros2_ipd.run.describe import describe_method
from ros2_ipd.run.ladder import Ladder, Rung, Standing
from ros2_ipd.run.rendered_side import plan_for_a_twin
from ros2_ipd.scoring.pixels import grey
from ros2_ipd.scoring.scorer import FrameScorer
from ros2_ipd.settings.rendering import Effects, SimulatorSettings, Sun
from ros2_ipd.settings.scoring import TuneSettings
from ros2_ipd.settings.twin import Fit, FittedFrame
from ros2_ipd.simulators.twin import Twin
from ros2_ipd.sources.plan import Plan
from ros2_ipd.sources.sampling import sample_images, spread
from ros2_ipd.stats.checks import Status
from ros2_ipd.stats.judgement import Judgement
from ros2_ipd.stats.verdict import Verdict
from ros2_ipd.stats.views import KnownViews, layout_text, number_views
from ros2_ipd.text import printable
from ros2_ipd.tune.twin.judging import Judge, Shot, judged, standing_of
from ros2_ipd.tune.twin.steps import Step, fit_steps

VIEWS_TO_HOLD_OUT = 4  # with fewer, all are needed for the fit
MOST_FITTED = 12  # views
ILLUSTRATED = 4  # frames
CELLS = 32  # along each side of a picture
UNLIKE_STOPS, DARK = 1.5, 8.0  # a cell differs by this much, after so many grey levels are added
WORTH_SAYING = 0.05  # of the pictures, or of the rocks


class Fitted(NamedTuple):
    fit: Fit
    ladder: Ladder
    illustrations: list[Illustration]


def fit_twin(sources: Sequence[Path], settings: TuneSettings) -> Fitted:
    _refuse_what_cannot_be_fitted(settings)
    plans, surveys = plan_for_a_twin(sources, settings, strict=True)
    settings = settings.model_copy(update={"colour": settings.colour or _has_colour(plans)})
    with closing(Twin(settings)) as twin, closing(FrameScorer(settings)) as scorer:
        judge = Judge(plans, surveys, scorer, settings)
        as_given = judge.score(twin, spread([frame for plan in plans for frame in plan.frames], settings.frames))
        fitting, held_out = _split(as_given)
        given = _given(twin, fitting)
        steps = [Step("as given", given, {}, []), *fit_steps(twin, given, [shot.photo for shot in fitting])]
        shots, rungs = held_out or fitting, []
        shown = spread(sorted(range(len(shots)), key=lambda row: -len(shots[row].photo.real.truth)), ILLUSTRATED)
        illustrations = [
            Illustration(printable(shots[row].photo.name), thumbnail(shots[row].photo.real.image), []) for row in shown
        ]
        for step in tqdm(steps, "Judging", unit="step", disable=None, leave=False):
            if step.changed or step is steps[-1]:
                shots = judge.score(twin.trying(step.fit), [shot.source for shot in shots])
            frames = [shot.scored.frame for shot in shots]
            judgement = judged(frames)
            rungs.append(
                Rung(step=step.name, changed=step.changed, kept=step.kept, standing=standing_of(frames, judgement))
            )
            for illustration, row in zip(illustrations, shown, strict=True):
                illustration.by_rung.append(thumbnail(shots[row].scored.sim.image))
    if judgement.verdict is Verdict.WITHHELD or not judgement.summary.pairs:
        raise IpdError(f"No twin is offered, since even the fitted one cannot be judged. {judgement.text}")
    before, after = rungs[0].standing, rungs[-1].standing
    ladder = Ladder(
        verdict_text=_verdict(before, after, len(fitting), len(held_out)),
        fit_frames=[printable(shot.photo.name) for shot in fitting],
        held_out_frames=[printable(shot.photo.name) for shot in held_out],
        before=before,
        after=after,
        rungs=rungs,
        left=_what_is_left(shots, judgement),
        notes=[*_notes(steps[-1].fit, held_out), *judge.faults, *(note for plan in plans for note in plan.notes)],
        settings=describe_method(scorer, settings),
    )
    return Fitted(steps[-1].fit, ladder, illustrations)


def _refuse_what_cannot_be_fitted(settings: TuneSettings) -> None:
    if settings.labels != "given":
        raise IpdError("A twin is fitted to labels that were drawn on the real frames, so leave out --labels.")
    for name in ("twin", "effects_file", "sim_effects", "predictions", "sim_labels", "sim_flipped"):
        if getattr(settings, name) != TuneSettings.model_fields[name].default:
            raise IpdError(
                f"A twin is fitted from its scene and the flags alone, so leave out --{name.replace('_', '-')}."
            )


def _has_colour(plans: Sequence[Plan]) -> bool:
    return any((facts := sample_images([each.real for each in plan.frames])) and facts.has_colour for plan in plans)


def _split(shots: Sequence[Shot]) -> tuple[list[Shot], list[Shot]]:
    """One frame of every other view is fitted to. No frame of those views judges."""
    labelled = [shot for shot in shots if len(shot.photo.real.truth)]
    if not labelled:
        raise IpdError("No frame that can be read has a labelled rock.")
    firsts = np.unique(number_views([shot.scored.frame for shot in labelled]), return_index=True)[1]
    views = [labelled[row] for row in firsts]
    if len(views) < VIEWS_TO_HOLD_OUT:
        return views, []
    fitting = spread(views[::2], MOST_FITTED)
    known = KnownViews([layout_text(shot.scored.frame) for shot in fitting])
    return fitting, [shot for shot in labelled if shot.scored.frame not in known]


def _given(twin: Twin, fitting: Sequence[Shot]) -> Fit:
    """What the user has set goes into twin.yaml too. A lamp's place is where the search starts."""
    names = {*Sun.model_fields, *Effects.model_fields, *SimulatorSettings.model_fields, "colour"} - {"lamp", "patience"}
    settings = twin.settings.model_copy(update=twin.values(twin.settings)).model_dump(
        include=names, exclude_defaults=True
    )
    frames = [
        FittedFrame(
            name=printable(photo.name),
            stamp=photo.camera.stamp,
            pose=pose_row(photo.camera.pose).round(7).tolist(),
            rocks=layout_text(scored.frame),
        )
        for _, photo, scored in fitting
    ]
    first = {"scene": twin.settings.scene, "simulator": twin.settings.simulator}
    return Fit(settings=first | settings | {"lamp": ""}, scene_content=twin.scene_content, fitted_to=frames)


def _verdict(before: Standing, after: Standing, fitted: int, held_out: int) -> str:
    views = "1 view" if fitted == 1 else f"{fitted} views"
    where = f"judged on {held_out} other frames"
    if not held_out:
        where = f"judged on the same, which flatters it: it takes {VIEWS_TO_HOLD_OUT} views to hold any out"
    look = "It still fails `look`" if after.look.status is Status.FAIL else "It passes `look`"
    ipd = f"is {after.ipd:.3f}" if before.ipd is None else f"goes from {before.ipd:.3f} to {after.ipd:.3f}"
    return f"The twin is fitted to {views}, and {where}. {look}, and the IPD {ipd}."


def _what_is_left(shots: Sequence[Shot], judgement: Judgement) -> list[str]:
    left = list(judgement.advice)
    if (unlike := np.mean([_unlike_share(shot) for shot in shots])) > WORTH_SAYING:
        left.append(
            f"{unlike:.0%} of the photographs' area is over {UNLIKE_STOPS} stops brighter or darker than the twin's. "
            "Does the scene lack walls, craters or the rover, or their shadows?"
        )
    unpaired = sum(shot.scored.frame.real.unpaired_count for shot in shots)
    if unpaired > WORTH_SAYING * (rocks := unpaired + judgement.summary.pairs):
        left.append(f"{unpaired} of the {rocks} labelled rocks have no twin in the scene.")
    return left


def _unlike_share(shot: Shot) -> float:
    real, sim = (
        cv2.resize(grey(view.image), (CELLS, CELLS), interpolation=cv2.INTER_AREA) + DARK
        for view in (shot.scored.real, shot.scored.sim)
    )
    return float(np.mean(np.abs(np.log2(real / sim)) > UNLIKE_STOPS))


def _notes(fit: Fit, held_out: Sequence[Shot]) -> list[str]:
    if len(fit.fitted_to) == 1:
        return ["One view cannot tell an error of the mount from one of its own pose. It is put down to the mount."]
    if held_out and any(any(frame.position) for frame in fit.fitted_to):
        return ["The poses are off from frame to frame. Only the fitted frames get their own, and the others the mean."]
    return []
