"""Choose the frames that judge a twin, and score it on them as `ipd score` would."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ros2_ipd.arrays import Floats
from ros2_ipd.boxes import centres_of
from ros2_ipd.errors import FrameError, IpdError
from ros2_ipd.run.ladder import Standing
from ros2_ipd.run.rendered_side import given_camera, with_twins
from ros2_ipd.run.result import checks_of
from ros2_ipd.scoring.panel import FrameWithViews
from ros2_ipd.scoring.scorer import FrameScorer
from ros2_ipd.scoring.survey import Survey
from ros2_ipd.settings.rendering import CameraSettings
from ros2_ipd.simulators.twin import Twin
from ros2_ipd.sources.capture import FramePair
from ros2_ipd.sources.plan import Plan
from ros2_ipd.sources.sampling import spread
from ros2_ipd.stats.judgement import judge
from ros2_ipd.stats.tally import Tally
from ros2_ipd.stats.terms import Judgement, Terms
from ros2_ipd.stats.views import KnownViews, layout_text, number_views
from ros2_ipd.table import ScoredFrame
from ros2_ipd.tune.twin.photos import Photo

VIEWS_TO_HOLD_OUT = 4  # with fewer, all are needed for the fit
MOST_FITTED = 12  # views


class Shot(NamedTuple):
    """A real frame, and how one twin did on it."""

    source: FramePair
    photo: Photo
    scored: FrameWithViews


class Judge:
    def __init__(
        self, plans: Sequence[Plan], surveys: Sequence[Survey], scorer: FrameScorer, placement: CameraSettings
    ) -> None:
        self._streams, self._scorer, self._placement = list(zip(plans, surveys, strict=True)), scorer, placement
        self.faults: dict[str, None] = {}
        """Of the frames that could not be read."""

    def score(self, twin: Twin, frames: Sequence[FramePair]) -> list[Shot]:
        shots, wanted = [], set(frames)
        for plan, survey in self._streams:
            if not (own := [frame for frame in plan.frames if frame in wanted]):
                continue
            self._scorer.begin(survey)
            twinned = with_twins(replace(plan, steps=[*own]), twin, self._placement, projected=False, kept=None)
            for frame, scored in zip(own, self._scorer.score_all(twinned.frames), strict=True):
                if isinstance(scored, FrameError):
                    self.faults[str(scored)] = None
                    continue
                camera = given_camera(plan, frame, self._placement)
                photo = Photo(frame.name, scored.real, camera, self._scorer.sim_truth_renamer())
                shots.append(Shot(frame, photo, scored))
        return shots


def split_by_view(shots: Sequence[Shot]) -> tuple[list[Shot], list[Shot]]:
    """One frame of every other view is fitted to. No frame of those views judges."""
    labelled = [shot for shot in shots if len(shot.photo.real.truth)]
    if not labelled:
        raise IpdError("No frame that can be read has a labelled rock.")
    firsts = np.unique(number_views([shot.scored.frame for shot in labelled]), return_index=True)[1]
    views = [labelled[row] for row in firsts]
    if len(views) < VIEWS_TO_HOLD_OUT:
        return views, []
    fitting = spread(views[::2], MOST_FITTED)
    known = KnownViews([(shot.photo.name, layout_text(shot.scored.frame)) for shot in fitting])
    return fitting, [shot for shot in labelled if shot.scored.frame not in known]


def judged(frames: Sequence[ScoredFrame]) -> Judgement:
    tally = Tally()
    for frame in frames:
        tally.add(frame, break_down=False)
    return judge(tally, frames, Terms())


def standing_of(frames: Sequence[ScoredFrame]) -> Standing:
    judgement = judged(frames)
    apart = [
        np.linalg.norm(centres_of(frame.pairs.real.xyxy) - centres_of(frame.pairs.sim.xyxy), axis=1) for frame in frames
    ]
    summary = judgement.summary
    return Standing(
        centres_apart=_median(np.concatenate(apart)),
        correlation=_median(np.array([frame.look.correlation for frame in frames])),
        stops=_median(np.array([frame.look.stops for frame in frames])),
        look=checks_of(judgement)["look"],
        ipd=summary.ipd,
        ipd_interval=summary.ipd_interval,
        paired_ipd=summary.paired_ipd,
        pairs=summary.pairs,
    )


def _median(values: Floats) -> float | None:
    known = values[np.isfinite(values)]
    return float(np.median(known)) if len(known) else None
