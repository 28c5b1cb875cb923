"""Graphs beside each other, nodes that restart, and what users put around the nodes."""

import json
import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

pytest.importorskip("rclpy", reason="needs ROS")
from diagnostic_msgs.msg import DiagnosticArray
from frames import assert_scores, make_frames, write_folders
from graph import LATCHED
from sensor_msgs.msg import Image

from ros2_ipd.msg import IpdFrame, RunState

ROOT = Path(__file__).parents[2]


def test_a_replay_puts_nothing_into_a_running_graph(ros, frames, tmp_path):
    recorded = make_frames(30, seed=4, jitter=(5, 1))
    live = ros.live("--predictions", "--max-wait", 60)
    images, scored = ros.listen("/real/image_raw", Image), ros.listen("/ipd/frame", IpdFrame, LATCHED)
    reports = ros.listen("/diagnostics", DiagnosticArray)
    ros.offer_frames()
    ros.until(lambda: ros.node.count_subscribers("/real/image_raw") == 2)
    ros.feed(frames[:6])
    replay = ros.live("--predictions", "--play", *write_folders(tmp_path, recorded))
    ros.until(lambda: replay.popen.poll() is not None)
    assert_scores(replay.result(), recorded)
    assert "so this replay runs under /replay_" in replay.log
    ros.feed(frames[6:])
    ros.until(lambda: len(scored) >= 12)
    assert_scores(live.result(signal.SIGINT), frames)
    assert len(images) == len(scored) == 12
    assert {status.name for report in reports for status in report.status} == {"ipd: fidelity", "ipd: input"}


def test_two_replays_started_together_keep_their_own_results(ros, tmp_path):
    drives = [make_frames(20, seed) for seed in (1, 2)]
    sources = [write_folders(tmp_path / str(k), drive) for k, drive in enumerate(drives)]
    replays = [ros.live("--predictions", "--rate", 10, "--play", *folders) for folders in sources]
    for replay, drive in zip(replays, drives, strict=True):
        assert_scores(replay.result(), drive)


def test_a_replay_stops_when_a_robot_starts_on_its_topics(ros, tmp_path):
    frames = make_frames(40)
    words = ("--predictions", "--play", *write_folders(tmp_path, frames), "--out", tmp_path / "out")
    replay = ros.live(*words, "--rate", 1)
    ros.status(lambda status: status.frames >= 1)
    ros.offer({"/real/image_raw": Image})
    replay.finish(status=2)
    assert "Something else has begun to use /real/image_raw" in replay.log
    assert_scores(ros.live(*words, "--resume").result(), frames)


def test_the_monitor_outlives_a_scorer_that_restarts_in_the_dark(ros, frames, tmp_path):
    monitor, runs = ros.run_node("monitor", out=tmp_path), ros.listen("/ipd/run", RunState, LATCHED)
    ros.offer_frames(wait=False)
    for start, peak in ((0, 4000), (6, 900)):
        scorer = ros.run_node("scorer", predictions=True, max_wait=60.0)
        ros.until(
            lambda start=start: (
                runs
                and runs[-1].listening
                and not runs[-1].stopped
                and (not start or '"real_bits": 12' in runs[-1].description)
            )
        )
        ros.await_subscribers()
        image = np.full((240, 320), peak, np.uint16)
        ros.feed(frame.changed("real", image=image).changed("sim", image=image) for frame in frames[start : start + 6])
        ros.status(lambda status, start=start: status.frames == start + 6)
        scorer.finish(signal.SIGINT)
        ros.until(lambda: runs[-1].stopped and not ros.node.count_subscribers("/real/image_raw"))
    monitor.finish(signal.SIGINT)
    assert_scores(result := json.loads((tmp_path / "result.json").read_text()), frames)
    assert result["settings"]["real_bits"] == 12


@pytest.mark.parametrize(("variable", "profiles"), [("FASTDDS_BUILTIN_TRANSPORTS", 0), ("UNRELATED", 1)])
def test_the_users_transports_win_over_the_shipped_profile(variable, profiles):
    script = "from ros2_ipd.nodes.environment import *; prepare_environment(); print(*os.environ)"
    environment = {name: value for name, value in os.environ.items() if "PROFILES_FILE" not in name}
    names = subprocess.check_output([sys.executable, "-c", script], env=environment | {variable: "LARGE_DATA"})
    assert names.count(b"_DEFAULT_PROFILES_FILE") == profiles


def test_the_manuals_include_keeps_a_parents_arguments_out(ros, frames, folders, tmp_path):
    pytest.importorskip("launch_ros", reason="needs ros2 launch")
    (example,) = re.findall(r"```python\n(from launch.*?)```", (ROOT / "docs/live.md").read_text(), re.DOTALL)
    ours = {"real": str(folders[0]), "sim": str(folders[1]), "predictions": "true", "out": str(tmp_path / "out")}
    (tmp_path / "robot.launch.py").write_text(re.sub(r"(?m)^    settings = .*$", f"    settings = {ours!r}", example))
    parents = "model:=rover.urdf", "params_file:=nav2.yaml", "scene:=warehouse", "confidence:=0.99"
    ros.start("ros2", "launch", tmp_path / "robot.launch.py", *parents).finish()
    assert_scores(json.loads((tmp_path / "out/result.json").read_text()), frames)
