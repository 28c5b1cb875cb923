"""What `ipd tune REAL --scene SCENE` does: fit on some views, and judge each step on the others."""

from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from tqdm import tqdm

from ros2_ipd.camera.poses import pose_row
from ros2_ipd.errors import IpdError
from ros2_ipd.report.ladder import Illustration, thumbnail
from ros2_ipd.run.describe import describe_method
from ros2_ipd.run.ladder import Ladder, Rung
from ros2_ipd.run.rendered_side import plan_for_a_twin
from ros2_ipd.scoring.scorer import FrameScorer
from ros2_ipd.settings.rendering import Effects, SimulatorSettings, Sun
from ros2_ipd.settings.scoring import TuneSettings
from ros2_ipd.settings.twin import Fit, FittedFrame
from ros2_ipd.simulators.twin import Twin
from ros2_ipd.sources.plan import Plan
from ros2_ipd.sources.sampling import sample_images, spread
from ros2_ipd.stats.verdict import Verdict
from ros2_ipd.stats.views import layout_text
from ros2_ipd.text import printable
from ros2_ipd.tune.twin.judging import Judge, Shot, judged, split_by_view, standing_of
from ros2_ipd.tune.twin.remarks import notes_on, verdict_text, what_is_left
from ros2_ipd.tune.twin.steps import Step, fit_steps

ILLUSTRATED = 4  # frames


class Fitted(NamedTuple):
    fit: Fit
    ladder: Ladder
    illustrations: list[Illustration]


def fit_twin(sources: Sequence[Path], settings: TuneSettings) -> Fitted:
    _refuse_what_cannot_be_fitted(settings)
    plans, surveys = plan_for_a_twin(sources, settings, strict=True)
    settings = settings.model_copy(update={"colour": settings.colour or _has_colour(plans)})
    settings.require_one_model()
    with closing(Twin(settings)) as twin, closing(FrameScorer(settings)) as scorer:
        judge = Judge(plans, surveys, scorer, settings)
        as_given = judge.score(twin, spread([frame for plan in plans for frame in plan.frames], settings.frames))
        fitting, held_out = split_by_view(as_given)
        given = _given(twin, fitting)
        steps = [Step("as given", given, {}, []), *fit_steps(twin, given, [shot.photo for shot in fitting])]
        rungs, illustrations, shots = _climb(steps, twin, judge, held_out or fitting)
    judgement = judged([shot.scored.frame for shot in shots])
    if judgement.verdict is Verdict.WITHHELD or not judgement.summary.pairs:
        raise IpdError(f"No twin is offered, since even the fitted one cannot be judged. {judgement.text}")
    before, after = rungs[0].standing, rungs[-1].standing
    ladder = Ladder(
        verdict_text=verdict_text(before, after, len(fitting), len(held_out)),
        fit_frames=[printable(shot.photo.name) for shot in fitting],
        held_out_frames=[printable(shot.photo.name) for shot in held_out],
        before=before,
        after=after,
        rungs=rungs,
        left=what_is_left(shots, judgement),
        notes=[*notes_on(steps[-1].fit, held_out), *judge.faults, *(note for plan in plans for note in plan.notes)],
        settings=describe_method(scorer, settings),
    )
    return Fitted(steps[-1].fit, ladder, illustrations)


def _climb(
    steps: Sequence[Step], twin: Twin, judge: Judge, shots: list[Shot]
) -> tuple[list[Rung], list[Illustration], list[Shot]]:
    """From the `shots` of the twin as it was given, to those of the last step."""
    shown = spread(sorted(shots, key=lambda shot: -len(shot.photo.real.truth)), ILLUSTRATED)
    pictures = {
        source: Illustration(printable(photo.name), thumbnail(photo.real.image), []) for source, photo, _ in shown
    }
    rungs = []
    for step in tqdm(steps, "Judging", unit="step", disable=None, leave=False):
        if step.changed or step is steps[-1]:
            shots = judge.score(twin.trying(step.fit), [shot.source for shot in shots])
        standing = standing_of([shot.scored.frame for shot in shots])
        rungs.append(Rung(step=step.name, changed=step.changed, kept=step.kept, standing=standing))
        for shot in shots:
            if shot.source in pictures:
                pictures[shot.source].by_rung.append(thumbnail(shot.scored.sim.image))
    return rungs, [each for each in pictures.values() if len(each.by_rung) == len(steps)], shots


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


def _given(twin: Twin, fitting: Sequence[Shot]) -> Fit:
    """What the user has set goes into twin.yaml too. A lamp's place is where the search starts."""
    names = {*Sun.model_fields, *Effects.model_fields, *SimulatorSettings.model_fields, "colour"} - {"lamp", "patience"}
    as_angles = twin.settings.model_copy(update=twin.values(twin.settings))
    settings = as_angles.model_dump(include=names, exclude_defaults=True)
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
