"""Unpaired sets and several models, through the nodes."""

import signal
from dataclasses import replace

import pytest

pytest.importorskip("rclpy", reason="needs ROS")
from bagging import entries_of, write_bag
from frames import assert_same, assert_same_tables, make_frames

from ros2_ipd.detect.detector import SHIPPED_MODEL

WORDS = ("--predictions", "--unpaired")
OF_SETS = ("ipd", "ipd_interval", "raw_ipd", "matched_share", "cpd", "frames", "verdict", "skipped")


def test_live_topics_and_a_replay_give_what_two_bags_do(ros, ipd, tmp_path):
    """The simulator is on a clock of its own, at half the rate."""
    real, sim = make_frames(40, 1, jitter=(3, 1)), make_frames(20, 2, jitter=(3, 1))
    sim = [replace(frame, stamp=7 + 2 * 10**8 * number) for number, frame in enumerate(sim)]
    real[3] = real[3].changed("real", truth=None)
    bags = [
        write_bag(tmp_path / f"{side}.mcap", entries_of(own, [side])) for side, own in (("real", real), ("sim", sim))
    ]
    offline = ipd.json("score", *bags, *WORDS, "--out", tmp_path / "offline")
    assert (offline["frames"], offline["skipped"]) == (59, {"no_real_labels": 1}) and offline["ipd"] > 0.2

    process = ros.live(*WORDS, "--max-wait", 60, "--window", 20)
    ros.offer_frames()
    for number, frame in enumerate(real):
        ros.feed([frame], sides=["real"])
        ros.feed(sim[number // 2 : (number + 1) // 2], sides=["sim"])
    status = ros.status(lambda status: status.frames == 59 and status.alarm > 0)
    assert (status.ipd, status.raw_ipd) == pytest.approx((offline["ipd"], offline["raw_ipd"]), abs=1e-4)
    live = process.result(signal.SIGINT)
    replayed = ros.live("--play", *bags, *WORDS, "--out", tmp_path / "replay").result()
    for name in OF_SETS:
        assert live[name] == pytest.approx(offline[name], abs=1e-4) == replayed[name], name
    assert_same_tables(tmp_path / "replay", tmp_path / "offline")


def test_a_replay_carries_every_model_to_the_monitor(ros, ipd, lunar, tmp_path):
    words = "--model", SHIPPED_MODEL, "--model", SHIPPED_MODEL
    offline = ipd.json("score", *lunar, *words, "--out", tmp_path / "offline")
    live = ros.live("--play", *lunar, *words, "--out", tmp_path / "live").result()
    assert list(live["tasks"]) == ["lunar_rocks.pt", "lunar_rocks.pt (2)"] and live["holds_for_every_task"]
    for name, own in live["tasks"].items():
        assert_same(own, offline["tasks"][name])
        assert len(own["by_confidence"]) == 4
    assert (tmp_path / "live/rocks-2.csv").read_text() == (tmp_path / "offline/rocks-2.csv").read_text()
