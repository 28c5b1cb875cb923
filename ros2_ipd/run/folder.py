"""The folder that a run writes to. An earlier run's files are moved aside, never overwritten."""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path

from filelock import FileLock, Timeout

from ros2_ipd.errors import IpdError
from ros2_ipd.files import move_aside, writing_to
from ros2_ipd.run.state import STATE
from ros2_ipd.run.table_files import HEADERS

RESULT, REPORT = "result.json", "report.html"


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
            move_aside(self.path, (RESULT, REPORT, STATE, *HEADERS, *further))
            self.file_bytes = dict.fromkeys(texts, 0)
        for name, text in texts.items():
            with writing_to(self.path / name), (self.path / name).open("ab") as stream:
                stream.truncate(self.file_bytes[name])
                stream.write(text)
                stream.flush()
                os.fsync(stream.fileno())
        return {name: self.file_bytes[name] + len(text) for name, text in texts.items()}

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
