"""The live matcher on a clock of our own, against the rule that recordings use."""

import numpy as np
import pytest

from ros2_ipd.settings.scoring import StreamSettings
from ros2_ipd.sources.live import LiveMatcher
from ros2_ipd.stamps import match

PERIOD = 33_000_000


def replay(arrivals, capacity=10**9, **settings):
    """`arrivals` are (seconds, key, stamp). Returns the matcher, each set's stamps, and the most that waited."""
    matcher, sets, peak, waiting = LiveMatcher(StreamSettings(**settings), capacity, 0.0), [], 0, set()

    class Message(int):
        def __del__(self):
            waiting.discard(id(self))

    for number, (now, key, stamp) in enumerate([*sorted(arrivals), (10**6, None, 0)]):
        if key:
            matcher.add(key, stamp, message := Message(stamp), 1, now)
            waiting.add(id(message))
        sets += [tuple(map(int, whole.values())) for _, whole in matcher.take(now)]
        if number % 10 == 0:
            matcher.expire(now)
        peak = max(peak, len(waiting))
    matcher.flush()
    return matcher, sets, peak


def stream(side, stamps, start=0.0, parts=("image", "truth")):
    return [(start + k * PERIOD / 1e9, (side, part), int(stamp)) for k, stamp in enumerate(stamps) for part in parts]


@pytest.mark.parametrize("seed", range(5))
def test_jitter_and_drops_match_as_in_a_recording_and_the_counts_add_up(seed):
    rng = np.random.default_rng(seed)
    real, sim = (np.arange(300) * PERIOD + rng.integers(-6e6, 6e6, 300) + 10**9 for _ in range(2))
    real, sim = (np.sort(rng.choice(stamps, 270, replace=False)) for stamps in (real, sim))
    arrivals = [
        (stamp / 1e9, (side, part), int(stamp))
        for side, stamps in (("real", real), ("sim", sim))
        for stamp in stamps
        for part in ("image", "truth")
    ]
    matcher, sets, _ = replay(arrivals)
    partner = match(real, sim, 20_000_000)
    assert [found[:2] for found in sets] == list(zip(real[partner >= 0], sim[partner[partner >= 0]], strict=True))
    assert +matcher.skipped == {"no_sim_frame": 270 - len(sets), "no_real_frame": 270 - len(sets)}


@pytest.mark.parametrize("settings", [{"align": "first"}, {"align": "index"}, {"time_offset": 500}])
def test_another_clock(settings):
    stamps = np.arange(50) * PERIOD
    _, sets, _ = replay(stream("real", stamps + 500 * 10**9) + stream("sim", stamps, start=0.2), **settings)
    assert [real - sim for real, sim, *_ in sets] == [500 * 10**9] * 50


def test_a_missing_prediction_is_counted():
    stamps = np.arange(10) * PERIOD
    arrivals = stream("real", stamps, parts=("image", "truth", "detections")) + stream("sim", stamps)
    matcher, sets, _ = replay(arrivals + stream("sim", stamps[:7], parts=["detections"]), predictions=True)
    assert (len(sets), +matcher.skipped) == (7, {"no_sim_predictions": 3})


def test_a_silent_topic_fills_no_more_than_the_cap():
    matcher, sets, peak = replay(stream("real", np.arange(500) * PERIOD), capacity=40)
    assert (sets, +matcher.skipped) == ([], {"no_sim_frame": 500}) and peak <= 42


def test_nothing_from_before_a_reset_is_matched_after_it():
    stamps = np.arange(60) * PERIOD
    before = stream("real", stamps) + stream("sim", stamps, parts=["image"])
    after = stream("real", stamps, 2.5, ["truth"]) + stream("sim", stamps, 2.5, ["truth"])
    matcher, sets, _ = replay(before + after)
    assert sets == [] and matcher.skipped["no_sim_labels"] == 60
