"""A whole bag: its parts in order, uncompressed, with whatever is unreadable noted and passed over."""

import shutil
import tempfile
from collections.abc import Collection, Iterator
from pathlib import Path

import zstandard

from ros2_ipd.errors import IpdError
from ros2_ipd.files import read_yaml
from ros2_ipd.sources.bags.parts import bag_files
from ros2_ipd.sources.bags.storage import McapStorage, Record, Ros1Storage, SqliteStorage, Storage

ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
REINDEX = " If its recording was cut short, `rosbag reindex` mends it."


class Bag:
    """`notes` says what could not be read."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.notes: list[str] = []
        self._parts: list[tuple[Path, Storage]] = []
        self._scratch: tempfile.TemporaryDirectory[str] | None = None
        files = bag_files(path)
        if not files:
            raise IpdError(f"{path} is not a bag: expected .mcap, .db3 or .bag, or a folder of them.")
        for file in files:
            journal = file.with_name(f"{file.name}-wal")
            if journal.exists() and journal.stat().st_size:
                self._note(f"The last messages, in {journal}, are not read. Open the .db3 with sqlite3 once.")
            try:
                plain = self._uncompressed(file)
                self._parts.append((file, self._open(plain)))
            except Exception as error:  # each library and codec has errors of its own
                self._note(f"{file} cannot be read: {_describe(error)}{REINDEX if '.bag' in file.suffixes else ''}")
        if not self._parts:
            raise IpdError(self.notes[0])
        self._note_missing(files)
        self.topics = {name: topic for _, part in self._parts for name, topic in part.topics.items()}
        self.indexed = all(part.indexed for _, part in self._parts)

    def records(self, topics: Collection[str], start: int | None = None) -> Iterator[Record]:
        """The messages on `topics` that were recorded at or after `start`."""
        for file, part in self._parts:
            try:
                for record in part.records(topics, start):
                    if record.data[: len(ZSTD_MAGIC)] == ZSTD_MAGIC:  # rosbag2 can compress each message
                        yield record._replace(data=zstandard.ZstdDecompressor().decompressobj().decompress(record.data))
                    else:
                        yield record
            except Exception as error:
                self._note(f"{file} is cut off or damaged, and the rest of it is lost: {_describe(error)}")

    def _open(self, file: Path) -> Storage:
        if file.suffix.lower() == ".mcap":
            return McapStorage(file, self._note)
        return SqliteStorage(file) if file.suffix.lower() == ".db3" else Ros1Storage(file)

    def _uncompressed(self, file: Path) -> Path:
        if file.suffix.lower() != ".zstd":
            return file
        self._scratch = self._scratch or tempfile.TemporaryDirectory(prefix="ipd-bag-")
        plain = Path(self._scratch.name, file.stem)
        with zstandard.open(file) as source, plain.open("wb") as target:
            shutil.copyfileobj(source, target)
        return plain

    def _note_missing(self, files: list[Path]) -> None:
        if (self.path / "metadata.yaml").is_file():
            try:
                listed = read_yaml(self.path / "metadata.yaml")["rosbag2_bagfile_information"]["relative_file_paths"]
            except (IpdError, KeyError, TypeError):
                return
            present = {file.name.removesuffix(".zstd") for file in files}
            for name in listed:
                if Path(name).name.removesuffix(".zstd") not in present:
                    self._note(f"{self.path} lacks its part {name}.")

    def _note(self, note: str) -> None:
        if note not in self.notes:
            self.notes.append(note)


def _describe(error: Exception) -> str:
    return f"{str(error).rstrip('.') or type(error).__name__}."
