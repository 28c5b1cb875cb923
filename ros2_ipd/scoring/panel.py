"""The detectors and tasks of a run, which all work on the same decoded frames."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from ros2_ipd.arrays import Pixels
from ros2_ipd.boxes import Boxes
from ros2_ipd.detect.detector import Detector
from ros2_ipd.pairing.stream import StreamPairer
from ros2_ipd.scoring.classes import LABELS, PREDICTIONS, ClassMap, origin_of
from ros2_ipd.scoring.method import Match, match_views, only_outlined, score_alone, score_frame, score_unlabelled
from ros2_ipd.scoring.pictures import whole_frames
from ros2_ipd.scoring.registration import register_projection
from ros2_ipd.scoring.survey import Survey
from ros2_ipd.scoring.task_names import TaskChoice, choose_tasks
from ros2_ipd.settings.scoring import ScoringSettings, Side
from ros2_ipd.table import CONFIDENCES, ScoredFrame
from ros2_ipd.tasks import Task
from ros2_ipd.view import View


class Decoded(NamedTuple):
    """One side of a frame, under its own class names."""

    image: Pixels
    truth: Boxes
    candidates: Sequence[Boxes]
    """For each detector."""


class FrameWithViews(NamedTuple):
    """A frame's rows, and the pictures that they were measured on. A side that it lacks is blank."""

    frame: ScoredFrame
    real: View
    sim: View


BLANK = View(np.zeros((0, 0), np.uint8), Boxes.of())
Views = dict[Side, View]


class Panel:
    """With predictions, one None stands for the detectors."""

    def __init__(self, settings: ScoringSettings, own_tasks: Mapping[str, Task]) -> None:
        self._settings, self.own_tasks = settings, own_tasks
        self.detectors: list[Detector | None] = [None]
        if not settings.predictions:
            each = [settings.model_copy(update={"model": [model]}) for model in settings.model] or [settings]
            self.detectors = [Detector(own, min(CONFIDENCES)) for own in each]
        # A detector's boxes must be above a threshold, as in ultralytics. Given ones may have been rounded down to it.
        bars = np.array([settings.confidence, *CONFIDENCES])
        self._bar, *self._sweep = (bars if settings.predictions else np.nextafter(bars, 1)).tolist()

    def begin(self, survey: Survey) -> None:
        settings = self._settings
        renames = settings.classes, settings.real_classes, settings.sim_classes
        self.class_maps = [ClassMap(each.names if each else None, *renames) for each in self.detectors]
        for classes in self.class_maps:
            classes.require_some(survey.classes)
            classes.learn(survey.classes)
        self._pairers = [StreamPairer(settings.pair_by) for _ in self.detectors]
        given_masks = set(PREDICTIONS) <= set(survey.outlined)
        segments = [each.segments if each else given_masks for each in self.detectors]
        bare = [origin for origin in LABELS if origin not in survey.outlined]
        self.tasks = choose_tasks(
            [each.path if each else None for each in self.detectors],
            [each and not bare for each in segments],
            self.own_tasks if settings.labels != "none" else {},
        )
        if not given_masks and set(PREDICTIONS) & set(survey.outlined):
            segments, bare = [True], [origin for origin in (*LABELS, *PREDICTIONS) if origin not in survey.outlined]
        self.notes = []
        if any(segments) and bare and settings.labels != "none":
            self.notes = [f"Masks are not scored, since the {' and the '.join(bare)} have no outlines."]

    @property
    def scores_masks(self) -> bool:
        return any(task.kind == "masks" for task in self.tasks)

    def score(self, blank: ScoredFrame, sides: Mapping[Side, Decoded]) -> FrameWithViews:
        """Fill in a frame that has its stamp and name. Rocks are paired once, unless that depends on the detector."""
        views = [self._views(number, sides) for number in range(len(self.detectors))]
        scorers: list[Callable[[TaskChoice], ScoredFrame]] = []
        match = None
        for own, pair_rocks in zip(views, self._pairers, strict=True):
            if len(own) == 1:
                scorers.append(partial(self._alone, blank, own))
            elif self._settings.labels == "none":
                frame = score_unlabelled(blank, own["real"], own["sim"], pair_rocks)
                scorers.append(partial(lambda frame, _task: frame, frame))
            else:
                if self._settings.labels == "projected":
                    own["real"], is_registered = register_projection(own["real"], own["sim"])
                    match = match_views(blank.stamp, own["real"], own["sim"], pair_rocks, is_registered)
                match = match or match_views(blank.stamp, own["real"], own["sim"], pair_rocks)
                scorers.append(partial(self._paired, blank, own, match))
        first, *further = (scorers[task.detector](task) for task in self.tasks)
        real, sim = views[0].get("real", BLANK), views[0].get("sim", BLANK)
        pictures = partial(whole_frames, real.image, sim.image)
        frame = replace(first, further=[each.without_pictures() for each in further], pictures=pictures)
        return FrameWithViews(frame, real, sim)

    def _alone(self, blank: ScoredFrame, views: Views, task: TaskChoice) -> ScoredFrame:
        ((side, view),) = views.items()
        frame = score_alone(blank, side, view, task.score, self._sweep_for(task))
        return only_outlined(frame, views) if task.kind == "masks" else frame

    def _paired(self, blank: ScoredFrame, views: Views, match: Match, task: TaskChoice) -> ScoredFrame:
        frame = score_frame(blank, views["real"], views["sim"], match, task.score, self._sweep_for(task))
        return only_outlined(frame, views) if task.kind == "masks" else frame

    def _sweep_for(self, task: TaskChoice) -> Sequence[float]:
        """A user's task may be slow, and may not read the detections at all."""
        return () if task.kind == "own" else self._sweep

    def _views(self, number: int, sides: Mapping[Side, Decoded]) -> Views:
        """In the classes that they share with that detector. A faint box is never a reason to refuse a frame."""
        classes, parts, views = self.class_maps[number], self._settings.box_parts, {}
        for side, (image, truth, candidates) in sides.items():
            views[side] = View(image, truth, candidates[number][candidates[number].scores >= self._bar])
        classes.learn(
            {origin_of(side, part): getattr(views[side], part).classes.tolist() for side in sides for part in parts}
        )
        for side, (image, truth, candidates) in sides.items():
            found = candidates[number]
            if "detections" in parts:
                found = classes.apply(origin_of(side, "detections"), found)
            truth = classes.apply(origin_of(side, "truth"), truth)
            views[side] = View(image, truth, found[found.scores >= self._bar], found)
        return views
