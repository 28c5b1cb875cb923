"""The folder that a run writes to. An earlier run's files are moved aside, never overwritten."""

import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from filelock import FileLock, Timeout

from ros2_ipd.errors import IpdError
from ros2_ipd.files import move_aside, write_whole, writing_to
from ros2_ipd.run.gallery import Snapshot
from ros2_ipd.run.state import STATE
from ros2_ipd.run.table_files import HEADERS
from ros2_ipd.settings.scoring import SIDES

RESULT, REPORT, SUMMARY, PICTURES = "result.json", "report.html", "summary.md", "report_pictures"


class RunFolder:
    """The table's files only grow. `file_bytes` says how much of each counts, so a crash leaves no half row."""

    def __init__(self, path: Path, file_bytes: Mapping[str, int] | None = None) -> None:
        self.path = path
        self.file_bytes = dict(file_bytes or {})
        """Empty until this run has written."""
        self._lock: FileLock | None = None

    def lock(self) -> None:
        """One run may write at a time."""
        self.path.mkdir(parents=True, exist_ok=True)
        self._lock = FileLock(self.path / ".lock", timeout=0, thread_local=False)
        try:
            self._lock.acquire()
        except Timeout:
            raise IpdError(f"Another run is writing to {self.path}. Wait for it, or choose another folder.") from None

    def unlock(self) -> None:
        if self._lock:
            self._lock.release()

    def append(self, texts: Mapping[str, bytes]) -> dict[str, int]:
        """Write after what counts, and return the new sizes. They count once they are put in `file_bytes`."""
        if not self.file_bytes:
            further = [file.name for name in HEADERS for file in self.path.glob(name.replace(".", "-[0-9]*."))]
            move_aside(self.path, (RESULT, REPORT, SUMMARY, PICTURES, STATE, *HEADERS, *further))
            self.file_bytes = dict.fromkeys(texts, 0)
        for name, text in texts.items():
            with writing_to(self.path / name), (self.path / name).open("ab") as stream:
                stream.truncate(self.file_bytes[name])
                stream.write(text)
                stream.flush()
                os.fsync(stream.fileno())
        return {name: self.file_bytes[name] + len(text) for name, text in texts.items()}

    def write_pictures(self, snapshots: Iterable[Snapshot]) -> None:
        """Each is written once."""
        for snapshot in snapshots:
            for file, jpeg in zip(self._picture_files(snapshot), snapshot.jpegs, strict=True):
                if jpeg and not file.exists():
                    write_whole(file, jpeg)

    def remove_other_pictures(self, snapshots: Iterable[Snapshot]) -> None:
        kept = {file for snapshot in snapshots for file in self._picture_files(snapshot)}
        for file in set((self.path / PICTURES).glob("[0-9]*_*_*-*.jpg")) - kept:
            file.unlink()

    def with_pictures(self, snapshot: Snapshot) -> Snapshot:
        """A run is whole without them, so they may have been left behind."""
        real, sim = (file.read_bytes() if file.is_file() else b"" for file in self._picture_files(snapshot))
        return replace(snapshot, jpegs=(real, sim))

    def _picture_files(self, snapshot: Snapshot) -> list[Path]:
        return [self.path / PICTURES / f"{snapshot.key}-{side}.jpg" for side in SIDES]

    def lines(self, name: str) -> Iterator[bytes]:
        """Those that count."""
        self.require_whole(name)
        left = self.file_bytes[name]
        with (self.path / name).open("rb") as stream:
            for line in stream:
                if (left := left - len(line)) < 0:
                    return
                yield line

    def require_whole(self, name: str) -> None:
        file = self.path / name
        if name not in self.file_bytes or not file.exists() or file.stat().st_size < self.file_bytes[name]:
            raise IpdError(f"{file} is missing or has been cut short.")
