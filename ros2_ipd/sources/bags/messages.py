"""From a message's bytes to its fields, for bags and live topics alike."""

import struct
from dataclasses import dataclass
from functools import cache
from typing import Any

from rosbags.serde import SerdeError
from rosbags.typesys import Stores, TypesysError, get_types_from_idl, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from ros2_ipd.errors import FrameError
from ros2_ipd.skips import Skip
from ros2_ipd.stamps import SECOND

IMAGE_TYPES = ("sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage")
VIDEO_TYPES = ("CompressedVideo", "FFMPEGPacket", "theora_image_transport/msg/Packet", "H264Packet")  # their ends
BOX_TYPES = ("vision_msgs/msg/Detection2DArray",)
POSE_TYPES = ("geometry_msgs/msg/PoseStamped", "nav_msgs/msg/Odometry", "geometry_msgs/msg/PoseWithCovarianceStamped")
INFO_TYPES = ("sensor_msgs/msg/CameraInfo",)
BUNDLE_TYPE = "ros2_ipd/msg/DepthBundle"
TYPES = {"image": IMAGE_TYPES, "truth": BOX_TYPES, "detections": BOX_TYPES, "pose": POSE_TYPES, "info": INFO_TYPES}

# For bags that carry no definitions. Humble's layout is Galactic's on the wire; Foxy's differs.
_BOXES = {
    "Detection2DArray": "std_msgs/Header header\nDetection2D[] detections",
    "BoundingBox2D": "Centre center\nfloat64 size_x\nfloat64 size_y",
    "Centre": "float64 x\nfloat64 y\nfloat64 theta",
    "Guess": "string class_id\nfloat64 score\ngeometry_msgs/PoseWithCovariance pose",
}
_DETECTION = "std_msgs/Header header\nGuess[] results\nBoundingBox2D bbox\n"
_DETECTION_ENDINGS = ("string id", "sensor_msgs/Image source_img\nbool is_tracking\nstring tracking_id")
_DIVIDER = "=" * 80 + "\n"  # between the definitions of a type and of those that it uses

# Bytes. ROS 1 starts with a sequence number, and ROS 2 with CDR's encapsulation, which gives the byte order.
_STAMP_START, _STAMP_END = 4, 12


@dataclass(frozen=True)
class Topic:
    """A topic's name, and what it takes to read its messages."""

    name: str
    type: str
    definition: str = ""
    ros1: bool = False
    reliability: str = ""

    def stamp(self, data: bytes) -> int:
        """The header's stamp in nanoseconds, without decoding the rest."""
        if len(data) < _STAMP_END:
            return 0
        if self.ros1:
            layout = "<II"
        else:
            little_endian = data[1] & 1
            layout = "<iI" if little_endian else ">iI"
        seconds, nanoseconds = struct.unpack_from(layout, data, _STAMP_START)
        return int(seconds * SECOND + nanoseconds)

    def decode(self, data: bytes) -> Any:
        """The message. Its arrays are views of `data`."""
        fault: Exception | None = None
        try:
            for store in _stores(self.type, self.definition, self.ros1):
                deserialize = store.deserialize_ros1 if self.ros1 else store.deserialize_cdr
                try:
                    return deserialize(data, self.type)
                except (SerdeError, AssertionError, struct.error, ValueError, IndexError, KeyError) as error:
                    fault = error
        except TypesysError as error:
            fault = error
        raise FrameError(Skip.BAD_MESSAGE, f"A message on {self.name} is not a readable {self.type} ({fault}).")


@cache
def _stores(kind: str, definition: str, ros1: bool) -> list[Typestore]:
    if definition.strip():
        store = get_typestore(Stores.EMPTY)
        if definition.startswith(f"{_DIVIDER}IDL: "):
            for part in definition.split(_DIVIDER)[1:]:
                store.register(get_types_from_idl(part.partition("\n")[2]))
        else:
            store.register(get_types_from_msg(definition, kind))
        return [store]
    if kind == BUNDLE_TYPE:
        store = get_typestore(Stores.ROS2_HUMBLE)
        store.register(get_types_from_msg("std_msgs/Header header\nuint8[] data", kind))
        return [store]
    if kind not in BOX_TYPES:
        return [_standard()]
    stores = []
    for ending in _DETECTION_ENDINGS:
        store = get_typestore(Stores.ROS2_HUMBLE)
        for name, text in {**_BOXES, "Detection2D": _DETECTION + ending}.items():
            store.register(get_types_from_msg(text, f"vision_msgs/msg/{name}"))
        stores.append(store)
    return stores


@cache
def _standard() -> Typestore:
    return get_typestore(Stores.ROS2_HUMBLE)
