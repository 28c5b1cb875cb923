"""The simulator in the loop."""

import json
import signal
import sys
from pathlib import Path

import numpy as np
import pytest
import trimesh
from scipy.spatial.transform import Rotation

pytest.importorskip("rclpy", reason="needs ROS")
from bagging import Entry, entries_of, image_entry, pose_entry, write_bag
from frames import START, STEP, assert_scores, yolo_boxes
from geometry_msgs.msg import PoseStamped, TransformStamped
from graph import IPD, LATCHED, image_message, info_message
from nav_msgs.msg import Odometry
from rcl_interfaces.srv import SetParameters
from rclpy.parameter import Parameter
from sensor_msgs.msg import CameraInfo, Image
from tf2_msgs.msg import TFMessage
from vision_msgs.msg import Detection2DArray

from ros2_ipd import pair_boxes
from ros2_ipd.camera.poses import pose_row
from ros2_ipd.render import Sun, optical_pose
from ros2_ipd.render.demo import SCENE, SENSOR, rover_camera
from ros2_ipd.render.photograph import photograph
from ros2_ipd.render.scene_file import load_scene
from ros2_ipd.settings.rendering import Effects

OPTICAL = (-0.5, 0.5, -0.5, 0.5)  # the optical frame in the body's, as every URDF has it


def posed(message, row):
    pose = getattr(message.pose, "pose", message.pose)
    pose.position.x, pose.position.y, pose.position.z = map(float, row[:3])
    pose.orientation.x, pose.orientation.y, pose.orientation.z, pose.orientation.w = map(float, row[3:])
    return message


def link(parent, child, row, stamp=0):
    message = TransformStamped(child_frame_id=child)
    message.header.frame_id = parent
    message.header.stamp.sec, message.header.stamp.nanosec = divmod(stamp, 10**9)
    place, turn = message.transform.translation, message.transform.rotation
    place.x, place.y, place.z, turn.x, turn.y, turn.z, turn.w = map(float, row)
    return message


def corners(message):
    boxes = [
        (d.bbox.center.position.x, d.bbox.center.position.y, d.bbox.size_x / 2, d.bbox.size_y / 2)
        for d in message.detections
    ]
    return np.array([(x - w, y - h, x + w, y + h) for x, y, w, h in boxes])


@pytest.fixture
def marker(tmp_path):
    """A thin plate, 1 m square, 11 m east of the origin, 2 m to the north and 2 m up."""
    trimesh.creation.box((0.001, 1, 1)).apply_translation((11, 2, 2)).export(tmp_path / "plate.stl")
    return tmp_path / "plate.stl"


@pytest.mark.parametrize("source", ["optical pose", "body pose", "odometry", "tf"])
def test_every_source_of_poses_puts_the_camera_in_the_same_place(ros, marker, source):
    """Halfway between two poses the camera is at (1, 0, 1), facing east: the plate is up and to the left."""
    options = {
        "body pose": {"camera_axes": "body"},
        "odometry": {"mount": "0.5 0 1 0 0 0"},
        "tf": {"world_frame": "map"},
    }
    process = ros.run_node("sim_camera", scene=marker, **options.get(source, {}))
    truths, images = ros.listen("/sim/ground_truth", Detection2DArray), ros.listen("/sim/image_raw", Image)
    ros.offer({"/real/camera_info": CameraInfo, "/tf_static": TFMessage}, LATCHED, wait=False)
    ros.publish("/real/camera_info", info_message(200, 100, 100.0))
    ros.publish(
        "/tf_static",
        TFMessage(
            transforms=[
                link("base", "cam", (0.5, 0, 1, 0, 0, 0, 1)),
                link("cam", "camera_optical", (0, 0, 0, *OPTICAL)),
            ]
        ),
    )
    ros.offer(
        {
            "/real/image_raw": Image,
            **(
                {"/tf": TFMessage}
                if source == "tf"
                else {"/real/pose": Odometry if source == "odometry" else PoseStamped}
            ),
        }
    )
    ros.pause(0.5)
    ros.publish("/real/image_raw", image_message(np.zeros((100, 200), np.uint8)), START + STEP)
    for stamp, along, yaw in ((START, -1, -0.3), (START + 2 * STEP, 1, 0.3)):
        turn = Rotation.from_euler("z", yaw)
        if source == "tf":
            ros.publish("/tf", TFMessage(transforms=[link("map", "base", (0.5 + along, 0, 0, *turn.as_quat()), stamp)]))
        elif source == "odometry":
            ros.publish(
                "/real/pose", posed(Odometry(child_frame_id="base"), (0.5 + along, 0, 0, *turn.as_quat())), stamp
            )
        else:
            turn = turn * Rotation.from_quat(OPTICAL) if source == "optical pose" else turn
            ros.publish("/real/pose", posed(PoseStamped(), (1 + along, 0, 1, *turn.as_quat())), stamp)
    ros.until(lambda: truths and images)
    assert corners(truths[0]).tolist() == [pytest.approx([75, 35, 85, 45], abs=0.5)]
    assert (images[0].header.stamp.nanosec, images[0].width, len(truths)) == (STEP, 200, 1)
    process.finish(signal.SIGINT)


def test_light_and_sensor_change_while_it_runs(ros, marker):
    ros.run_node("sim_camera", scene=marker, camera_axes="body", sun_azimuth=180.0, sun_elevation=0.0, ambient=0.0)
    images = ros.listen("/sim/image_raw", Image)
    ros.offer({"/real/camera_info": CameraInfo, "/real/pose": PoseStamped})
    ros.until(lambda: ros.node.count_publishers("/sim/image_raw"))

    def level_with(**values):
        request = SetParameters.Request(
            parameters=[Parameter(key, value=value).to_parameter_msg() for key, value in values.items()]
        )
        accepted = [
            result.successful for result in ros.call("/sim_camera/set_parameters", SetParameters, request).results
        ]
        count = len(images)
        ros.publish("/real/camera_info", info_message(200, 100, 100.0))
        ros.publish("/real/pose", posed(PoseStamped(), (1, 2, 2, 0, 0, 0, 1)), START + count * STEP)
        ros.until(lambda: len(images) > count)
        return all(accepted), images[-1].data[50 * 200 + 100]

    assert level_with(exposure=1.0) == (True, pytest.approx(127.5, abs=1))
    assert level_with(sun_elevation=60) == (True, pytest.approx(127.5 * np.cos(np.pi / 3), abs=1))
    assert level_with(lunar_reflectance=1.0, exposure=2.0) == (True, pytest.approx(255 * 1.2 * 0.5 / 1.5, abs=1))
    assert level_with(exposure=-1.0) == (False, pytest.approx(102, abs=1))


def test_a_lens_that_cannot_be_rendered_is_refused(ros, marker):
    process, info = ros.run_node("sim_camera", scene=marker), info_message(200, 100, 100.0)
    info.d, info.distortion_model = [-0.2, 0.5], "double_sphere"
    ros.offer({"/real/camera_info": CameraInfo})
    ros.publish("/real/camera_info", info)
    process.finish(status=2)
    assert "lens distortion" in process.log and "set rectified" in process.log


def test_twins_of_the_polar_photos_pair_with_their_labels(ros, polar):
    views, paired, meshed = json.loads((polar / "views.json").read_text()), 0, 0
    truths = ros.listen("/sim/ground_truth", Detection2DArray)
    ros.offer({"/real/camera_info": CameraInfo, "/real/pose": PoseStamped}, wait=False)
    for folder in sorted((polar / "meshes").iterdir()):
        process = ros.run_node("sim_camera", scene=folder)
        ros.until(lambda: ros.node.count_subscribers("/real/pose") and ros.node.count_publishers("/sim/ground_truth"))
        ros.pause(0.3)
        for name in (name for name, view in views.items() if folder.name.endswith(view["terrain"])):
            camera, count = views[name]["fitted_camera"], len(truths)
            angles = np.radians([camera[key] for key in ("yaw_deg", "pitch_down_deg", "roll_deg")])
            ros.publish("/real/camera_info", info_message(1936, 1216, camera["focal_px"]))
            ros.pause(0.1)
            ros.publish(
                "/real/pose",
                posed(PoseStamped(), pose_row(optical_pose([camera[axis] for axis in "xyz"], *angles))),
                START + count * STEP,
            )
            ros.until(lambda count=count: len(truths) > count)
            labels = yolo_boxes(polar / f"real/labels/{name}.txt", (1936, 1216))
            paired += len(pair_boxes(labels, corners(truths[-1]), (1936, 1216)).pairs)
            meshed += len(truths[-1].detections)
        process.finish(signal.SIGINT)
        ros.until(lambda: not ros.node.count_subscribers("/real/pose"))
    print(f"{paired} of {meshed} rocks with a mesh in view are paired")
    assert meshed > 80 and paired >= 0.85 * meshed


def test_lock_step_waits_for_a_slow_simulator_and_asks_again_for_a_lost_frame(ros, frames, folders, tmp_path):
    entries = list(entries_of(frames[:6], ["real"]))
    entries += [
        pose_entry("/real/pose", frame.stamp, (index, 0, 0, 0, 0, 0, 1)) for index, frame in enumerate(frames[:5])
    ]
    ros.start(sys.executable, Path(__file__).parents[1] / "slow_simulator.py", folders[1])
    process = ros.live(
        "--play",
        write_bag(tmp_path / "a.mcap", entries),
        "--lock-step",
        "--predictions",
        "--sim-image",
        "/my_sim/image",
        "--ask-again",
        0.5,
    )
    assert_scores(process.result(), frames[:5], {"no_pose": 1})


@pytest.fixture(scope="module")
def unlabelled_drive(tmp_path_factory):
    """A rover's own bag: images, poses and CameraInfo. The lens smears from frame 24 on."""
    scene, entries = load_scene(SCENE), []
    for index in range(40):
        camera, stamp = rover_camera(index, 480, 300), START + index * STEP
        image, _ = photograph(scene, camera, Sun(), SENSOR if index < 24 else Effects(blur=4), index)
        info = {"width": 480, "height": 300, "k": info_message(480, 300, camera.fx).k, "d": []}
        entries += [image_entry("/cam/image", stamp, image), pose_entry("/cam/pose", stamp, pose_row(camera.pose))]
        entries.append(Entry("/cam/camera_info", "sensor_msgs/msg/CameraInfo", stamp, info))
    return entries


def test_with_no_labels_a_fault_raises_the_alarm_and_a_clean_drive_does_not(ros, unlabelled_drive, tmp_path):
    bag = write_bag(tmp_path / "a.mcap", unlabelled_drive)
    process = ros.live("--play", bag, "--scene", SCENE, "--labels", "none", "--window", 10)
    ros.status(lambda status: status.frames == 40)
    statuses, result = ros.heard["/ipd/status"], process.result()
    clean = [status for status in statuses if 5 <= status.frames <= 24]
    assert clean and all(status.alarm == 0 and status.window_agreement > 0.7 for status in clean)
    assert statuses[-1].alarm and np.isnan(statuses[-1].ipd) and np.isnan(statuses[-1].window_ipd)
    assert (result["ipd"], result["verdict"]) == (None, "no_labels") and 0.3 < result["agreement"] < 0.7


def test_projected_ground_truth_is_marked_and_depth_runs_beside_it(ros, unlabelled_drive, tmp_path):
    depths = ros.listen("/depth/image", Image)
    process = ros.live(
        "--play",
        write_bag(tmp_path / "a.mcap", unlabelled_drive[:18]),
        "--scene",
        SCENE,
        "--labels",
        "projected",
        "--depth",
        "--factor",
        2,
        "--rate",
        0.2,
    )
    ros.until(lambda: depths and depths[-1].header.stamp.nanosec == 5 * STEP)
    result = process.result()
    assert (result["frames"], result["settings"]["labels"]) == (6, "projected")
    assert (result["simulator"]["scene"], result["simulator"]["values"]["sun_elevation"]) == (SCENE, 25)
    assert result["ipd"] < 0.05 and "projected from the scene" in result["notes"][0]
    assert 1 < np.median(np.frombuffer(depths[0].data, np.float32)) < 5


def test_the_demo_shows_the_change_of_light(ros, tmp_path):
    process = ros.start(*IPD, "demo", "--json", "--out", tmp_path)
    result = process.result()
    before, after = (
        [line for line in part.splitlines() if "; window" in line] for part in process.log.split("The sun sinks")
    )
    assert "a second render" in process.log
    assert len(before) > 2 and all(line.endswith("OK") for line in before) and not after[-1].endswith("OK")
    assert (result["frames"], result["skipped"], result["verdict"]) == (80, {}, "gap")
