"""Messages that release 0.1.0 published, for the first six of the `frames` fixture."""

import json
import signal

import pytest

pytest.importorskip("rclpy", reason="needs ROS")
from bagging import entries_of, write_bag
from conftest import RELEASED
from frames import assert_scores
from graph import LATCHED
from rclpy.serialization import deserialize_message
from rosbags.highlevel import AnyReader
from rosbags.rosbag2 import Reader

from ros2_ipd import msg

BAG = RELEASED / "messages.mcap"


def raw_messages(bag):
    with Reader(bag) as reader:
        return [(link.topic, link.msgtype, time, bytes(data)) for link, time, data in reader.messages()]


def test_a_monitor_scores_them_as_they_are(ros, frames, tmp_path):
    monitor = ros.run_node("monitor", out=tmp_path)
    ros.offer({"/ipd/frame": msg.IpdFrame, "/ipd/run": msg.RunState}, LATCHED)
    for topic, _, _, data in raw_messages(BAG):
        if topic != "/ipd/status":
            ros.publish(topic, data)
    ros.status(lambda status: status.frames == 6)
    monitor.finish(signal.SIGINT)
    assert_scores(json.loads((tmp_path / "result.json").read_text()), frames[:6])


def test_a_migrated_bag_has_every_field_in_the_present_layout(ipd, tmp_path):
    assert ipd("migrate", BAG, "--out", tmp_path / "new").status == 0
    with AnyReader([BAG]) as reader:
        recorded = [reader.deserialize(data, link.msgtype) for link, _, data in reader.messages()]
    for old, (_, kind, _, data) in zip(recorded, raw_messages(tmp_path / "new"), strict=True):
        new = deserialize_message(data, getattr(msg, kind.rpartition("/")[2]))
        plain = {name: value for name, value in vars(old).items() if isinstance(value, int | str) and name[0] != "_"}
        assert {name: getattr(new, name) for name in plain} == plain
        assert list(getattr(new, "real_iou", ())) == list(getattr(old, "real_iou", ()))
    assert len(recorded) > 12 and "exists" in ipd.refusal("migrate", BAG, "--out", tmp_path / "new")


@pytest.mark.parametrize(("name", "storage"), [("a.mcap", "mcap"), ("a", "sqlite")])
def test_other_topics_are_copied_as_they_are(ipd, frames, tmp_path, name, storage):
    bag = write_bag(tmp_path / name, entries_of(frames), storage)
    assert ipd("migrate", bag, "--out", tmp_path / "new").status == 0
    assert raw_messages(tmp_path / "new") == raw_messages(bag)
    assert_scores(ipd.json("score", tmp_path / "new", "--predictions"), frames)
