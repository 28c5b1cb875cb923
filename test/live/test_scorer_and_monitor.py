"""What the two nodes do, joined directly. They take serialised messages, and know nothing of ROS."""

import json
import queue
import shutil
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest
from bagging import boxes_entry, image_entry, serialised
from conftest import RELEASED
from frames import assert_scores, make_frames, render_frames

from ros2_ipd import IpdError
from ros2_ipd.live.monitoring import MonitoredRun
from ros2_ipd.live.scoring import LiveScorer
from ros2_ipd.run.run import Run
from ros2_ipd.run.spec import SimulatorSpec
from ros2_ipd.settings.nodes import MonitorSettings, ScorerSettings
from ros2_ipd.settings.rendering import Effects
from ros2_ipd.sources.bags.messages import Topic


class Scorer:
    def __init__(self, **settings):
        self.settings, self.results = ScorerSettings(**{"predictions": True, **settings}), queue.Queue()
        self.topics = {key: f"/{self.settings.topic(*key)}" for key in self.settings.input_keys}
        self.live = LiveScorer(self.settings, self.topics, lambda *result: self.results.put(result), self.results.put)

    def score(self, frame, name="1", found="1"):
        """The frame and the progress that would be published, or None if it is skipped."""
        for (side, part), topic in self.topics.items():
            half = getattr(frame, side)
            if part == "image":
                entry = image_entry(topic, frame.stamp, half.image, f"mono{8 * half.image.itemsize}")
            else:
                entry = boxes_entry(topic, frame.stamp, getattr(half, part), name if part == "truth" else found)
            ((_, _, data),) = serialised([entry], "humble")
            self.live.on_message((side, part), Topic(topic, entry.type), data)
        while not self.live.idle:
            self.live.tick()
        if self.results.empty():
            return None
        scored, progress = self.results.get()
        return scored.frame, progress

    def feed(self, monitor, frames, **classes):
        for frame in frames:
            if result := self.score(frame, **classes):
                monitor.on_frame(*result)
            monitor.on_heartbeat(self.live.progress())


def monitor_of(out, **settings):
    return MonitoredRun(out, MonitorSettings(**settings))


def result_of(monitor):
    return json.loads(monitor.run.result().to_json())


def lit(frames, peak):
    image = np.full((240, 320), peak, np.uint16)
    return [frame.changed("real", image=image).changed("sim", image=image) for frame in frames]


def test_frames_that_come_twice_or_never_count_once(frames, tmp_path):
    scorer, monitor = Scorer(), monitor_of(tmp_path)
    results = [scorer.score(frame) for frame in frames]
    for result in [*results[:5], *results[:4], *results[7:]]:
        monitor.on_frame(*result)
    assert_scores(result_of(monitor), frames[:5] + frames[7:], {"lost_in_transport": 2})


def test_another_graphs_scorer_is_ignored(frames, tmp_path):
    monitor = monitor_of(tmp_path, graph_id="ours")
    Scorer(graph_id="ours").feed(monitor, frames[:4])
    Scorer(graph_id="theirs").feed(monitor, frames[4:])
    assert_scores(result_of(monitor), frames[:4])


def test_a_scorer_that_restarts_in_the_dark_keeps_the_runs_scale(frames, tmp_path):
    monitor = monitor_of(tmp_path)
    Scorer().feed(monitor, lit(frames[:5], 4000))
    restarted = Scorer()
    restarted.feed(monitor, lit(frames[5:6], 900))  # before it has heard from the monitor
    restarted.live.on_monitors_spec(monitor.run.spec)
    restarted.feed(monitor, lit(frames[6:], 900))
    assert_scores(result := result_of(monitor), frames[:5] + frames[6:], {"over_bit_depth": 1})
    assert result["settings"]["real_bits"] == 12
    assert monitor.run.table()[-1].real.brightness[0] == round(900 * 255 / 4095)


@pytest.mark.parametrize("change", [{"confidence": 0.5}, {"sim_image": "other"}, {"real_bits": 16}, {"tag": "b"}])
def test_a_scorer_with_another_spec_begins_another_run_and_cannot_resume_one(frames, tmp_path, change):
    monitor = monitor_of(tmp_path)
    Scorer(tag="a").feed(monitor, lit(frames[:5], 4000))
    Scorer(**{"tag": "a", **change}).feed(monitor, lit(frames[5:], 4000))
    monitor.save(report=False)
    monitor.run.close()
    assert_scores(result_of(monitor), frames[5:])
    assert_scores(json.loads(next(tmp_path.glob("earlier/*/result.json")).read_text()), frames[:5])
    with pytest.raises(IpdError, match="Cannot resume"):
        Scorer(tag="a", real_bits=12).feed(monitor_of(tmp_path, resume=True), lit(frames, 4000))


def test_the_scene_and_the_light_are_recorded_and_may_not_differ_on_resuming(frames, tmp_path):
    def twin(scene="a", **light):
        return SimulatorSpec(name="builtin", scene=scene, scene_content=scene, values={"sun_elevation": 25, **light})

    scorer, monitor = Scorer(), monitor_of(tmp_path)
    for simulator, part in ((twin(), frames[:4]), (twin(sun_elevation=12), frames[4:8])):
        scorer.live.on_simulator(simulator)
        scorer.feed(monitor, part)
    monitor.save(report=False)
    monitor.run.close()
    assert_scores(result := result_of(monitor), frames[:8])
    assert result["notes"] == ["The simulator changed after 4 frames: sun_elevation is 25.0 and 12.0."]
    for simulator, words in ((twin(), "sun_elevation is 12.0 and 25.0"), (twin("b", sun_elevation=12), "scene is")):
        scorer, monitor = Scorer(), monitor_of(tmp_path, resume=True)
        monitor.on_heartbeat(scorer.live.progress())
        scorer.live.on_simulator(simulator)
        with closing(monitor.run), pytest.raises(IpdError, match=words):
            scorer.feed(monitor, frames[8:])


@pytest.mark.parametrize("name", ["rock", "1"])
def test_a_first_frame_with_only_a_shadow_spoils_nothing(tmp_path, name):
    rocks = render_frames(4, Effects())
    shadow = replace(rocks[0], stamp=rocks[0].stamp - 10**8)
    shadow = shadow.changed("real", truth=shadow.real.truth[:1]).changed("sim", truth=shadow.sim.truth[:1])
    scorer, monitor = Scorer(predictions=False), monitor_of(tmp_path)
    scorer.feed(monitor, [shadow], name="shadow")
    scorer.feed(monitor, rocks, name=name)
    scorer.feed(monitor, [replace(shadow, stamp=rocks[-1].stamp + 10**8)], name="shadow")
    result = result_of(monitor)
    assert (result["frames"], result["pairs"]) == (4, sum(len(frame.real.truth) for frame in rocks))
    assert result["skipped"] == {"unknown_class": 1} and result["mean_iou_real"] > 0.5


def test_so_it_is_with_given_predictions(frames, tmp_path):
    scorer, monitor = Scorer(), monitor_of(tmp_path)
    scorer.feed(monitor, frames[:1], name="shadow", found="rock")
    scorer.feed(monitor, frames[1:], name="rock", found="rock")
    assert_scores(result_of(monitor), frames[1:])


def test_a_live_run_of_the_first_release_carries_on(tmp_path):
    frames, out = make_frames(12), shutil.copytree(RELEASED / "runs/live", tmp_path / "out")
    monitor = monitor_of(out, resume=True)
    Scorer().feed(monitor, frames[6:])
    monitor.save(report=True)
    assert_scores(result_of(monitor), frames)
    assert (out / "pairs.csv").read_bytes().startswith((RELEASED / "runs/live/pairs.csv").read_bytes())
    assert [frame.stamp for frame in Run.open(out).table()] == [frame.stamp for frame in frames]
