"""Between the core's values and ROS messages."""

import array
import json
import math
from collections import Counter
from collections.abc import Mapping
from typing import Any

import numpy as np
from builtin_interfaces.msg import Time
from geometry_msgs.msg import PoseStamped
from sensor_msgs.msg import CameraInfo, Image
from std_msgs.msg import Header
from vision_msgs.msg import Detection2D, Detection2DArray, ObjectHypothesisWithPose

from ros2_ipd.arrays import Array
from ros2_ipd.boxes import Boxes
from ros2_ipd.camera.calibration import Calibration
from ros2_ipd.msg import IpdFrame, IpdStatus, RockCrop, RunState, SkipCount
from ros2_ipd.run.live import Progress
from ros2_ipd.run.result import Result, detector_name
from ros2_ipd.stamps import SECOND
from ros2_ipd.table import Crop, FrameScore

ENCODINGS = {
    (2, "uint8"): "mono8",
    (3, "uint8"): "bgr8",
    (2, "uint16"): "mono16",
    (3, "uint16"): "bgr16",
    (2, "float32"): "32FC1",
}
_SCALARS = (
    "name",
    "width",
    "height",
    "refusal",
    "unpaired_real",
    "unpaired_sim",
    "false_real",
    "false_sim",
    "size_ratio",
    "detected",
    "agreed",
)
_PROGRESS = ("run_id", "sequence", "listening", "finished", "trouble", "stopped")
_ARRAYS = ("real_iou", "sim_iou", "real_xyxy", "sim_xyxy", "brightness")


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


def boxes_message(boxes: Boxes, head: Header) -> Detection2DArray:
    detections = []
    for (x0, y0, x1, y1), name, score, identifier in zip(
        boxes.xyxy.tolist(), boxes.classes.tolist(), boxes.scores.tolist(), boxes.ids.tolist(), strict=True
    ):
        result = ObjectHypothesisWithPose()
        result.hypothesis.class_id, result.hypothesis.score = name, score
        detection = Detection2D(header=head, results=[result], id=identifier)
        box = detection.bbox
        box.center.position.x, box.center.position.y, box.size_x, box.size_y = (
            (x0 + x1) / 2,
            (y0 + y1) / 2,
            x1 - x0,
            y1 - y0,
        )
        detections.append(detection)
    return Detection2DArray(header=head, detections=detections)


def info_message(calibration: Calibration, head: Header) -> CameraInfo:
    message = CameraInfo(header=head, **{name: list(getattr(calibration, name)) for name in "kdrp"})
    message.width, message.height, message.distortion_model = (
        calibration.width,
        calibration.height,
        calibration.distortion_model,
    )
    message.binning_x, message.binning_y = calibration.binning
    message.roi.x_offset, message.roi.y_offset, message.roi.width, message.roi.height = calibration.roi
    return message


def pose_message(row: Array, head: Header) -> PoseStamped:
    message = PoseStamped(header=head)
    place, turn = message.pose.position, message.pose.orientation
    place.x, place.y, place.z, turn.x, turn.y, turn.z, turn.w = row.tolist()
    return message


def progress_message(progress: Progress) -> RunState:
    plain = {name: getattr(progress, name) for name in _PROGRESS}
    return RunState(**plain, skipped=_skip_counts(progress.skipped), description=json.dumps(progress.description))


def progress_of(message: RunState) -> Progress:
    skipped = Counter({entry.reason: entry.count for entry in message.skipped})
    plain = {name: getattr(message, name) for name in _PROGRESS}
    return Progress(**plain, skipped=skipped, description=json.loads(message.description))


def frame_message(score: FrameScore, progress: Progress) -> IpdFrame:
    return IpdFrame(
        header=header(score.stamp),
        run=progress_message(progress),
        classes=score.classes.tolist(),
        crops=[
            RockCrop(pair=pair, real_jpeg=byte_array(real), sim_jpeg=byte_array(sim)) for pair, real, sim in score.crops
        ],
        **{name: getattr(score, name) for name in _SCALARS},
        **{name: array.array("d", getattr(score, name).ravel()) for name in _ARRAYS},
    )


def score_of(message: IpdFrame) -> FrameScore:
    fields: dict[str, Any] = {name: getattr(message, name) for name in _SCALARS}
    for name in _ARRAYS:
        fields[name] = np.reshape(getattr(message, name), (-1, 4) if name.endswith("xyxy") else -1)
    crops = [Crop(crop.pair, bytes(crop.real_jpeg), bytes(crop.sim_jpeg)) for crop in message.crops]
    return FrameScore(stamp=stamp_of(message), classes=np.array(message.classes, str), crops=crops, **fields)


def status_message(result: Result, window: Mapping[str, Any], alarm: int, head: Header) -> IpdStatus:
    values = {**result, **{f"window_{name}": value for name, value in window.items()}}
    values |= {"skipped": _skip_counts(result["skipped"]), "alarm": alarm, "header": head}
    values |= {"detector": detector_name(result["settings"]), "format": IpdStatus.FORMAT__DEFAULT}
    values["labels"] = result["settings"].get("labels", "")
    message = IpdStatus()
    for name in message.get_fields_and_field_types():
        unknown = [math.nan, math.nan] if name.endswith("interval") else math.nan
        setattr(message, name, unknown if values[name] is None else values[name])
    return message


def _skip_counts(skipped: Mapping[str, int]) -> list[SkipCount]:
    return [SkipCount(reason=reason, count=count) for reason, count in skipped.items() if count]
