"""The folder that a run writes to. An earlier run's files are moved aside, never overwritten."""

import json
import os
import time
from pathlib import Path

from filelock import FileLock, Timeout

from ros2_ipd.errors import IpdError
from ros2_ipd.files import move_aside, write_whole, writing_to
from ros2_ipd.run.pairs_csv import HEADER
from ros2_ipd.run.result import Result, make_result
from ros2_ipd.run.state import STATE, Bookmark, encode_state, read_state
from ros2_ipd.stats.tally import Tally

FILES = ("result.json", "pairs.csv", "report.html", STATE)
SAVE_SECONDS = 2.0


class RunFolder:
    """Nothing in the folder changes until there is something to write. One run may hold it at a time."""

    def __init__(self, path: Path) -> None:
        self.path = path
        path.mkdir(parents=True, exist_ok=True)
        self._lock = FileLock(path / ".lock", timeout=0, thread_local=False)
        try:
            self._lock.acquire()
        except Timeout:
            raise IpdError(f"Another run is writing to {path}. Wait for it, or choose another folder.") from None
        self._csv_bytes: int | None = None
        """How much of pairs.csv is this run's; None until it has written."""
        self._rows: list[str] = []
        self._saved_at = time.monotonic()

    def resume(self) -> tuple[Tally, Bookmark] | None:
        """The saved run to carry on from, if there is one."""
        if not (self.path / STATE).exists():
            return None
        tally, bookmark = read_state(self.path)
        pairs = self.path / "pairs.csv"
        if not pairs.exists() or pairs.stat().st_size < bookmark.csv_bytes:
            raise IpdError(f"Cannot resume: {pairs} is missing or has been cut short.")
        self._csv_bytes = bookmark.csv_bytes
        return tally, bookmark

    def start_anew(self) -> None:
        """Make the next save that of another run."""
        self._csv_bytes, self._rows = None, []

    def append(self, rows: str) -> None:
        """Add to pairs.csv with the next save."""
        self._rows.append(rows)

    @property
    def due(self) -> bool:
        """Whether it is time to save again."""
        return time.monotonic() - self._saved_at > SAVE_SECONDS

    def save(self, tally: Tally, bookmark: Bookmark, report: bool) -> Result:
        """Write the files. The state goes after the rows, and says how many of them count."""
        self._saved_at = time.monotonic()
        if self._csv_bytes is None:
            move_aside(self.path, FILES)
            self._csv_bytes = 0
        rows = ("" if self._csv_bytes else HEADER) + "".join(self._rows)
        with writing_to(file := self.path / "pairs.csv"), file.open("ab") as pairs:
            pairs.truncate(self._csv_bytes)
            written = pairs.write(rows.encode(errors="replace"))
            pairs.flush()
            os.fsync(pairs.fileno())
        self._csv_bytes, self._rows = self._csv_bytes + written, []
        write_whole(self.path / STATE, encode_state(tally, bookmark.model_copy(update={"csv_bytes": self._csv_bytes})))
        result = make_result(tally)
        write_whole(self.path / "result.json", json.dumps(result, indent=2) + "\n")
        if report:
            from ros2_ipd.report.page import render_page

            write_whole(self.path / "report.html", render_page(tally, result))
        return result

    def close(self) -> None:
        self._lock.release()
