"""The scorer and the monitor as processes, fed by a peer that uses rclpy and standard messages only."""

import array
import csv
import json
import signal
import time
from dataclasses import replace

import cv2
import numpy as np
import pytest

pytest.importorskip("rclpy", reason="needs ROS")
from bagging import entries_of, write_bag
from diagnostic_msgs.msg import DiagnosticArray
from frames import (
    START,
    STEP,
    Frame,
    Half,
    assert_same,
    assert_same_tables,
    assert_scores,
    drive_frames,
    make_frames,
    write_folders,
    yolo_boxes,
)
from graph import BEST_EFFORT, LATCHED, boxes_message, free_port, image_message, skips
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import CompressedImage, Image
from simulated_drives import write_drive
from simulator_zoo import WRONG
from vision_msgs.msg import Detection2DArray

from ros2_ipd.msg import IpdFrame

PATIENT = ("--max-wait", 60)  # where frames are fed faster than a busy machine may score them


def diagnosed(ros, name, condition):
    """Wait for a status of /diagnostics that meets `condition`."""
    heard = ros.heard["/diagnostics"] if "/diagnostics" in ros.heard else ros.listen("/diagnostics", DiagnosticArray)
    heard.clear()
    return ros.until(
        lambda: next((s for report in heard for s in report.status if s.name == name and condition(s)), None)
    )


def test_a_replay_of_real_photos_gives_the_offline_result(ros, ipd, polar, tmp_path):
    offline = ipd.json("score", polar / "real", polar / "sim", "--out", tmp_path / "offline")
    overlays = ros.listen("/ipd/overlay", Image)
    process = ros.live("--play", polar / "real", polar / "sim", "--out", tmp_path / "live")
    ros.until(lambda: process.popen.poll() is not None)
    live = process.result()
    assert_same(live, offline)
    assert live["frames"] == 10 and live["settings"] == offline["settings"]
    assert_same_tables(tmp_path / "live", tmp_path / "offline")
    assert overlays[0].encoding == "bgr8" and overlays[0].width == 2 * 764


def test_a_replay_of_two_bags_counts_what_offline_counts(ros, ipd, frames, tmp_path):
    """A loop, two clocks, a missing label and a bad one, at a set rate."""
    drive = [
        frames[0].changed("real", truth=None),
        frames[1].changed("sim", truth=frames[1].sim.truth * 9),
        *frames[2:],
        *make_frames(12, 1),
    ]
    real = write_bag(tmp_path / "real.mcap", entries_of(drive, ["real"], prefix="/cam"))
    sim = write_bag(tmp_path / "sim.mcap", entries_of(drive, ["sim"], -(10**12), prefix="/cam"))
    options = (
        "--predictions",
        "--time-offset",
        1000,
        "--real-image",
        "/cam/image_raw",
        "--sim-image",
        "/cam/image_raw",
    )
    start = time.monotonic()
    assert_scores(
        result := ros.live("--play", real, sim, "--rate", 0.35, *options).result(),
        drive[2:],
        {"no_real_labels": 1, "bad_labels": 1},
    )
    assert time.monotonic() - start > 2.0 / 0.35
    assert_same(result, ipd.json("score", real, sim, *options))


def test_a_replay_of_a_campaign_gives_the_offline_result(ros, ipd, frames, tmp_path):
    """The first two streams are one frame each, under one stamp, and the third has a bad label."""
    drive = [frames[2].changed("sim", truth=frames[2].sim.truth * 9), *frames[3:]]
    sources = [*write_folders(tmp_path / "a", frames[:1]), *write_folders(tmp_path / "b", frames[1:2])]
    sources += [write_bag(tmp_path / f"{side}.mcap", entries_of(drive, [side])) for side in ("real", "sim")]
    sources += write_folders(tmp_path / "c", more := make_frames(5, 3))
    offline = ipd.json("score", *sources, "--predictions", "--out", tmp_path / "offline")
    live = ros.live("--play", *sources, "--predictions", "--out", tmp_path / "live").result()
    assert_scores(live, frames[:2] + frames[3:] + more, {"bad_labels": 1})
    assert_same(live, offline)
    assert live["inputs"] == offline["inputs"]
    assert_same_tables(tmp_path / "live", tmp_path / "offline")


def test_a_live_clock_that_is_a_second_off_withholds_the_verdict(ros):
    frames = drive_frames(100, 2 + 1.7 * np.sin(np.arange(100) ** 1.3 / 25))
    frames = [frame.changed("sim", truth=frame.sim.truth + np.array([0, 20, 0, 20])) for frame in frames]
    for name, late in (("right", 0), ("late", 10**9)):
        process = ros.live("--predictions", "--namespace", name, *PATIENT)
        ros.offer_frames(f"/{name}")
        ros.feed(frames, f"/{name}", offset=late)
        ros.status(lambda status: status.frames + status.refused_frames >= 90, f"/{name}")
        result = process.result(signal.SIGINT)
        assert ("clocks disagree" in result["verdict_text"]) == bool(late)
    assert result["verdict"] == "withheld" and "--time-offset -1.0" in result["verdict_text"]


def test_a_replay_of_bad_input_says_why(ros, tmp_path):
    process = ros.live("--play", tmp_path / "nowhere", tmp_path, "--predictions", "--out", tmp_path / "out")
    process.finish(status=2)
    assert "nowhere does not exist" in process.log and not (tmp_path / "out/result.json").exists()


def test_the_detector_scores_what_another_process_publishes(ros, ipd, lunar):
    offline = ipd.json("score", *lunar)
    process, heard = ros.live(), ros.listen("/ipd/frame", IpdFrame, LATCHED)
    ros.offer_frames(parts=["ground_truth"])
    for index in range(12):
        halves = []
        for folder in lunar:
            image = cv2.imread(str(folder / f"images/frame{index}.png"))
            halves.append(Half(image, yolo_boxes(folder / f"labels/frame{index}.txt", image.shape[1::-1])))
        ros.send(Frame(START + index * STEP, *halves))
        ros.until(lambda index=index: len(heard) > index)
    assert ros.status(lambda status: status.frames == 12).ipd == pytest.approx(offline["ipd"], abs=1e-4)
    assert sum(len(frame.real_iou) for frame in heard) == offline["pairs"]
    assert_same(process.result(signal.SIGINT), offline)


def test_mixed_qos_compressed_images_and_a_paused_clock(ros, frames):
    """As `ros2 bag play --clock --loop` gives them: /clock, old stamps, and a jump back."""
    process = ros.live("--predictions", "--use-sim-time", *PATIENT)
    ros.offer({"/real/image_raw": CompressedImage, "/sim/detections": Detection2DArray, "/clock": Clock})
    ros.offer(
        {
            "/sim/image_raw": Image,
            **dict.fromkeys(("/real/ground_truth", "/real/detections", "/sim/ground_truth"), Detection2DArray),
        },
        BEST_EFFORT,
    )
    assert np.isnan(ros.status(lambda _: True).ipd)
    ros.pause(0.3)
    for lap in (1, 2, 3):
        for frame in frames:
            clock = Clock()
            clock.clock.sec, clock.clock.nanosec = divmod(frame.stamp, 10**9)
            ros.publish("/clock", clock)
            packed = CompressedImage(
                format="png", data=array.array("B", cv2.imencode(".png", frame.real.image)[1].tobytes())
            )
            ros.publish("/real/image_raw", packed, frame.stamp)
            ros.send(frame, sides=["sim"])
            ros.feed([frame], sides=["real"], parts=["ground_truth", "detections"])
        status = ros.status(lambda status, lap=lap: status.frames == 12 * lap)
        first = status if lap == 1 else first  # noqa: F821
    assert list(status.ipd_interval) == pytest.approx(first.ipd_interval)
    assert status.header.stamp.sec == frames[-1].stamp // 10**9
    assert_scores(process.result(signal.SIGTERM), frames * 3)


def test_late_sparse_labels_and_bad_frames(ros):
    frames = make_frames(64)
    labelled = frames[::8]
    process = ros.live("--predictions", *PATIENT)
    ros.offer_frames()
    ros.feed([frame.changed("real", truth=None) for frame in frames], offset=7_000_000)
    ros.pause(2)
    ros.publish("/real/ground_truth", boxes_message(labelled[0].real.truth * np.nan), labelled[0].stamp)
    ros.feed(labelled[1:], sides=["real"], parts=["ground_truth"])
    assert "centre and size are nan" in diagnosed(ros, "ipd: input", lambda status: "nan" in status.message).message
    ros.status(lambda status: status.frames == 7 and skips(status).get("no_real_labels") == 49)
    assert_scores(process.result(signal.SIGINT), labelled[1:], {"no_real_labels": 56, "bad_labels": 1})


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        ("offset", "/sim/image_raw runs 43.1 s behind /real/image_raw"),
        ("zero", "stamps on /real/image_raw are zero"),
        ("misnamed", "Nobody publishes /sim/image_raw; there is /sim/image."),
    ],
)
def test_stamps_that_never_match_are_named_within_five_seconds(ros, frames, fault, words):
    process = ros.live("--predictions")
    kinds = {"image_raw": Image, "ground_truth": Detection2DArray, "detections": Detection2DArray}
    topics = {f"/{side}/{part}": kind for side in ("real", "sim") for part, kind in kinds.items()}
    if fault == "misnamed":
        ros.offer({"/sim/image": topics.pop("/sim/image_raw")}, wait=False)
    ros.offer(topics)
    reports, start, index = ros.listen("/diagnostics", DiagnosticArray), time.monotonic(), 0
    while not (any(words in status.message for report in reports for status in report.status) and words in process.log):
        assert time.monotonic() - start < 5, process.log
        stamp, index = 0 if fault == "zero" else START + index * STEP, index + 1
        ros.send(replace(frames[0], stamp=stamp), offset=-43_100_000_000 * (fault == "offset"))
        ros.pause(0.1)


@pytest.mark.parametrize("limit", [(), ("--queue-megabytes", 8, *PATIENT)], ids=["waiting", "memory"])
def test_overload_drops_whole_sets_counts_them_and_scores_the_newest(ros, lunar, limit):
    half = Half(cv2.imread(str(lunar[1] / "images/frame0.png"), 0), np.array([[100.0, 100, 140, 130]]))
    process, heard = ros.live(*limit, "--image-size", 960), ros.listen("/ipd/frame", IpdFrame, LATCHED)
    ros.offer_frames(parts=["ground_truth"])
    ros.send(Frame(START, half, half))
    ros.until(lambda: heard)  # the detector is compiled
    ros.feed([Frame(START + index * STEP, half, half) for index in range(1, 150)])
    status = ros.status(lambda status: status.frames + sum(skips(status).values()) == 150)
    assert set(skips(status)) == {"overload"} and status.frames < 100
    ros.until(lambda: len(heard) == status.frames)
    assert divmod(START + 149 * STEP, 10**9) == (heard[-1].header.stamp.sec, heard[-1].header.stamp.nanosec)
    assert process.popen.poll() is None


def test_save_reset_kill_and_resume_lose_nothing(ros, frames, tmp_path):
    out = tmp_path / "out"
    ros.run_node("scorer", predictions=True, max_wait=60.0)
    monitor = ros.run_node("monitor", out=out)
    ros.offer_frames()
    ros.status(lambda _: True)
    ros.feed(frames[:3])
    ros.status(lambda status: status.frames == 3)
    assert ros.call("/ipd/save").success and (out / "report.html").exists()
    assert ros.call("/ipd/reset").success
    ros.feed(frames[3:8])
    ros.until(
        lambda: (
            (out / "earlier").exists()
            and (out / "result.json").exists()
            and json.loads((out / "result.json").read_text())["frames"] == 5
        )
    )
    monitor.finish(signal.SIGKILL, status=-signal.SIGKILL)
    assert_scores(json.loads((out / "result.json").read_text()), frames[3:8])
    ros.feed(frames[8:])
    monitor = ros.run_node("monitor", out=out, resume=True)
    ros.status(lambda status: status.frames == 9)
    monitor.finish(signal.SIGINT)
    assert_scores(json.loads((out / "result.json").read_text()), frames[3:])
    assert len(list(csv.DictReader((out / "pairs.csv").open()))) == 9 * 8
    assert_scores(json.loads(next(out.glob("earlier/*/result.json")).read_text()), frames[:3])


def test_an_interrupted_replay_resumes_and_counts_each_frame_once(ros, tmp_path):
    frames = make_frames(30) * 7  # played fast, so that some are waiting when Ctrl-C comes
    words = ("--play", *write_folders(tmp_path, frames), "--predictions", "--out", tmp_path / "out")
    process = ros.live(*words, "--rate", 60)
    ros.status(lambda status: status.frames >= 3)
    assert process.result(signal.SIGINT)["partial"]
    other = ros.live(*words, "--resume", "--confidence", 0.5)
    other.finish(status=2)
    assert "confidence is 0.25 and 0.5" in other.log
    result = ros.live(*words, "--resume").result()
    assert_scores(result, frames)
    assert not result["partial"]


def test_two_cameras_side_by_side_and_the_alarm_of_one(ros, browser):
    port = free_port()
    processes = [
        ros.live("--predictions", "--namespace", name, "--window", 20, *PATIENT, *more)
        for name, more in (("left", ("--page-port", port)), ("right", ()))
    ]
    clean, faulty = make_frames(100, jitter=(1, 1)), make_frames(100, jitter=(7, 1))
    left = clean[:20] + faulty[20:60] + clean[60:]
    for name in ("/left", "/right"):
        ros.offer_frames(name)
        ros.status(lambda _: True, name)
    page = browser.new_page()
    page.goto(f"http://127.0.0.1:{port}/")
    assert "No rocks have been paired yet" in page.inner_text("#window")
    for start, stop, alarm in ((0, 20, False), (20, 60, True), (60, 80, None), (80, 100, False)):
        ros.feed(left[start:stop], "/left")
        ros.feed(clean[start:stop], "/right")
        status = ros.status(lambda status, stop=stop: status.frames == stop, "/left")
        assert ros.status(lambda status, stop=stop: status.frames == stop, "/right").alarm == 0
        assert alarm is None or bool(status.alarm) == alarm
        if alarm:
            assert status.window_ipd > status.ipd > 0.1
            diagnosed(ros, "left/ipd: fidelity", lambda status: status.level == b"\x02")
            page.wait_for_selector("#window.ERROR")
            page.wait_for_function("document.querySelector('#counts').innerText.includes('60 frames')")
            page.click("#open-look")
            page.select_option("[name=size]", "16 to 32 px")
            page.click("#crop-0")
            place = page.inner_text("#frame-title").split("·")[0], page.locator("#viewer").bounding_box()["y"]
    page.wait_for_function("document.querySelector('#counts').innerText.includes('100 frames')")
    assert page.inner_text("#frame-title").startswith(place[0]) and page.input_value("[name=size]") == "16 to 32 px"
    assert page.locator("#viewer").bounding_box()["y"] == pytest.approx(place[1], abs=2)
    assert page.is_visible("#check-look table") and page.evaluate("document.activeElement.id") == "panes"
    page.click("#next")
    picture = page.get_attribute(".pane.sim image", "href")
    assert page.request.get(f"http://127.0.0.1:{port}/{picture}").body().startswith(b"\xff\xd8")
    assert page.request.get(page.url, headers={"Host": "rebound.example"}).status == 403
    assert_scores(processes[0].result(signal.SIGINT), left)
    page.wait_for_selector("text=The monitor does not answer")
    assert_scores(processes[1].result(signal.SIGINT), clean)


def test_unrelated_scenes_are_called_out(ros, frames):
    ros.live("--predictions", *PATIENT)
    ros.offer_frames()
    ros.feed(
        [
            replace(frame, sim=other.sim)
            for frame, other in zip(
                make_frames(12, rocks=5, shift=(0, 0)), make_frames(12, 9, rocks=5, shift=(22, 22)), strict=True
            )
        ],
    )
    assert (
        diagnosed(ros, "ipd: fidelity", lambda status: "do not look like the same scene" in status.message).level
        == b"\x01"
    )
    diagnosed(
        ros, "ipd: input", lambda status: any(v.key == "refused_frames" and int(v.value) > 6 for v in status.values)
    )


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        (lambda frame, other: replace(frame, sim=other.sim), "same scene"),
        (lambda frame, _: frame.changed("sim", image=frame.sim.image // 8), "stops too dark"),
        (lambda frame, _: replace(frame, sim=None), "has sent nothing"),
    ],
    ids=["elsewhere", "dark", "dead"],
)
def test_a_simulator_that_goes_wrong_raises_the_alarm_within_a_window(ros, fault, words):
    frames = make_frames(50, jitter=(1, 1))
    process = ros.live("--predictions", "--window", 20, "--max-ipd", 1, *PATIENT)
    ros.offer_frames()
    ros.feed(frames[:30])
    status = ros.status(lambda status: status.frames == 30)
    assert status.alarm == 0 and [check.status for check in status.window_checks].count("pass") >= 5
    for frame in map(fault, frames[30:], make_frames(20, 9, rocks=6, shift=(22, 22))):
        ros.feed([frame], sides=["real", "sim"] if frame.sim else ["real"])
    assert ord(diagnosed(ros, "ipd: fidelity", lambda status: words in status.message).level) >= 1
    ros.status(lambda status: status.alarm >= 1)
    assert json.loads(process.finish(signal.SIGINT, status=1))["verdict"] != "within_noise"


def test_a_replay_in_which_the_simulator_dies_is_judged_as_offline(ros, ipd, tmp_path):
    folders = write_drive(tmp_path, 0, 60, **WRONG["an outage of 15 %"][1])
    offline = ipd.json("score", *folders, "--predictions", "--out", tmp_path / "offline")
    live = ros.live("--play", *folders, "--predictions", "--out", tmp_path / "live").result()
    assert_same(live, offline)
    assert live["advice"] == offline["advice"] and live["checks"]["coverage"]["status"] == "fail"
    assert_same_tables(tmp_path / "live", tmp_path / "offline")


def test_check_lists_live_topics(ros, frames):
    from graph import IPD

    ros.offer({"/cam/image": Image}, BEST_EFFORT, wait=False)
    process, stamp = ros.start(*IPD, "check", "--seconds", 5), START
    while process.popen.poll() is None:
        ros.publish("/cam/image", image_message(frames[0].real.image), stamp := stamp + STEP)
        ros.pause(0.1)
    text = process.finish(status=2)
    assert "/cam/image" in text and "best_effort, 320x240 mono8" in text and "Nobody publishes /real/image_raw" in text


def test_a_misspelt_parameter_gets_a_suggestion(ros, ipd, tmp_path):
    (tmp_path / "p.yaml").write_bytes(b"\xef\xbb\xbf/**:\r\n  ros__parameters:\r\n    confidance: 0.3\r\n")
    assert "Did you mean 'confidence'?" in ipd.refusal("live", "--params-file", tmp_path / "p.yaml")
    process = ros.run_node("monitor", windw=50)
    process.finish(status=2)
    assert "Did you mean 'window'?" in process.log


def test_no_node_outlives_a_killed_run(ros):
    process = ros.live("--predictions")
    ros.until(lambda: ros.node.count_subscribers("/real/image_raw"))
    process.popen.kill()
    ros.until(lambda: not ros.node.count_subscribers("/real/image_raw"), seconds=10)


def test_a_flag_overrides_the_parameter_file_even_with_the_default(ros, folders, tmp_path):
    (tmp_path / "p.yaml").write_text("scorer:\n  ros__parameters:\n    confidence: 0.95\n    pair_by: published\n")
    words = ("--params-file", tmp_path / "p.yaml", "--confidence", 0.25, "--predictions")
    settings = ros.live("--play", *folders, *words).result()["settings"]
    assert (settings["confidence"], settings["pairing"]) == (0.25, "published")


def test_the_launch_file(ros, ipd, lunar, tmp_path):
    pytest.importorskip("launch_ros", reason="needs ros2 launch")
    process = ros.start(
        "ros2",
        "launch",
        "ros2_ipd",
        "validate.launch.py",
        f"real:={lunar[0]}",
        f"sim:={lunar[1]}",
        f"out:={tmp_path}",
        "namespace:=front",
    )
    assert "process has died" not in process.finish()
    assert_same(json.loads((tmp_path / "result.json").read_text()), ipd.json("score", *lunar))


def test_the_launch_file_replays_a_campaign(ros, frames, tmp_path):
    pytest.importorskip("launch_ros", reason="needs ros2 launch")
    sources = [*write_folders(tmp_path / "day 1", frames[:5]), *write_folders(tmp_path / "2", frames[5:])]
    arguments = f"play:=[{', '.join(map(str, sources))}]", "predictions:=true", f"out:={tmp_path}"
    ros.start("ros2", "launch", "ros2_ipd", "validate.launch.py", *arguments).finish()
    assert_scores(json.loads((tmp_path / "result.json").read_text()), frames)


def test_the_launch_files_refuse_misspelt_arguments_and_start_depth(ros):
    pytest.importorskip("launch_ros", reason="needs ros2 launch")
    launch = ("ros2", "launch", "ros2_ipd")
    assert "Did you mean 'confidence'?" in ros.start(*launch, "validate.launch.py", "confidance:=0.3").finish(status=1)
    process = ros.start(*launch, "depth.launch.py", "scene:=cubes")
    ros.until(lambda: ros.node.count_publishers("/depth/bundle"))
    assert "process has died" not in process.finish(signal.SIGINT)
