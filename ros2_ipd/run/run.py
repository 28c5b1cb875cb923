"""A run: its spec, what it has counted, and its files. Commands, nodes and cluster workers all use this one."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import datetime, timezone
from pathlib import Path

import numpy as np

from ros2_ipd.errors import IpdError
from ros2_ipd.files import write_whole
from ros2_ipd.run.folder import RESULT, RunFolder
from ros2_ipd.run.gallery import Gallery, Snapshot
from ros2_ipd.run.held_out import HeldOut
from ros2_ipd.run.reading import read_sample, read_table
from ros2_ipd.run.result import Result, make_figures, make_result, marked_as_fitted
from ros2_ipd.run.second_labels import SecondLabels
from ros2_ipd.run.spec import Criteria, Spec, in_words
from ros2_ipd.run.state import FORMAT, STATE, Checkpoint, State, read_state
from ros2_ipd.run.table_files import ROCKS, format_table
from ros2_ipd.settings.judging import JudgingSettings
from ros2_ipd.skips import SkippedFrame
from ros2_ipd.stats.judgement import judge
from ros2_ipd.stats.sample import AT_THE_END, OF_UNPAIRED_SETS, WHILE_RUNNING, Capacity, FrameSample
from ros2_ipd.stats.tally import Tally
from ros2_ipd.stats.terms import Terms
from ros2_ipd.table import ScoredFrame
from ros2_ipd.text import printable

SAVE_SECONDS, LONGEST_UNSAVED = 2.0, 10.0
SHARE_FOR_SAVING = 0.03  # of the time


class Run:
    """Nothing in its folder changes until the first save. With no folder, saving only gives the result."""

    def __init__(self, spec: Spec, folder: RunFolder | None = None, keeps_rows: bool = False) -> None:
        self.keeps_rows = keeps_rows
        """For a run that has no folder, and is to be merged into one that may."""
        self.folder, self.criteria = folder, Criteria()
        self.relabelled = np.empty((0, 9))
        """Rocks that were labelled twice. They outlast a restart, since the labellers do."""
        self._second_labels: SecondLabels | None = None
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
            run._load(out, to_append=True)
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
        run._load(folder, to_append=False)
        return run

    def restart(self, spec: Spec) -> None:
        """Count from nothing. The files so far move aside at the next save."""
        self.spec = spec.model_copy(update={"date": datetime.now(timezone.utc).isoformat(timespec="seconds")})
        self.tally, self.checkpoint, self.gallery = Tally(), Checkpoint(), Gallery()
        self.partial = False
        """A recording that has not been scored to its end."""
        self.pairs_only = False
        """Begun by release 0.1.0, which kept no rows for unpaired rocks and false detections."""
        self._unsaved: list[ScoredFrame] = []
        self._sample: FrameSample[ScoredFrame] = FrameSample(WHILE_RUNNING if self.folder else self._final_capacity)
        self._held_out: HeldOut | None = None
        self._save_due = time.monotonic() + SAVE_SECONDS
        if self.folder:
            self.folder.file_bytes = {}

    def require(self, spec: Spec, doing: str) -> None:
        """Refuse to mix in anything that was made otherwise, and learn what this run's spec did not know."""
        if differences := self.spec.differences(spec):
            raise IpdError(f"Cannot {doing} with other settings or inputs: {in_words(differences)}.")
        self.spec = self.spec.filled_from(spec)

    def judge_by(self, settings: JudgingSettings, gate_limit: float | None, second_labels: SecondLabels | None) -> None:
        """What is not given stays as it was saved."""
        paths = self.criteria.second_labels
        if second_labels:
            self._second_labels, paths = second_labels, [printable(path) for path in second_labels.paths]
            matched = [second_labels.match(frame) for frame in self.table(second_labels.names)]
            self.relabelled = np.vstack([np.empty((0, 9)), *matched])
        gate_limit = self.criteria.gate_limit if gate_limit is None else gate_limit
        self.criteria = Criteria(
            waivers=settings.waivers or self.criteria.waivers,
            gate_limit=gate_limit,
            second_labels=paths,
            cpd=settings.cpd_over(self.criteria.cpd),
        )

    @property
    def terms(self) -> Terms:
        method, criteria = self.spec.method, self.criteria
        terms = Terms(
            "given", criteria.waivers, criteria.gate_limit, self.relabelled, self.spec.is_unpaired, criteria.cpd
        )
        return replace(terms, labels=method.labels, confidence=method.confidence) if method else terms

    def add(self, frame: ScoredFrame | SkippedFrame) -> None:
        """Count the next frame of the input."""
        self.checkpoint.frames += 1
        if isinstance(frame, SkippedFrame):
            self.tally.skipped[frame.reason] += 1
            self.tally.note([frame.note] if frame.note else [])
        else:
            self.tally.add(frame)
            if self.folder or self.keeps_rows:
                self.gallery.offer(frame)
            self._keep(frame.without_pictures())

    def merge(self, other: Run) -> None:
        """Count the frames of a run that was never saved, as the next of the input."""
        self.require(other.spec, "merge results")
        self.tally.merge(other.tally)
        self.gallery.merge(other.gallery)
        self.checkpoint.frames += other.checkpoint.frames
        for frame in other._unsaved:
            self._keep(frame)

    def table(self, wanted: Callable[[str], bool] = lambda name: True) -> list[ScoredFrame]:
        """The rows of every frame whose name is `wanted`, in the order in which they were counted."""
        saved = read_table(self.folder, wanted) if self.folder and self.folder.file_bytes else []
        return saved + [frame for frame in self._unsaved if wanted(frame.name)]

    def sampled_frames(self, capacity: Capacity | None = None) -> list[ScoredFrame]:
        """Those that are in memory, or as many as fit a `capacity`."""
        frames = self._sample.items
        if not capacity or not self.folder:
            return frames
        fits = len(frames) <= capacity.frames and sum(frame.rows for frame in frames) <= capacity.rows
        return frames if fits and self._sample.is_whole else self._read_sample(capacity).items

    def pictured_frames(self, at_hand: Sequence[ScoredFrame]) -> list[ScoredFrame]:
        """The rows of the gallery's frames. Those that are not `at_hand` are read."""
        gallery = self.gallery
        gallery.remember(at_hand)
        if names := {snapshot.name for key, snapshot in gallery.snapshots.items() if key not in gallery.frames}:
            gallery.remember(self.table(names.__contains__))
        return list(gallery.frames.values())

    def result(self, final: bool = False) -> Result:
        """A long run is judged on a sample of its frames. The `final` result has a larger one, and other thresholds."""
        is_short = self._sample.is_whole or self._sample.capacity == self._final_capacity
        sample = self._read_sample(self._final_capacity) if final and self.folder and not is_short else self._sample
        terms = self.terms if final else replace(self.terms, confidence=None)

        def result_of(spec: Spec, tally: Tally, frames: Sequence[ScoredFrame]) -> Result:
            figures = []
            for number, task in enumerate(spec.tasks):
                own, own_terms = tally.under(number), replace(terms, is_overlap=task.kind != "own")
                judgement = judge(own, (frame.under(number) for frame in frames), own_terms, not sample.is_whole)
                figures.append(make_figures(spec, task, own, judgement, self.partial))
            return make_result(spec, self.criteria, tally, figures, len(self.relabelled))

        result = result_of(self.spec, self.tally, sample.items)
        if not (held_out := self.held_out()) or not held_out.fitted_frames:
            return result
        others = result_of(self.spec, held_out.tally(self.tally), held_out.among(sample.items))
        return marked_as_fitted(result, held_out.fitted_frames, others.model_copy(update={"simulator": None}))

    def held_out(self) -> HeldOut | None:
        """For a run with a fitted twin."""
        fitted_to = self.spec.simulator.fitted_to if self.spec.simulator else []
        if fitted_to and not (self._held_out and self._held_out.fitted_to == fitted_to):
            self._held_out = HeldOut(fitted_to, self._sample.items if self._sample.is_whole else self.table())
        return self._held_out if fitted_to else None

    @property
    def has_data(self) -> bool:
        return bool(self.tally.counts.frames or +self.tally.skipped)

    @property
    def save_is_due(self) -> bool:
        return self.folder is not None and time.monotonic() > self._save_due

    def save(self, final: bool = False) -> Result:
        """The rows go first, and then the state, which says how many of them count."""
        started = time.monotonic()
        self._save_due = started + SAVE_SECONDS
        if folder := self.folder:
            sizes = folder.append(
                format_table(self._unsaved, len(self.spec.tasks), not any(folder.file_bytes.values()))
            )
            kept = {name: getattr(self, name) for name in ("spec", "criteria", "checkpoint", "partial", "pairs_only")}
            snapshots = self.gallery.snapshots.values()
            kept["gallery"] = [(each.stream, each.stamp, each.name, each.side, each.difference) for each in snapshots]
            folder.write_pictures(snapshots)
            state = State.of(self.tally, format=FORMAT, file_bytes=sizes, relabelled=self.relabelled.tolist(), **kept)
            write_whole(folder.path / STATE, state.encode())
            folder.file_bytes = sizes
            folder.remove_other_pictures(snapshots)
        self._unsaved = []
        result = self.result(final)
        if folder:
            write_whole(folder.path / RESULT, result.to_json() + "\n")
        pause = (time.monotonic() - started) / SHARE_FOR_SAVING
        self._save_due = started + min(max(SAVE_SECONDS, pause), LONGEST_UNSAVED)
        return result

    def close(self) -> None:
        if self.folder:
            self.folder.unlock()

    @property
    def _final_capacity(self) -> Capacity:
        return OF_UNPAIRED_SETS if self.spec.is_unpaired else AT_THE_END

    def _load(self, path: Path, to_append: bool) -> None:
        assert self.folder
        state = read_state(path)
        self.spec, self.tally, self.checkpoint = state.spec, state.tally(), state.checkpoint
        self.partial, self.pairs_only = state.partial, state.pairs_only or state.format == 1
        self.criteria, self.relabelled = state.criteria, np.reshape(state.relabelled, (-1, 9))
        self.folder.file_bytes = state.file_bytes
        self.gallery = Gallery(self.folder.with_pictures(Snapshot(*fields)) for fields in state.gallery)
        self._sample = self._read_sample(WHILE_RUNNING if to_append else self._final_capacity)

    def _keep(self, frame: ScoredFrame) -> None:
        if held_out := self.held_out():
            held_out.add(frame)
        if self.folder or self.keeps_rows:
            self._unsaved.append(frame)
        self._sample.add(frame, frame.rows)
        if self._second_labels and len(rows := self._second_labels.match(frame)):
            self.relabelled = np.vstack([self.relabelled, rows])

    def _read_sample(self, capacity: Capacity) -> FrameSample[ScoredFrame]:
        sample = read_sample(self.folder, capacity) if self.folder and self.folder.file_bytes else FrameSample(capacity)
        for frame in self._unsaved:
            sample.add(frame, frame.rows)
        return sample

    def _prepare_to_append(self) -> None:
        assert self.folder
        for name in self.folder.file_bytes:
            self.folder.require_whole(name)
        if ROCKS not in self.folder.file_bytes:  # its files move aside, and their rows begin the new ones
            self._unsaved, self.folder.file_bytes = self.table(), {}
