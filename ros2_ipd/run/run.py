"""A run: its spec, what it has counted, and its files. Commands, nodes and cluster workers all use this one."""

from __future__ import annotations

import time
from dataclasses import replace
from datetime import datetime, timezone
from pathlib import Path

from ros2_ipd.errors import IpdError
from ros2_ipd.files import write_whole
from ros2_ipd.run.folder import RESULT, RunFolder
from ros2_ipd.run.format_1 import frames_of_pairs
from ros2_ipd.run.result import Result, make_result
from ros2_ipd.run.spec import Spec, in_words
from ros2_ipd.run.state import STATE, Checkpoint, State, read_state
from ros2_ipd.run.table_files import FRAMES, PAIRS, ROCKS, format_table, parse_table
from ros2_ipd.skips import SkippedFrame
from ros2_ipd.stats.tally import Tally
from ros2_ipd.table import ScoredFrame

SAVE_SECONDS = 2.0


class Run:
    """Nothing in its folder changes until the first save. With no folder, saving only gives the result."""

    def __init__(self, spec: Spec, folder: RunFolder | None = None) -> None:
        self.folder = folder
        self.restart(spec)

    @classmethod
    def start(cls, spec: Spec, out: Path | None) -> Run:
        """Close it when it is done, to free the folder."""
        folder = RunFolder(out) if out else None
        if folder:
            folder.lock()
        return cls(spec, folder)

    @classmethod
    def resume(cls, spec: Spec, out: Path) -> Run:
        """Carry on from the run in `out`, or start one if there is none."""
        run = cls.start(spec, out)
        if not (out / STATE).exists():
            return run
        try:
            run._load(out)
            run.require(spec, f"resume {out}")
            run._prepare_to_append()
        except BaseException:
            run.close()
            raise
        return run

    @classmethod
    def open(cls, path: Path) -> Run:
        """A saved run, for reading, from its folder or any file in it."""
        folder = path.parent if path.is_file() else path
        run = cls(Spec(), RunFolder(folder))
        run._load(folder)
        return run

    def restart(self, spec: Spec) -> None:
        """Count from nothing. The files so far move aside at the next save."""
        self.spec = spec.model_copy(update={"date": datetime.now(timezone.utc).isoformat(timespec="seconds")})
        self.tally, self.checkpoint = Tally(), Checkpoint()
        self.partial = False
        """A recording that has not been scored to its end."""
        self.pairs_only = False
        """Begun by release 0.1.0, which kept no rows for unpaired rocks and false detections."""
        self._unsaved: list[ScoredFrame] = []
        self._saved_at = time.monotonic()
        if self.folder:
            self.folder.file_bytes = {}

    def require(self, spec: Spec, doing: str) -> None:
        """Refuse to mix in anything that was made otherwise, and learn what this run's spec did not know."""
        if differences := self.spec.differences(spec):
            raise IpdError(f"Cannot {doing} with other settings or inputs: {in_words(differences)}.")
        self.spec = self.spec.filled_from(spec)

    def add(self, frame: ScoredFrame | SkippedFrame) -> None:
        """Count the next frame of the input."""
        self.checkpoint.frames += 1
        if isinstance(frame, SkippedFrame):
            self.tally.skipped[frame.reason] += 1
            self.tally.note([frame.note] if frame.note else [])
        else:
            self.tally.add(frame)
            self._unsaved.append(replace(frame, close_ups=()))

    def merge(self, other: Run) -> None:
        """Count the frames of a run that was never saved, as the next of the input."""
        self.require(other.spec, "merge results")
        self.tally.merge(other.tally)
        self.checkpoint.frames += other.checkpoint.frames
        self._unsaved += other._unsaved

    def table(self) -> list[ScoredFrame]:
        """Every frame's rows, in the order in which they were counted."""
        folder = self.folder
        if not (folder and folder.file_bytes):
            return list(self._unsaved)
        try:
            if ROCKS not in folder.file_bytes:
                return frames_of_pairs(folder.read(PAIRS))
            return parse_table(folder.read(FRAMES), folder.read(ROCKS)) + self._unsaved
        except (ValueError, KeyError, TypeError) as error:
            raise IpdError(f"The table in {folder.path} is damaged, or has been edited: {error}.") from None

    def result(self) -> Result:
        return make_result(self.spec, self.tally, self.partial)

    @property
    def has_data(self) -> bool:
        return bool(self.tally.counts.frames or +self.tally.skipped)

    @property
    def save_is_due(self) -> bool:
        return time.monotonic() - self._saved_at > SAVE_SECONDS

    def save(self) -> Result:
        """The rows go first, and then the state, which says how many of them count."""
        self._saved_at, result = time.monotonic(), self.result()
        if folder := self.folder:
            sizes = folder.append(format_table(self._unsaved, with_headers=not any(folder.file_bytes.values())))
            kept = {name: getattr(self, name) for name in ("spec", "checkpoint", "partial", "pairs_only")}
            write_whole(folder.path / STATE, State.of(self.tally, file_bytes=sizes, **kept).encode())
            folder.file_bytes = sizes
        self._unsaved = []
        if folder:
            write_whole(folder.path / RESULT, result.to_json() + "\n")
        return result

    def close(self) -> None:
        if self.folder:
            self.folder.unlock()

    def _load(self, path: Path) -> None:
        assert self.folder
        state = read_state(path)
        self.spec, self.tally, self.checkpoint = state.spec, state.tally(), state.checkpoint
        self.partial, self.pairs_only = state.partial, state.pairs_only or state.format == 1
        self.folder.file_bytes = state.file_bytes

    def _prepare_to_append(self) -> None:
        assert self.folder
        for name in self.folder.file_bytes:
            self.folder.require_whole(name)
        if ROCKS not in self.folder.file_bytes:  # its files move aside, and their rows begin the new ones
            self._unsaved, self.folder.file_bytes = self.table(), {}
