"""A field test to practise on: a bag as a rover would record it, and the labels that people would add."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, Final

import numpy as np
from rosbags.rosbag2 import StoragePlugin, Writer
from rosbags.typesys import Stores, get_typestore
from tqdm import tqdm

from ros2_ipd.arrays import Pixels, size_of
from ros2_ipd.camera.calibrated import calibration_of
from ros2_ipd.camera.correction import moved
from ros2_ipd.camera.pinhole import Camera, optical_pose
from ros2_ipd.camera.poses import pose_row
from ros2_ipd.errors import IpdError
from ros2_ipd.files import write_whole
from ros2_ipd.render.demo import SCENE
from ros2_ipd.render.photograph import photograph
from ros2_ipd.render.scene_file import load_scene
from ros2_ipd.settings.rendering import Effects, Sun
from ros2_ipd.settings.twin import Offset
from ros2_ipd.sources.labels.writing import label_files
from ros2_ipd.stamps import SECOND, stamp_name

FRAMES, START = 30, 1_700_000_000 * SECOND
BAG, LABELS = "drive", "labels"
BAG_VERSION: Final = 8
WIDTH, HEIGHT, FOCAL_LENGTH = 640, 400, 800.0
TURN = 2.4  # radians round the rocks from one stop to the next, so that no two views are alike
DISTANCE, MAST, PITCH = (2.2, 3.0), (1.0, 1.5), (0.5, 0.6)  # metres, metres and radians
# What the rover's recording does not tell, and `ipd tune` is to find.
TRUE_MOUNT = Offset(position=(0.03, 0.0, -0.02), rpy_degrees=(0.0, 1.5, -1.0))
TRUE_SUN = Sun(sun_azimuth=250, sun_elevation=15)
TRUE_SENSOR = Effects(exposure=1.4, blur=1.2, read_noise=0.02)

TYPES = get_typestore(Stores.ROS2_HUMBLE)


def write_sample_drive(out: Path) -> None:
    if out.exists() and any(out.iterdir()):
        raise IpdError(f"{out} holds other files. Choose an empty --out.")
    write_whole(out / LABELS / "classes.txt", "rock\n")
    scene, connections = load_scene(SCENE), {}
    with Writer(out / BAG, version=BAG_VERSION, storage_plugin=StoragePlugin.MCAP) as bag:
        for frame in tqdm(range(FRAMES), "Driving", unit="frame", disable=None):
            stamp, camera = START + frame * SECOND, _camera(frame)
            image, boxes = photograph(scene, moved(camera, TRUE_MOUNT), TRUE_SUN, TRUE_SENSOR, seed=frame)
            labels = f"{LABELS}/{stamp_name(stamp)}.txt"
            write_whole(out / labels, label_files(stamp_name(stamp), boxes, size_of(image), ["rock"])[labels])
            for topic, message in _messages(stamp, image, camera):
                if topic not in connections:
                    connections[topic] = bag.add_connection(topic, message.__msgtype__, typestore=TYPES)
                bag.write(connections[topic], stamp, TYPES.serialize_cdr(message, message.__msgtype__))


def _camera(frame: int) -> Camera:
    rng, bearing = np.random.default_rng(frame), TURN * frame
    distance, mast, pitch = (rng.uniform(*limits) for limits in (DISTANCE, MAST, PITCH))
    position = distance * np.cos(bearing), distance * np.sin(bearing), mast
    return Camera.centred(WIDTH, HEIGHT, FOCAL_LENGTH, optical_pose(position, bearing + np.pi, pitch))


def _messages(stamp: int, image: Pixels, camera: Camera) -> Iterator[tuple[str, Any]]:
    time = _message("builtin_interfaces/Time", *divmod(stamp, SECOND))
    of_camera, of_map = (_message("std_msgs/Header", time, frame) for frame in ("camera_optical", "map"))
    height, width = image.shape
    yield "/camera/image_raw", _message("sensor_msgs/Image", of_camera, height, width, "mono8", 0, width, image.ravel())

    calibration, whole = calibration_of(camera), _message("sensor_msgs/RegionOfInterest", 0, 0, 0, 0, False)
    optics = calibration.distortion_model, *(np.array(getattr(calibration, name)) for name in "dkrp")
    yield "/camera/camera_info", _message("sensor_msgs/CameraInfo", of_camera, height, width, *optics, 0, 0, whole)

    row = pose_row(camera.pose).tolist()
    place, turn = _message("geometry_msgs/Point", *row[:3]), _message("geometry_msgs/Quaternion", *row[3:])
    yield "/camera/pose", _message("geometry_msgs/PoseStamped", of_map, _message("geometry_msgs/Pose", place, turn))


def _message(kind: str, *fields: object) -> Any:
    message_type: Any = TYPES.types[kind.replace("/", "/msg/")]
    return message_type(*fields)
