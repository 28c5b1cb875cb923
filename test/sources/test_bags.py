import json
import shutil
import sqlite3
import tracemalloc
from dataclasses import replace
from zipfile import ZipFile

import cv2
import numpy as np
import pytest
from bagging import Entry, boxes_entry, entries_of, pose_entry, write_bag
from frames import SIZE, START, STEP, assert_same, assert_scores, drive_frames, make_frames, yolo_text
from mcap.reader import SeekingReader

from ros2_ipd.sources import decoding

KINDS = [
    ("a.mcap", "mcap", "humble", None),
    ("a.mcap", "mcap", "galactic", "ZSTD"),
    ("a.MCAP", "mcap", "foxy", "LZ4"),
    ("a.mcap", "mcap", "noetic", "ZSTD"),
    ("a.bag", "ros1", "noetic", None),
    ("a.bag", "ros1", "noetic", "LZ4"),
    ("a.bag", "sqlite", "humble", None),
    ("a", "sqlite", "humble", "FILE"),
    ("a", "sqlite", "humble", "MESSAGE"),
    ("a", "mcap_folder", "humble", "FILE"),
]


@pytest.mark.parametrize(("name", "storage", "layout", "compression"), KINDS)
def test_each_kind_of_bag_gives_the_result_of_the_folders(
    ipd, frames, folders, tmp_path, name, storage, layout, compression
):
    bag = write_bag(tmp_path / name, entries_of(frames, layout=layout), storage, layout, compression)
    result = ipd.json("score", bag, "--predictions")
    assert_scores(result, frames)
    assert_same(result, ipd.json("score", *folders, "--predictions"))


@pytest.mark.parametrize("layout", ["foxy", "galactic", "humble"])
def test_sqlite_with_no_definitions_and_no_metadata(ipd, frames, tmp_path, layout):
    bag = write_bag(tmp_path / "a", entries_of(frames, layout=layout), "sqlite", layout)
    (bag / "metadata.yaml").unlink()
    with sqlite3.connect(bag / "a.db3") as database:
        database.execute("DELETE FROM message_definitions")
    assert_scores(ipd.json("score", bag, "--predictions"), frames)


def test_split_parts(ipd, frames, tmp_path):
    entries = [entry._replace(time=10**18 + k) for k, entry in enumerate(entries_of(frames))]
    for part in range(11):
        write_bag(tmp_path / f"drive_{part}.mcap", entries[7 * part : 7 * part + 7])
    assert_scores(ipd.json("score", tmp_path, "--predictions"), frames)


@pytest.mark.parametrize("compression", [None, "ZSTD"])
def test_a_cut_off_mcap_is_scored_as_far_as_it_goes(ipd, frames, tmp_path, compression):
    bag = write_bag(tmp_path / "a.mcap", entries_of(frames), compression=compression)
    bag.write_bytes(bag.read_bytes()[: bag.stat().st_size * 6 // 10])
    result = ipd.json("score", bag, "--predictions")
    assert 4 <= result["frames"] < 12 and "cut off" in result["notes"][0]
    assert_scores(result, frames[: result["frames"]], result["skipped"])


@pytest.mark.parametrize("compression", [None, "ZSTD"])
def test_a_damaged_chunk_costs_only_its_own_frames(ipd, frames, tmp_path, compression):
    bag = write_bag(tmp_path / "a.mcap", entries_of(frames), compression=compression)
    with bag.open("r+b") as stream:
        chunk = SeekingReader(stream).get_summary().chunk_indexes[5]  # a chunk ends with each second image
        stream.seek(chunk.chunk_start_offset + chunk.chunk_length // 2)
        stream.write(b"damage" * 10)
    result = ipd.json("score", bag, "--predictions")
    assert_scores(result, frames[:4] + frames[6:], result["skipped"])
    assert "1 of 13 chunks" in result["notes"][0]


def test_two_bags_on_two_clocks(ipd, frames, tmp_path):
    real = write_bag(tmp_path / "real.mcap", entries_of(frames, ["real"], prefix="/navcam"))
    sim = write_bag(tmp_path / "sim", entries_of(frames, ["sim"], -43_100_000_000, prefix="/camera"), "sqlite")
    message = ipd.refusal("score", real, sim, "--predictions")
    assert "runs 43.1 s behind" in message and "--time-offset 43.1." in message
    for way in (("--time-offset", 43.11), ("--align", "first"), ("--align", "index")):
        assert_scores(ipd.json("score", real, sim, "--predictions", *way), frames)


def test_a_bag_against_a_folder(ipd, frames, folders, tmp_path):
    real = write_bag(tmp_path / "real.mcap", entries_of(frames, ["real"]))
    assert "--align index" in ipd.refusal("score", real, folders[1], "--predictions")
    assert_scores(ipd.json("score", real, folders[1], "--predictions", "--align", "index"), frames)
    (folders[1] / "images/frame5.png").write_bytes(b"no picture")
    assert "frame5.png is damaged" in ipd.refusal("score", real, folders[1], "--predictions", "--align", "index")


def test_stamps_that_are_all_zero(ipd, frames, tmp_path):
    bag = write_bag(tmp_path / "a.mcap", entries_of(replace(frame, stamp=0) for frame in frames))
    assert "is zero" in ipd.refusal("score", bag, "--predictions")
    assert_scores(ipd.json("score", bag, "--predictions", "--align", "index"), frames)


def test_a_looped_bag_is_matched_lap_by_lap(ipd, frames, tmp_path):
    both = frames + make_frames(12, seed=1)
    assert_scores(ipd.json("score", write_bag(tmp_path / "a.mcap", entries_of(both)), "--predictions"), both)


def test_other_topic_names_are_found_or_listed(ipd, frames, tmp_path):
    def named(real, sim):
        return [*entries_of(frames, ["real"], prefix=real), *entries_of(frames, ["sim"], prefix=sim)]

    assert_scores(
        ipd.json("score", write_bag(tmp_path / "a.mcap", named("/rover/cam", "/gazebo/cam")), "--predictions"), frames
    )
    bag = write_bag(tmp_path / "b.mcap", named("/left", "/right"))
    assert "--real-image to one of: /left/image_raw, /right/image_raw" in ipd.refusal("score", bag, "--predictions")
    chosen = ("--real-image", "/left/image_raw", "--sim-image", "right/image_raw")
    assert_scores(ipd.json("score", bag, "--predictions", *chosen), frames)


def test_sparse_labels_recorded_last_decode_only_their_frames(ipd, tmp_path, monkeypatch):
    frames = make_frames(120)
    entries = list(
        entries_of(
            frame if index % 30 == 7 else frame.changed("real", truth=None) for index, frame in enumerate(frames)
        )
    )
    bag = write_bag(tmp_path / "a.mcap", sorted(entries, key=lambda entry: entry.topic == "/real/ground_truth"))
    decoded, decode = set(), decoding.decode_image
    monkeypatch.setattr(
        decoding, "decode_image", lambda message, source: decoded.add(source) or decode(message, source)
    )
    assert_scores(ipd.json("score", bag, "--predictions"), frames[7::30], {"no_real_labels": 116})
    assert len(decoded) == 8


def test_bad_messages_are_counted(ipd, frames, tmp_path):
    broken = [
        frames[0].changed("real", truth=frames[0].real.truth * np.nan),
        frames[1].changed("real", truth=frames[1].real.truth * 4),
        frames[2].changed("sim", truth=frames[2].sim.truth / (SIZE * 2)),
        frames[3].changed("sim", truth=frames[3].sim.truth[:, [2, 1, 0, 3]]),
    ]
    entries = [
        *entries_of(broken + frames[4:]),
        boxes_entry("/real/ground_truth", START + 99 * STEP, frames[0].real.truth),
    ]
    entries[24] = Entry(
        "/real/image_raw", "sensor_msgs/msg/Image", frames[4].stamp, {**entries[24].fields, "height": 7}
    )
    result = ipd.json("score", write_bag(tmp_path / "a.mcap", entries), "--predictions")
    assert_scores(result, frames[5:], {"bad_labels": 4, "bad_image": 1, "labels_without_image": 1})
    assert len(result["notes"]) == 5


@pytest.mark.parametrize("witness", ["poses", "changing speed", "steady speed"])
@pytest.mark.parametrize("late", [0, 1])
def test_a_clock_that_is_a_second_off_is_called_out(ipd, tmp_path, witness, late):
    speeds = np.full(100, 2.0) if witness == "steady speed" else 2 + 1.7 * np.sin(np.arange(100) ** 1.3 / 25)
    frames = drive_frames(100, speeds)
    if witness != "steady speed":  # a camera error, so that boxes never line up
        frames = [frame.changed("sim", truth=frame.sim.truth + np.array([0, 20, 0, 20])) for frame in frames]
    entries = list(entries_of(frames, offset=late * 10**9))
    for frame, distance in zip(frames, speeds.cumsum() / 50, strict=True) if witness == "poses" else ():
        entries.append(pose_entry("/real/pose", frame.stamp, (distance, 0, 0, 0, 0, 0, 1)))
        entries.append(pose_entry("/sim/pose", frame.stamp + late * 10**9, (5, distance, 0, 0, 0, 0, 1)))
    result = ipd.json("score", write_bag(tmp_path / "a.mcap", entries), "--predictions")
    assert ("clocks disagree" in result["verdict_text"]) == bool(late)
    if late:
        assert result["verdict"] == "withheld" and "--time-offset -1.0" in result["verdict_text"]
        assert ("poses" in result["verdict_text"]) == (witness == "poses")


@pytest.mark.parametrize("lost", [0, 10])
def test_in_order_the_simulators_clock_may_pause_but_no_frame_may_be_lost(ipd, tmp_path, lost):
    frames = drive_frames(100, 2 + 1.7 * np.sin(np.arange(100) ** 1.3 / 25))
    paused = [replace(frame, stamp=5 * 10**9 + k * STEP + 10**9 * (k > 0)) for k, frame in enumerate(frames)]
    bag = write_bag(tmp_path / "a.mcap", [*entries_of(frames, ["real"]), *entries_of(paused[lost:], ["sim"])])
    result = ipd.json("score", bag, "--predictions", "--align", "index")
    assert (result["verdict"] == "withheld") == ("out of step" in result["verdict_text"]) == bool(lost)


def test_with_no_clock_a_lost_label_is_refused(ipd, frames, tmp_path):
    stopped = [replace(frame, stamp=7) for frame in [frames[0].changed("sim", truth=None), *frames[1:]]]
    bag = write_bag(tmp_path / "a.mcap", entries_of(stopped))
    assert "nothing says which image" in ipd.refusal("score", bag, "--predictions", "--align", "index")


def test_extract_label_and_score_across_two_clocks(ipd, frames, tmp_path):
    stopped = [frames[0]] * 20 + frames[1:]
    drive = [replace(frame, stamp=START + index * STEP) for index, frame in enumerate(stopped)]
    entries = list(entries_of([frame.changed("real", truth=None) for frame in drive], ["real"], prefix="/cam"))
    entries += [pose_entry("/odom", START + k * STEP - STEP // 4, (k, 0, 0, 0, 0, 0, 1)) for k in range(33)]
    real, out = write_bag(tmp_path / "real.mcap", entries), tmp_path / "frames"
    sim = write_bag(tmp_path / "sim.mcap", entries_of(drive, ["sim"], 5 * 10**9 - START))
    assert "ipd extract" in ipd.refusal("score", real, sim, "--align", "first")
    assert ipd("extract", real, "--out", out, "--count", 12).status == 0
    assert "not empty" in ipd.refusal("extract", real, "--out", out)
    (labels := tmp_path / "export/labels").mkdir(parents=True)
    for image, pose in zip(sorted(out.glob("images/*")), (out / "poses.csv").read_text().splitlines()[1:], strict=True):
        index = (int(image.stem.replace("_", "")) - START) // STEP
        assert np.array_equal(cv2.imread(str(image), cv2.IMREAD_UNCHANGED), drive[index].real.image)
        assert float(pose.split(",")[1]) == pytest.approx(index + 0.25)
        (labels / f"0a1b2c3d-{image.stem}.txt").write_text(
            yolo_text(drive[index].real.truth, SIZE)
        )  # as Label Studio names them
    result = ipd.json("score", real, sim, "--predictions", "--align", "first", "--real-labels", labels.parent)
    assert_scores(result, frames, {"no_real_labels": 19})


def test_prelabels_come_with_a_warning(ipd, lunar, tmp_path, caplog):
    from bagging import image_entry

    image = cv2.imread(str(lunar[1] / "images/frame0.png"), cv2.IMREAD_GRAYSCALE)
    bag = write_bag(tmp_path / "a.mcap", [image_entry("/cam", START, image)])
    assert ipd("extract", bag, "--out", tmp_path / "out", "--prelabel").status == 0
    assert "flatter" in caplog.text
    (label,) = (tmp_path / "out/labels").iterdir()
    (task,) = json.loads((tmp_path / "out/label_studio.json").read_text())
    assert len(task["predictions"][0]["result"]) == len(label.read_text().splitlines()) > 5
    assert ZipFile(tmp_path / "out/cvat.zip").read(f"labels/train/{label.name}") == label.read_bytes()


@pytest.mark.parametrize(("flags", "decimals"), [((), 6), ((), 0), (("--unpaired",), 2)])
def test_drafts_that_nobody_redrew_get_no_verdict(ipd, lunar, tmp_path, flags, decimals):
    from bagging import image_entry

    real = shutil.copytree(lunar[0], tmp_path / "real")
    for number, file in enumerate(sorted(real.glob("images/*"))[:6]):
        bag = write_bag(tmp_path / f"{number}.mcap", [image_entry("/cam", START, cv2.imread(str(file), 0))])
        assert ipd("extract", bag, "--out", tmp_path / f"{number}", "--prelabel").status == 0
        centres, sides = np.hsplit(np.loadtxt(*(tmp_path / f"{number}/labels").iterdir(), ndmin=2)[:, 1:], 2)
        xyxy = (np.hstack([centres - sides / 2, centres + sides / 2]) * (480, 300, 480, 300)).round(decimals)
        (real / f"labels/{file.stem}.txt").write_text(yolo_text(xyxy, (480, 300)))
    assert "the detector's own boxes" in ipd.json("score", real, lunar[1], *flags)["withheld_because"]
    assert ipd("score", real, lunar[1], *flags, "--max-ipd", 1).status == 2


def test_memory_does_not_follow_the_length_of_a_bag(ipd, frames, tmp_path):
    large = [frame.changed(side, image=np.zeros((480, 640), np.uint8)) for frame in frames for side in ["real"]]
    peaks = []
    for count in (12, 60, 600):  # the first loads the code, and the second is long enough to fill the queue
        drive = [replace(large[index % 12], stamp=START + index * STEP) for index in range(count)]
        bag = write_bag(tmp_path / f"{count}.mcap", entries_of(drive))
        tracemalloc.start()
        assert ipd.json("score", bag, "--predictions")["frames"] == count
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] - peaks[1] < 0.05 * bag.stat().st_size


def test_check_reports_topics_and_what_to_change(ipd, frames, tmp_path):
    good = ipd.json("check", write_bag(tmp_path / "a.mcap", entries_of(frames)))
    assert {"/real/image_raw": "320x240 mono8", "/sim/ground_truth": "classes 0"}.items() <= {
        t["name"]: t["content"] for t in good["topics"]
    }.items()
    assert good["outlook"].startswith("12 frames can be scored")
    outcome = ipd("check", write_bag(tmp_path / "b.mcap", entries_of(frames, offset=7 * 10**9)))
    assert outcome.status == 2 and "--time-offset -7." in outcome.out


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("empty", "holds no images"),
        ("split_no_metadata", "holds no images, only: /chatter"),
        ("images.bag", "holds one camera, /image. Give the other side"),
        ("ros1_camera_and_pose.bag", "holds one camera"),
        ("ros1_two_cameras.bag", "Set --real-image to one of: /dvs/image_raw, /dvs1/image_raw"),
        ("ros1_profile.mcap", "Set --real-image to one of"),
    ],
)
def test_other_tools_bags_name_the_next_step(ipd, samples, name, message):
    assert message in ipd.refusal("score", samples / "bags" / name)


@pytest.mark.parametrize("name", ["ros1_two_cameras.bag", "ros1_profile.mcap"])
def test_other_tools_bags_show_their_offset(ipd, samples, name):
    topics = ("--real-image", "/dvs/image_raw", "--sim-image", "/dvs1/image_raw")
    assert "runs 43.1" in ipd.refusal("score", samples / "bags" / name, *topics)


@pytest.mark.parametrize(("name", "count"), [("ros1_camera_and_pose.bag", 10), ("images.bag", 3)])
def test_other_tools_frames_are_extracted(ipd, samples, tmp_path, name, count):
    assert ipd("extract", samples / "bags" / name, "--out", tmp_path / "out").status == 0
    assert len(list(tmp_path.glob("out/images/*.png"))) == count
    assert (tmp_path / "out/poses.csv").exists() == (tmp_path / "out/camera.yaml").exists() == (count == 10)


def test_boxes_that_came_through_ros_gz_bridge_get_their_last_pixel_back(ipd, frames, tmp_path):
    """Gazebo gives the index of a box's last pixel."""
    whole = [frame.changed("sim", truth=frame.sim.truth.round()) for frame in frames]
    short = [frame.changed("sim", truth=frame.sim.truth - (0, 0, 1, 1)) for frame in whole]
    bag = write_bag(tmp_path / "gazebo.mcap", entries_of(short))
    assert_scores(ipd.json("score", bag, "--predictions"), whole)
    assert_scores(ipd.json("score", bag, "--predictions", "--short-boxes", "none"), short)
