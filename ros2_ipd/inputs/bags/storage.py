"""One file of a bag: MCAP through the mcap library, SQLite and ROS 1 through rosbags."""

import weakref
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from mcap.reader import NonSeekingReader, SeekingReader
from mcap.records import Channel, Schema
from rosbags import rosbag1, rosbag2
from rosbags.rosbag2.metadata import parse_qos

from ros2_ipd.inputs.bags.messages import Topic


class Record(NamedTuple):
    """One message, with the time at which it was recorded."""

    topic: str
    time: int
    data: bytes


class Storage(Protocol):
    topics: dict[str, Topic]
    indexed: bool
    """Whether records come in order of time, and a later start is quicker to reach."""

    def records(self, topics: Collection[str], start: int | None) -> Iterator[Record]: ...


class McapStorage:
    """A file with no index, as a power loss leaves it, is read from the front for as far as it goes."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._stream = path.open("rb")
        weakref.finalize(self, self._stream.close)
        self._seeking = SeekingReader(self._stream, validate_crcs=True)
        try:
            summary = self._seeking.get_summary()
        except Exception:  # a cut file fails in whichever parser meets its last bytes
            summary = None
        self.indexed = bool(summary and summary.chunk_indexes)
        self.topics: dict[str, Topic] = {}
        if summary and summary.channels:
            for channel in summary.channels.values():
                self._learn(summary.schemas.get(channel.schema_id), channel)
            return
        try:
            for schema, channel, _ in self._messages(None, None):
                if channel.topic not in self.topics:
                    self._learn(schema, channel)
        except Exception:  # `Bag.records` meets the same fault, and reports it
            if not self.topics:
                raise

    def _learn(self, schema: Schema | None, channel: Channel) -> None:
        if schema and channel.message_encoding in ("cdr", "ros1"):
            package, *_, name = f"{schema.name}/{schema.name.rpartition('/')[2]}".split("/")
            self.topics[channel.topic] = Topic(
                channel.topic,
                f"{package}/msg/{name}",
                schema.data.decode(errors="replace"),
                channel.message_encoding == "ros1",
                _reliability(parse_qos(channel.metadata.get("offered_qos_profiles", ""))),
            )

    def _messages(self, topics: Collection[str] | None, start: int | None) -> Iterator[Any]:
        if self.indexed:
            yield from self._seeking.iter_messages(topics, starting_at=start)
            return
        with self._path.open("rb") as stream:
            reader = NonSeekingReader(stream, validate_crcs=True)
            yield from reader.iter_messages(topics, log_time_order=False, starting_at=start)

    def records(self, topics: Collection[str], start: int | None) -> Iterator[Record]:
        for _, channel, message in self._messages(topics, start):
            yield Record(channel.topic, message.log_time, message.data)


class RosbagsStorage:
    """A .db3 or a ROS 1 .bag."""

    indexed = True

    def __init__(self, path: Path) -> None:
        ros1 = path.suffix.lower() != ".db3"
        self._reader: Any = rosbag1.Reader(path) if ros1 else rosbag2.Reader(path)
        self._reader.open()
        self.topics = {
            link.topic: Topic(
                link.topic,
                link.msgtype,
                link.msgdef.data,
                ros1,
                _reliability(getattr(link.ext, "offered_qos_profiles", [])),
            )
            for link in self._reader.connections
        }

    def records(self, topics: Collection[str], start: int | None) -> Iterator[Record]:
        if links := [link for link in self._reader.connections if link.topic in topics]:
            for link, time, data in self._reader.messages(links, start):
                yield Record(link.topic, time, data)


def _reliability(profiles: Collection[Any]) -> str:
    return ", ".join(sorted({profile.reliability.name.lower() for profile in profiles}))
