"""The assembler and the aligner: on live messages, on a bag of the same ones, and by the manual's rule."""

import gc
import weakref
from collections import Counter

import numpy as np
import pytest
from bagging import boxes_entry, image_entry, serialised, write_bag

from ros2_ipd.fingerprint import sample_fingerprint
from ros2_ipd.settings.scoring import RecordingSettings
from ros2_ipd.skips import SkippedFrame
from ros2_ipd.sources.bags.messages import Topic
from ros2_ipd.sources.capture import FramePair, Message
from ros2_ipd.sources.decoding import message_loader
from ros2_ipd.sources.live import Synchronizer
from ros2_ipd.sources.plan import plan_sources

PERIOD, TOLERANCE = 33_000_000, 20_000_000
TOPICS = {"image": "image_raw", "truth": "ground_truth"}


class Live:
    """Feeds a synchronizer on a clock of our own."""

    def __init__(self, capacity=10**9, **settings):
        self.synchronizer, self.outcomes = Synchronizer(RecordingSettings(**settings), capacity), []

    def play(self, arrivals):
        """`arrivals` are (seconds, side, part, message)."""
        for number, (now, side, part, message) in enumerate(sorted(arrivals, key=lambda arrival: arrival[0])):
            message.arrived = now
            self.outcomes += self.synchronizer.add(side, part, message)
            if number % 5 == 0:
                self.outcomes += self.synchronizer.expire(now)
        self.before_the_end = len(self.frames)
        self.outcomes += self.synchronizer.finish(now)
        return self

    @property
    def frames(self):
        return [outcome for outcome in self.outcomes if isinstance(outcome, FramePair)]

    @property
    def skipped(self):
        reasons = (outcome.reason for outcome in self.outcomes if isinstance(outcome, SkippedFrame))
        return self.synchronizer.skipped + Counter(reasons)


def topic(side, stamps, start=0.0, parts=("image", "truth")):
    """Message k of each part has the key k."""
    return [
        (start + k * PERIOD / 1e9, side, part, Message(int(stamp), None, k, f"picture {k}", size=1))
        for k, stamp in enumerate(stamps)
        for part in parts
    ]


def random_messages(seed, align):
    """(side, part, stamp, number, arrival), in each topic's order, with jitter, drops, repeats, delays and a loop."""
    rng, messages = np.random.default_rng(seed), []
    laps, count = 1 + seed % 2, 250
    for side in ("real", "sim"):
        clock = 10**9 if side == "real" or align == "stamp" else 77 * 10**9
        times = np.tile(np.arange(count) * PERIOD, laps) + rng.integers(-7e6, 7e6, laps * count)
        for part in TOPICS:
            stamps = clock + times + (rng.integers(-3e6, 3e6, len(times)) if part == "truth" and seed % 3 else 0)
            arrival, latency = 0.0, rng.uniform(0, 1.5)
            for number, stamp in enumerate(stamps.tolist()):
                for _ in range(rng.choice([0, 1, 2], p=[0.08, 0.87, 0.05])):
                    arrival = max(arrival, number * PERIOD / 1e9 + latency + rng.exponential(0.05))
                    messages.append((side, part, stamp, number, arrival))
    return messages, count


def by_the_rule(messages, count, align):
    """Each frame's message numbers, by brute force."""
    series = {
        (side, part): sorted({(number, stamp) for s, p, stamp, number, _ in messages if (s, p) == (side, part)})
        for side in ("real", "sim")
        for part in TOPICS
    }

    def partners(ours, theirs, shift=0):
        def nearest(item, others, by):
            same_lap = [other for other in others if other[0] // count == item[0] // count]
            return min(same_lap, key=lambda other: abs(other[1] + by - item[1]))

        found = {item: nearest(item, theirs, shift) for item in ours}
        return {
            item[0]: other[0]
            for item, other in found.items()
            if nearest(other, ours, -shift) == item and abs(other[1] + shift - item[1]) <= TOLERANCE
        }

    real, sim = series["real", "image"], series["sim", "image"]
    if align == "index":
        twins = {a[0]: b[0] for a, b in zip(real, sim, strict=False)}
    else:
        twins = partners(real, sim, real[0][1] - sim[0][1] if align == "first" else 0)
    real_labels, sim_labels = (partners(series[side, "image"], series[side, "truth"]) for side in ("real", "sim"))
    return [(a, real_labels[a], b, sim_labels[b]) for a, b in twins.items() if a in real_labels and b in sim_labels]


def numbers_in(frames):
    """Each message carries its number: an image in its pixels, and labels in their box."""
    rows = []
    for frame in frames:
        loads = frame.real.loaders(), frame.sim.loaders()
        rows.append(tuple(int(n) for load in loads for n in (load.image()[0, 0], load.truth(None).xyxy[0, 0])))
    return sorted(rows)


@pytest.mark.parametrize("align", ["stamp", "first", "index"])
@pytest.mark.parametrize("seed", range(8))
def test_a_bag_and_live_topics_give_the_frames_of_the_rule(tmp_path, align, seed):
    messages, count = random_messages(seed, align)
    messages.sort(key=lambda message: message[-1])
    entries = [
        image_entry(f"/{side}/image_raw", stamp, np.full((2, 2), number, np.uint16), "mono16")
        if part == "image"
        else boxes_entry(f"/{side}/ground_truth", stamp, [(number, 0, number + 4, 4)])
        for side, part, stamp, number, _ in messages
    ]
    (recorded,) = plan_sources([write_bag(tmp_path / "a.mcap", entries)], RecordingSettings(align=align))

    arrivals = []
    for (side, part, stamp, _, arrival), (entry, _, data) in zip(messages, serialised(entries, "humble"), strict=True):
        load = message_loader(part, Topic(entry.topic, entry.type), data)
        arrivals.append((arrival, side, part, Message(stamp, lambda load: load, load, sample_fingerprint(data))))
    live = Live(align=align).play(arrivals)

    wanted = by_the_rule(messages, count, align)
    assert len(wanted) > 100 and live.before_the_end > 0.95 * len(wanted)
    assert numbers_in(live.frames) == numbers_in(recorded.frames) == wanted
    assert sorted(frame.stamp for frame in live.frames) == sorted(frame.stamp for frame in recorded.frames)
    assert live.skipped == recorded.skipped and live.skipped["repeated_stamp"] > 5


def test_in_order_a_lost_label_costs_its_own_frame_and_stamps_are_kept():
    real, sim = 10**18 + np.arange(4) * PERIOD, np.arange(4) * PERIOD
    arrivals = [a for a in topic("real", real) + topic("sim", sim) if (a[1], a[2], a[3].key) != ("real", "truth", 1)]
    live = Live(align="index").play(arrivals)
    keys = [(frame.real.image.key, frame.real.parts["truth"].key, frame.sim.image.key) for frame in live.frames]
    assert keys == [(0, 0, 0), (2, 2, 2), (3, 3, 3)] and live.skipped == {"no_real_labels": 1}
    assert [frame.stamp for frame in live.frames] == real[[0, 2, 3]].tolist()


@pytest.mark.parametrize("stamps", [[0] * 6, [5] * 6, [1, 1, 1, 10**9, 10**9, 2 * 10**9]])
def test_in_order_a_clock_may_stall(stamps):
    live = Live(align="index").play(topic("real", 10**18 + np.arange(6) * PERIOD) + topic("sim", stamps))
    assert [(frame.sim.image.key, frame.sim.parts["truth"].key) for frame in live.frames] == [(k, k) for k in range(6)]


def test_a_known_offset():
    stamps = np.arange(50) * PERIOD
    live = Live(time_offset=500).play(topic("real", stamps + 500 * 10**9) + topic("sim", stamps, start=0.2))
    assert [frame.real.stamp - frame.sim.stamp for frame in live.frames] == [500 * 10**9] * 50


def test_a_missing_prediction_is_counted():
    stamps = np.arange(10) * PERIOD
    arrivals = topic("real", stamps, parts=("image", "truth", "detections")) + topic("sim", stamps)
    live = Live(predictions=True).play(arrivals + topic("sim", stamps[:7], parts=["detections"]))
    assert (len(live.frames), live.skipped) == (7, {"no_sim_predictions": 3})


@pytest.mark.parametrize("silent", ["sim", "labels"])
def test_a_silent_topic_fills_no_more_than_the_cap(silent):
    class Bytes:
        pass

    live, held = Live(capacity=40), weakref.WeakSet()
    keys = [("real", "image"), ("real", "truth") if silent == "sim" else ("sim", "image")]
    for k in range(500):
        for key in keys:
            held.add(content := Bytes())
            message = Message(k * PERIOD, None, content, arrived=k / 30, size=1)
            # A lost frame hands its picture on, and this list must not be what holds it.
            live.outcomes += [SkippedFrame(outcome.reason) for outcome in live.synchronizer.add(*key, message)]
        if k % 100 == 99:
            gc.collect()
            assert len(held) <= 42
    live.outcomes += live.synchronizer.finish(20)
    assert live.skipped == {"no_sim_frame" if silent == "sim" else "no_real_labels": 500}


def test_nothing_from_before_a_reset_is_matched_after_it():
    """The simulator's labels start only after the reset."""
    stamps = np.arange(60) * PERIOD
    before = topic("real", stamps) + topic("sim", stamps, parts=["image"])
    live = Live().play(
        before
        + topic("real", stamps, 2.5)
        + topic("sim", stamps, 2.5, ["image"])
        + topic("sim", stamps, 2.6, ["truth"])
    )
    assert [min(frame.real.image.arrived, frame.sim.image.arrived) >= 2.5 for frame in live.frames] == [True] * 60
    assert live.skipped == {"no_sim_labels": 60}


def test_a_side_that_joins_a_loop_late_falls_into_step():
    lap = np.arange(200) * PERIOD
    live = Live().play(topic("real", np.tile(lap, 3)) + topic("sim", np.tile(lap, 3)[300:], start=300 * PERIOD / 1e9))
    assert [frame.real.image.key - frame.sim.image.key for frame in live.frames] == [300] * 300
