"""One file of a bag: MCAP through the mcap library, SQLite through sqlite3, and ROS 1 through rosbags."""

import sqlite3
import weakref
from collections.abc import Callable, Collection, Iterator
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from mcap.data_stream import ReadDataStream
from mcap.reader import NonSeekingReader, SeekingReader
from mcap.records import Channel, Chunk, ChunkIndex, Schema
from mcap.stream_reader import breakup_chunk
from rosbags import rosbag1
from rosbags.rosbag2.metadata import parse_qos

from ros2_ipd.sources.bags.messages import Topic
from ros2_ipd.stamps import SECOND

RECORD_HEAD = 9  # bytes of opcode and length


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
    """A file with no index, as a power loss leaves it, is read from the front for as far as it goes.

    With an index, damaged chunks are passed over, and `note` is told.
    """

    def __init__(self, path: Path, note: Callable[[str], None]) -> None:
        self._path, self._note = path, note
        self._stream = path.open("rb")
        weakref.finalize(self, self._stream.close)
        self._seeking = SeekingReader(self._stream, validate_crcs=True)
        try:
            summary = self._seeking.get_summary()
        except Exception:  # a cut file fails in whichever parser meets its last bytes
            summary = None
        self._chunks = summary.chunk_indexes if summary else []  # the reader's own list
        self.indexed = bool(self._chunks)
        self.topics: dict[str, Topic] = {}
        if summary and summary.channels:
            for channel in summary.channels.values():
                self._add_topic(summary.schemas.get(channel.schema_id), channel)
            return
        try:
            for schema, channel, _ in self._messages(None, None):
                if channel.topic not in self.topics:
                    self._add_topic(schema, channel)
        except Exception:  # `Bag.records` meets the same fault, and reports it
            if not self.topics:
                raise

    def _add_topic(self, schema: Schema | None, channel: Channel) -> None:
        if schema and channel.message_encoding in ("cdr", "ros1"):
            parts = schema.name.split("/")  # ROS 1 has no "msg" in the middle
            package, name = parts[0], parts[-1]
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
        given = 0
        while True:
            try:
                for _, channel, message in islice(self._messages(topics, start), given, None):
                    given += 1
                    yield Record(channel.topic, message.log_time, message.data)
                return
            except Exception:  # each codec has errors of its own
                if not self._drop_damaged_chunks():
                    raise

    def _drop_damaged_chunks(self) -> bool:
        """Whether some were, and others are left. What was read so far came from sound ones, and comes first again."""
        damaged = [chunk for chunk in self._chunks if not self._is_sound(chunk)]
        if not 0 < len(damaged) < len(self._chunks):
            return False
        seconds = sum(chunk.message_end_time - chunk.message_start_time for chunk in damaged) / SECOND
        self._note(f"{self._path} is damaged: {len(damaged)} of {len(self._chunks)} chunks ({seconds:.2f} s) are lost.")
        for chunk in damaged:
            self._chunks.remove(chunk)
        return True

    def _is_sound(self, chunk: ChunkIndex) -> bool:
        try:
            self._stream.seek(chunk.chunk_start_offset + RECORD_HEAD)
            breakup_chunk(Chunk.read(ReadDataStream(self._stream)), validate_crc=True)
        except Exception:
            return False
        return True


class SqliteStorage:
    """A .db3. rosbags would refuse a whole file for one topic whose definition it cannot read."""

    indexed = True

    def __init__(self, path: Path) -> None:
        self._database = sqlite3.connect(f"{path.absolute().as_uri()}?immutable=1", uri=True, check_same_thread=False)
        weakref.finalize(self, self._database.close)
        definitions = {}
        if self._database.execute("SELECT 1 FROM sqlite_master WHERE name = 'message_definitions'").fetchone():
            query = "SELECT topic_type, encoded_message_definition FROM message_definitions WHERE encoding IN (?, ?)"
            definitions = dict(self._database.execute(query, ("ros2msg", "ros2idl")))
        listed = self._database.execute("SELECT * FROM topics")
        rows = [dict(zip((column[0] for column in listed.description), row, strict=True)) for row in listed]
        self._names = {row["id"]: row["name"] for row in rows if row["serialization_format"] == "cdr"}
        self.topics = {
            row["name"]: Topic(
                row["name"],
                row["type"],
                definitions.get(row["type"], ""),
                reliability=_reliability(parse_qos(row.get("offered_qos_profiles") or "")),
            )
            for row in rows
            if row["id"] in self._names
        }

    def records(self, topics: Collection[str], start: int | None) -> Iterator[Record]:
        ids = [number for number, name in self._names.items() if name in topics]
        query = f"SELECT topic_id, timestamp, data FROM messages WHERE topic_id IN ({','.join('?' * len(ids))})"
        earliest = -(2**63) if start is None else start
        for number, time, data in self._database.execute(
            f"{query} AND timestamp >= ? ORDER BY timestamp", (*ids, earliest)
        ):
            yield Record(self._names[number], time, data)


class Ros1Storage:
    indexed = True

    def __init__(self, path: Path) -> None:
        self._reader = rosbag1.Reader(path)
        self._reader.open()
        self.topics = {
            connection.topic: Topic(connection.topic, connection.msgtype, connection.msgdef.data, ros1=True)
            for connection in self._reader.connections
        }

    def records(self, topics: Collection[str], start: int | None) -> Iterator[Record]:
        connections = [connection for connection in self._reader.connections if connection.topic in topics]
        if connections:  # to rosbags, none means all
            for connection, time, data in self._reader.messages(connections, start):
                yield Record(connection.topic, time, data)


def _reliability(profiles: Collection[Any]) -> str:
    return ", ".join(sorted({profile.reliability.name.lower() for profile in profiles}))
