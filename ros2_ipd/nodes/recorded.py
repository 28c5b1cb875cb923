"""This package's messages as an earlier release recorded them. Fields are only ever added at the end."""

from pathlib import Path
from typing import Any

from ament_index_python import get_package_share_directory
from rclpy.serialization import deserialize_message, serialize_message

from ros2_ipd import msg
from ros2_ipd.errors import IpdError

PACKAGE = "ros2_ipd/msg/"
UNSET_HASH = "RIHS00_" + 64 * "0"  # Humble records no hash of a type, and playing needs none
EMPTY_FIELDS = bytes(1024)  # in CDR, zeros are numbers that are 0 and sequences that are empty


def read_any_format(data: bytes, kind: type) -> Any:
    """The message, in which the fields that were added since are empty. Its `format` says which those are."""
    return deserialize_message(data + EMPTY_FIELDS, kind)


def migrate_bag(source: Path, out: Path) -> int:
    """Copy a bag with this package's messages in their present layout. Returns how many of those it holds."""
    from rosbags import rosbag2
    from rosbags.typesys import Stores, get_types_from_msg, get_typestore

    store = get_typestore(Stores.ROS2_HUMBLE)
    for file in Path(get_package_share_directory("ros2_ipd"), "msg").glob("*.msg"):
        store.register(get_types_from_msg(file.read_text(), PACKAGE + file.stem))
    migrated = 0
    try:
        with rosbag2.Reader(source) as reader, rosbag2.Writer(out, version=8) as writer:
            copies = {link.id: _add_topic(writer, link, store) for link in reader.connections}
            for link, time, data in reader.messages():
                if link.msgtype.startswith(PACKAGE):
                    data = serialize_message(
                        read_any_format(bytes(data), getattr(msg, link.msgtype.removeprefix(PACKAGE)))
                    )
                    migrated += 1
                writer.write(copies[link.id], time, data)
    except (rosbag2.ReaderError, rosbag2.WriterError) as error:
        raise IpdError(f"Cannot copy {source} to {out}: {error}") from None
    return migrated


def _add_topic(writer: Any, link: Any, store: Any) -> Any:
    qos = link.ext.offered_qos_profiles
    if link.msgtype.startswith(PACKAGE):
        return writer.add_connection(link.topic, link.msgtype, typestore=store, offered_qos_profiles=qos)
    return writer.add_connection(
        link.topic, link.msgtype, msgdef=link.msgdef.data, rihs01=link.digest or UNSET_HASH, offered_qos_profiles=qos
    )
