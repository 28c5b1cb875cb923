"""The alarm on the latest frames."""

import numpy as np
import pytest
from score_streams import frame_of_scores, places, rocks, seen

from ros2_ipd.stats.terms import Terms
from ros2_ipd.stats.window import Level, Window


def alarms(window, frames, every=20):
    raised = []
    for count, frame in enumerate(frames, 1):
        window.add(frame)
        if count % every == 0:
            window.update(Terms())
            raised.append(window.level > Level.OK)
    return raised


@pytest.mark.parametrize("hold", [1, 30])
def test_the_alarm_rises_within_two_windows_and_falls_once(hold):
    rng, frames = np.random.default_rng(0), []
    for index in range(900):
        if index % hold == 0:
            scores, xyxy = rocks(rng, 15, 0.4 * (300 <= index < 600)), places(rng, 15)
        frames.append(frame_of_scores(index, *seen(rng, scores), xyxy))
    raised = alarms(Window(60, 0.1), frames, every=10)
    assert not any(raised[:30])
    assert all(raised[42:60])
    assert np.count_nonzero(np.diff(raised)) == 2


@pytest.mark.parametrize("speed", [0, 1, 6])
@pytest.mark.parametrize(("hold", "count"), [(1, 12), (30, 12), (100, 4)])
def test_an_unbiased_simulator_seldom_raises_it_however_long_rocks_stay_in_view(hold, count, speed):
    rng = np.random.default_rng(0)

    def new_scores(count):
        missed = rng.random((2, count)) < 0.15
        missed[1] = np.where(rng.random(count) < 0.8, missed[0], missed[1])
        return rng.beta(8, 2, (2, count)) * ~missed

    def frames():
        scores, xyxy = new_scores(count), places(rng, count)
        for index in range(3000):
            gone = rng.random(count) < 1 / hold
            scores[:, gone], xyxy[gone] = new_scores(gone.sum()), places(rng, gone.sum())
            xyxy[:, ::2] += speed - 600 * (xyxy[:, :1] + speed > 600)
            yield frame_of_scores(index, *seen(rng, scores), xyxy.copy())

    assert np.mean(alarms(Window(100, 0.1), frames(), every=40)) <= 0.05
