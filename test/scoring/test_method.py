from contextlib import closing

import numpy as np
import pytest

from ros2_ipd import IpdError
from ros2_ipd.scoring.scorer import FrameScorer
from ros2_ipd.settings.scoring import RecordingSettings
from ros2_ipd.sources.plan import plan_sources


def scored_by(task, folders):
    settings = RecordingSettings(predictions=True)
    with closing(FrameScorer(settings, task)) as scorer:
        return [outcome.frame for outcome in scorer.score_all(plan_sources(folders, settings)[0].frames[:2])]


def test_another_task_gives_the_scores(folders, frames):
    for scored, frame in zip(scored_by(lambda view: view.truth.xyxy[:, 0] / 320, folders), frames, strict=False):
        assert scored.pairs.real.score == pytest.approx(frame.real.truth[:, 0] / 320)
        assert scored.pairs.sim.score == pytest.approx(frame.sim.truth[:, 0] / 320)


@pytest.mark.parametrize("task", [lambda view: np.ones(1), lambda view: view.truth.xyxy[:, 0]])
def test_a_task_whose_scores_make_no_sense_is_refused(folders, task):
    with pytest.raises(IpdError, match="one score from 0 to 1"):
        scored_by(task, folders)
