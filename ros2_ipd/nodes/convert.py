"""Between the core's values and ROS's standard messages."""

import array
from typing import Any

import numpy as np
from builtin_interfaces.msg import Time
from geometry_msgs.msg import PoseStamped
from sensor_msgs.msg import CameraInfo, Image, PointCloud2, PointField
from std_msgs.msg import Header
from vision_msgs.msg import Detection2D, Detection2DArray, ObjectHypothesisWithPose

from ros2_ipd.arrays import Array
from ros2_ipd.boxes import Boxes
from ros2_ipd.camera.calibration import Calibration
from ros2_ipd.stamps import SECOND

ENCODINGS = {
    (2, "uint8"): "mono8",
    (3, "uint8"): "bgr8",
    (2, "uint16"): "mono16",
    (3, "uint16"): "bgr16",
    (2, "float32"): "32FC1",
}
FLOAT_BYTES = 4


def header(stamp: int, frame_id: str = "") -> Header:
    return Header(stamp=Time(sec=stamp // SECOND, nanosec=stamp % SECOND), frame_id=frame_id)


def stamp_of(message: Any) -> int:
    return int(message.header.stamp.sec * SECOND + message.header.stamp.nanosec)


def byte_array(content: Any) -> "array.array[int]":
    """Any other type is checked byte by byte when it is assigned to a message."""
    data = array.array("B")
    data.frombytes(content)
    return data


def image_message(pixels: Array, head: Header) -> Image:
    pixels = np.ascontiguousarray(pixels)
    return Image(
        header=head,
        height=pixels.shape[0],
        width=pixels.shape[1],
        encoding=ENCODINGS[pixels.ndim, pixels.dtype.name],
        step=pixels[0].nbytes,
        data=byte_array(pixels.view(np.uint8)),
    )


def cloud_message(cloud: Array, head: Header) -> PointCloud2:
    """From POINTs. RViz and PCL take the four bytes of colour as one float, named rgb."""
    fields = [
        PointField(name=name, offset=FLOAT_BYTES * place, datatype=PointField.FLOAT32, count=1)
        for place, name in enumerate(("x", "y", "z", "rgb"))
    ]
    return PointCloud2(
        header=head,
        height=1,
        width=len(cloud),
        fields=fields,
        point_step=cloud.itemsize,
        row_step=cloud.nbytes,
        data=byte_array(cloud.view(np.uint8)),
        is_dense=True,
    )


def boxes_message(boxes: Boxes, head: Header) -> Detection2DArray:
    detections = []
    for (x0, y0, x1, y1), name, score, identifier in zip(
        boxes.xyxy.tolist(), boxes.classes.tolist(), boxes.scores.tolist(), boxes.ids.tolist(), strict=True
    ):
        result = ObjectHypothesisWithPose()
        result.hypothesis.class_id, result.hypothesis.score = name, score
        detection = Detection2D(header=head, results=[result], id=identifier)
        box = detection.bbox
        box.center.position.x, box.center.position.y = (x0 + x1) / 2, (y0 + y1) / 2
        box.size_x, box.size_y = x1 - x0, y1 - y0
        detections.append(detection)
    return Detection2DArray(header=head, detections=detections)


def info_message(calibration: Calibration, head: Header) -> CameraInfo:
    message = CameraInfo(header=head, **{name: list(getattr(calibration, name)) for name in "kdrp"})
    message.width, message.height = calibration.width, calibration.height
    message.distortion_model = calibration.distortion_model
    message.binning_x, message.binning_y = calibration.binning
    message.roi.x_offset, message.roi.y_offset, message.roi.width, message.roi.height = calibration.roi
    return message


def pose_message(row: Array, head: Header) -> PoseStamped:
    message = PoseStamped(header=head)
    place, turn = message.pose.position, message.pose.orientation
    place.x, place.y, place.z, turn.x, turn.y, turn.z, turn.w = row.tolist()
    return message
