"""Write bags as other tools do, with rosbags and mcap and nothing of the package."""

from functools import cache
from typing import NamedTuple

import numpy as np
from mcap.writer import CompressionType
from mcap.writer import Writer as McapWriter
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

POSE = "\ngeometry_msgs/PoseWithCovariance pose"
DETECTION = "std_msgs/Header header\nObjectHypothesisWithPose[] results\nBoundingBox2D bbox\n"
OLD_CENTRE = {"BoundingBox2D": "geometry_msgs/Pose2D center\nfloat64 size_x\nfloat64 size_y"}
GALACTIC = OLD_CENTRE | {
    "Detection2D": DETECTION + "string id",
    "ObjectHypothesisWithPose": "ObjectHypothesis hypothesis" + POSE,
    "ObjectHypothesis": "string class_id\nfloat64 score",
}
LAYOUTS = {
    "noetic": OLD_CENTRE
    | {
        "Detection2D": DETECTION + "sensor_msgs/Image source_img",
        "ObjectHypothesisWithPose": "int64 id\nfloat64 score" + POSE,
    },
    "foxy": OLD_CENTRE
    | {
        "Detection2D": DETECTION + "sensor_msgs/Image source_img\nbool is_tracking\nstring tracking_id",
        "ObjectHypothesisWithPose": "string id\nfloat64 score" + POSE,
    },
    "galactic": GALACTIC,
    "humble": GALACTIC
    | {
        "BoundingBox2D": "Pose2D center\nfloat64 size_x\nfloat64 size_y",
        "Pose2D": "Point2D position\nfloat64 theta",
        "Point2D": "float64 x\nfloat64 y",
    },
}


class Entry(NamedTuple):
    """A message as nested dicts; what they leave out is zero or empty."""

    topic: str
    type: str
    stamp: int
    fields: dict
    time: int | None = None


@cache
def store_of(layout):
    store = get_typestore(Stores.ROS1_NOETIC if layout == "noetic" else Stores.ROS2_HUMBLE)
    for name, text in {
        **LAYOUTS[layout],
        "Detection2DArray": "std_msgs/Header header\nDetection2D[] detections",
    }.items():
        store.register(get_types_from_msg(text, f"vision_msgs/msg/{name}"))
    store.register(get_types_from_msg("std_msgs/Header header\nuint8[] data", "ros2_ipd/msg/DepthBundle"))
    return store


def build(store, kind, fields):
    values = {}
    for name, (shape, detail) in store.fielddefs[kind][1]:
        given = fields.get(name, fields.get(name.lower()))
        if shape.name == "BASE":
            values[name] = given if given is not None else "" if detail[0] == "string" else 0
        elif shape.name == "NAME":
            values[name] = build(store, detail, given or {})
        elif detail[0][0].name == "NAME":
            values[name] = [build(store, detail[0][1], item) for item in given or ()]
        else:
            values[name] = np.asarray([0] * detail[1] if given is None else given, detail[0][1][0])
    return store.types[kind](**values)


def image_entry(topic, stamp, pixels, encoding=None):
    fields = {"height": len(pixels), "width": pixels.shape[1], "step": pixels[0].nbytes}
    fields |= {
        "encoding": encoding or ("mono8" if pixels.ndim == 2 else "bgr8"),
        "data": np.frombuffer(pixels.tobytes(), np.uint8),
    }
    return Entry(topic, "sensor_msgs/msg/Image", stamp, fields)


def boxes_entry(topic, stamp, boxes, name="0", score=1.0, layout="humble"):
    guess = {"id": int(name) if layout == "noetic" else name, "class_id": name, "score": score}
    detections = []
    for x0, y0, x1, y1 in boxes:
        centre = {"x": (x0 + x1) / 2, "y": (y0 + y1) / 2}
        bbox = {"center": centre | {"position": centre}, "size_x": x1 - x0, "size_y": y1 - y0}
        detections.append({"bbox": bbox, "results": [guess | {"hypothesis": guess}]})
    return Entry(topic, "vision_msgs/msg/Detection2DArray", stamp, {"detections": detections})


def pose_entry(topic, stamp, row):
    pose = {"position": dict(zip("xyz", row[:3], strict=True)), "orientation": dict(zip("xyzw", row[3:], strict=True))}
    return Entry(topic, "geometry_msgs/msg/PoseStamped", stamp, {"pose": pose})


def entries_of(frames, sides=("real", "sim"), offset=0, layout="humble", prefix=None):
    for frame in frames:
        for side in sides:
            half, stamp, base = (
                getattr(frame, side),
                frame.stamp + (offset if side == "sim" else 0),
                prefix or f"/{side}",
            )
            yield image_entry(f"{base}/image_raw", stamp, half.image)
            if half.truth is not None:
                yield boxes_entry(f"{base}/ground_truth", stamp, half.truth, layout=layout)
            if half.detections is not None:
                yield boxes_entry(f"{base}/detections", stamp, half.detections, score=0.9, layout=layout)


def serialised(entries, layout):
    """Record times are years away from the stamps, unless an entry has its own."""
    store = store_of(layout)
    for number, entry in enumerate(entries):
        header = {
            "stamp": {"sec": entry.stamp // 10**9, "nanosec": entry.stamp % 10**9},
            **entry.fields.get("header", {}),
        }
        message = build(store, entry.type, entry.fields | {"header": header})
        data = (store.serialize_ros1 if layout == "noetic" else store.serialize_cdr)(message, entry.type)
        yield entry, entry.time or 10**18 + number * 10**6, bytes(data)


def write_bag(path, entries, storage="mcap", layout="humble", compression=None):
    """`storage` is mcap (one file), mcap_folder, sqlite or ros1."""
    store = store_of(layout)
    if storage == "mcap":
        return write_mcap(path, entries, layout, compression)
    if storage == "ros1":
        writer = rosbag1.Writer(path)
        if compression:
            writer.set_compression(rosbag1.Writer.CompressionFormat[compression])
    else:
        plugin = rosbag2.StoragePlugin.SQLITE3 if storage == "sqlite" else rosbag2.StoragePlugin.MCAP
        writer = rosbag2.Writer(path, version=9, storage_plugin=plugin)
        if compression:
            writer.set_compression(rosbag2.CompressionMode[compression], rosbag2.CompressionFormat.ZSTD)
    links = {}
    with writer:
        for entry, time, data in serialised(entries, layout):
            if entry.topic not in links:
                links[entry.topic] = writer.add_connection(entry.topic, entry.type, typestore=store)
            writer.write(links[entry.topic], time, data)
    return path


def write_mcap(path, entries, layout="humble", compression=None):
    ros1, channels = layout == "noetic", {}
    with path.open("wb") as stream:
        writer = McapWriter(stream, chunk_size=100_000, compression=CompressionType[compression or "NONE"])
        writer.start("ros1" if ros1 else "ros2")
        for entry, time, data in serialised(entries, layout):
            if entry.topic not in channels:
                definition = store_of(layout).generate_msgdef(entry.type, ros_version=1 if ros1 else 2)[0].encode()
                name = entry.type.replace("/msg/", "/") if ros1 else entry.type
                schema = writer.register_schema(name, "ros1msg" if ros1 else "ros2msg", definition)
                channels[entry.topic] = writer.register_channel(entry.topic, "ros1" if ros1 else "cdr", schema)
            writer.add_message(channels[entry.topic], time, data, time)
        writer.finish()
    return path
