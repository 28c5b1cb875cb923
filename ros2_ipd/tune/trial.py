"""Frames held in memory, with the real side detected and paired once, for trying effects on."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np

from ros2_ipd.arrays import Floats
from ros2_ipd.camera.sensor import apply_effects
from ros2_ipd.cores import WORKERS
from ros2_ipd.detect.detector import Detector
from ros2_ipd.scoring.look import compare_looks
from ros2_ipd.scoring.panel import FrameWithViews
from ros2_ipd.settings.rendering import Effects
from ros2_ipd.stats.accumulator import Interval, IpdAccumulator, Summary
from ros2_ipd.stats.checks import Case, Finding
from ros2_ipd.stats.checks.look import look
from ros2_ipd.stats.compare import ipd_difference
from ros2_ipd.stats.evidence import Evidence
from ros2_ipd.stats.gap import distance
from ros2_ipd.stats.tally import Tally
from ros2_ipd.stats.views import number_views
from ros2_ipd.table import ScoredFrame
from ros2_ipd.tasks.box_iou import box_iou


def look_of(frames: Sequence[ScoredFrame]) -> Finding:
    return look(Case(Tally(), Evidence(frames), None, None), 0.0)


class Trial:
    def __init__(self, frames: Sequence[FrameWithViews], detector: Detector) -> None:
        self.frames, self._detector = frames, detector
        self.real = np.concatenate([scored.frame.pairs.real.score for scored in frames])
        self._rescored = {Effects(): [scored.frame for scored in frames]}

    def rescored(self, effects: Effects) -> list[ScoredFrame]:
        """The frames' rows under `effects`, as far as the scores and the look go. Each set is detected once."""

        def score(scored: FrameWithViews) -> ScoredFrame:
            frame, image = scored.frame, apply_effects(scored.sim.image, effects, scored.frame.stamp)
            sim = replace(scored.sim, image=image, detections=self._detector(image))
            scores = np.append(box_iou(sim), frame.sim.score[len(sim.truth) :])
            pairs = np.column_stack([frame.real.paired_rows, frame.sim.paired_rows])
            looks = compare_looks(scored.real, sim, pairs)._replace(flip=frame.look.flip)
            return replace(frame, sim=replace(frame.sim, score=scores), look=looks)

        if effects not in self._rescored:
            with ThreadPoolExecutor(WORKERS) as pool:
                self._rescored[effects] = list(pool.map(score, self.frames))
        return self._rescored[effects]

    def sim_scores(self, effects: Effects) -> list[Floats]:
        return [frame.pairs.sim.score for frame in self.rescored(effects)]

    def gap(self, effects: Effects) -> float:
        """IPD plus paired IPD. The second keeps the search from matching the distributions with the wrong rocks."""
        sim = np.concatenate(self.sim_scores(effects))
        return distance(self.real, sim) + float(np.abs(sim - self.real).mean())

    def summary(self, effects: Effects) -> Summary:
        total = IpdAccumulator()
        for scored, sim in zip(self.frames, self.sim_scores(effects), strict=True):
            total.add(scored.frame.pairs.real.score, sim, scored.frame.stamp)
        return total.summary()

    def change(self, effects: Effects) -> tuple[float, Interval | None]:
        """What `effects` do to the IPD, and the interval of that."""
        views = number_views([scored.frame for scored in self.frames])
        blocks = np.repeat(views, [len(scored.frame.pairs.real) for scored in self.frames])
        before, after = (np.concatenate(self.sim_scores(each)) for each in (Effects(), effects))
        return ipd_difference(blocks, self.real, before, after)
