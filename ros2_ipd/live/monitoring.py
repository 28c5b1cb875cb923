"""What the monitor node does: frames that may come twice or not at all, from scorers that may restart, into one run."""

import time
from collections import Counter
from functools import partial
from pathlib import Path

from ros2_ipd.errors import IpdError
from ros2_ipd.live.progress import Progress
from ros2_ipd.report.page import write_report
from ros2_ipd.run.result import Result
from ros2_ipd.run.run import Run
from ros2_ipd.run.second_labels import SecondLabels
from ros2_ipd.run.spec import BIT_DEPTHS, Spec, in_words
from ros2_ipd.run.state import Checkpoint
from ros2_ipd.settings.nodes import MonitorSettings
from ros2_ipd.skips import Skip, SkippedFrame
from ros2_ipd.stats.window import Window, Windows
from ros2_ipd.table import ScoredFrame

SCORER_SILENT = 4.0  # seconds
STALLED = 1.0  # seconds without a frame
LAST_FRAMES = 3.0  # seconds to wait for frames that the scorer says it has sent
OTHER_CLASS = "The frames before these were scored under a class that proved wrong. Their files are in earlier/."


class MonitoredRun:
    """A scorer with another spec begins another run, and the files of the one before move aside."""

    def __init__(self, out: Path, settings: MonitorSettings, gate_limit: float | None = None) -> None:
        self.out, self._settings = out, settings
        second_labels = SecondLabels(settings.second_labels) if settings.second_labels else None
        self.run = Run.resume(Spec(), out) if settings.resume else Run.start(Spec(), out)
        self._resuming = self.run.has_data
        """Until a frame has been added to the saved run."""
        if self._resuming and not self.run.checkpoint.scorer_id:
            self.run.close()
            raise IpdError(f"Cannot resume {out}: it was started by `ipd score`, and not by the monitor.")
        self.run.judge_by(settings, gate_limit, second_labels)
        self.run.partial = bool(settings.sources)
        self.windows = self._new_windows()
        self.scorer: Progress | None = None
        """Its last heartbeat."""
        self.unsaved = False
        self._heard_at = self._frame_at = time.monotonic()
        self._finished_at: float | None = None
        self._former_scorers: set[str] = set()
        self._class_revisions: int | None = None
        self._agreeing: tuple[Spec, Spec] | None = None
        """The run's spec, and the scorer's that it has been filled from. Every message repeats that."""

    def on_heartbeat(self, progress: Progress) -> None:
        if self._follow(progress):
            self.scorer, self._heard_at = progress, time.monotonic()
            self._count_skips(progress)

    def on_frame(self, frame: ScoredFrame, progress: Progress) -> None:
        if not self._follow(progress):
            return
        if progress.sequence > self.run.checkpoint.frames:
            self._give_up_on(progress.sequence - 1)
            if self._has_other_scale(progress):
                self.run.add(SkippedFrame(Skip.OVER_BIT_DEPTH))
            else:
                self._note_changes(progress)
                self.run.add(frame)
                self.windows.add(frame.without_pictures())
            self.unsaved, self._resuming = True, False
            self._frame_at = self._frame_at if frame.is_lost else time.monotonic()
        self._count_skips(progress)

    @property
    def scorer_is_silent(self) -> bool:
        return time.monotonic() - self._heard_at > SCORER_SILENT

    @property
    def frames_without_simulator(self) -> int:
        """How many real frames have come since the simulator's last, if that is half a window and it had begun."""
        count = self.scorer.unanswered if self.scorer and self.scorer.sequence else 0
        return count if count >= self._settings.window // 2 and time.monotonic() - self._frame_at > STALLED else 0

    def replay_has_ended(self) -> bool:
        """If so, the run is no longer partial."""
        if not (self._settings.sources and self.scorer and self.scorer.finished):
            return False
        self._finished_at = self._finished_at or time.monotonic()
        if self.run.checkpoint.frames < self.scorer.sequence and time.monotonic() - self._finished_at < LAST_FRAMES:
            return False
        self._give_up_on(self.scorer.sequence)
        self.run.partial = False
        return True

    @property
    def expects_more(self) -> bool:
        """Whether a scorer that is being stopped too may still have frames to finish and skips to count."""
        if not self.scorer or self._finished_at or time.monotonic() - self._heard_at > SCORER_SILENT + LAST_FRAMES:
            return False
        return not self.scorer.stopped or self.run.checkpoint.frames < self.scorer.sequence

    def save(self, report: bool, final: bool = False) -> Result:
        result = self.run.save(final)
        self.unsaved = False
        if report:
            write_report(self.out, self.run, result, final)
        return result

    def reset(self, spec: Spec | None = None) -> None:
        """Save this run, and count from nothing."""
        run, checkpoint = self.run, self.run.checkpoint
        if run.has_data:
            self.save(report=True)
        run.restart(spec or run.spec)
        run.checkpoint, run.partial = checkpoint, bool(self._settings.sources)
        self.windows, self._resuming = self._new_windows(), False

    def _new_windows(self) -> Windows:
        settings = self._settings
        return Windows(partial(Window, settings.window, settings.alarm_ipd, settings.alarm_agreement))

    def _follow(self, progress: Progress) -> bool:
        """Turn to the scorer that sent this. False if it is of another graph, or has been replaced."""
        run, graph_id = self.run, self._settings.graph_id
        if (graph_id and progress.graph_id != graph_id) or progress.run_id in self._former_scorers:
            return False
        fits = self._has_other_scale(progress) or not self._differences(progress)
        if self._resuming and not fits:
            run.require(progress.spec, f"resume {self.out}")
        if progress.run_id != run.checkpoint.scorer_id:
            self._former_scorers.add(run.checkpoint.scorer_id)
            if not fits:
                self.reset(progress.spec)
            # A resumed replay starts again from its first frame, and each frame must count once.
            replays_again = self._resuming and self._settings.sources
            if replays_again and run.pairs_only:  # release 0.1.0 did not record its labels, so score them all
                self.reset(progress.spec)
                replays_again = False
            run.checkpoint = run.checkpoint if replays_again else Checkpoint()
            run.checkpoint.scorer_id, self._class_revisions = progress.run_id, None
        if self._agreeing != (run.spec, progress.spec) and not self._differences(progress):
            run.spec = run.spec.filled_from(progress.spec)
            self._agreeing = run.spec, progress.spec
        return True

    def _differences(self, progress: Progress) -> dict[str, str]:
        return {} if self._agreeing == (self.run.spec, progress.spec) else self.run.spec.differences(progress.spec)

    def _has_other_scale(self, progress: Progress) -> bool:
        """As a restarted scorer's first frames may, until it has heard the run's spec."""
        differences = self._differences(progress)
        return progress.bits_measured and bool(differences) and differences.keys() <= BIT_DEPTHS

    def _note_changes(self, progress: Progress) -> None:
        """The light and the sensor may change within a run. Anything else begins another."""
        run, simulator = self.run, progress.spec.simulator
        differences = self._differences(progress)
        if self._class_revisions not in (None, progress.class_revisions):
            self.reset(progress.spec)
            run.tally.note([OTHER_CLASS])
        elif differences and simulator and differences.keys() <= simulator.values.keys():
            run.tally.note([f"The simulator changed after {run.tally.counts.frames} frames: {in_words(differences)}."])
            run.spec = run.spec.model_copy(update={"simulator": simulator})
        elif differences:
            self.reset(progress.spec)
        self._class_revisions = progress.class_revisions

    def _count_skips(self, progress: Progress) -> None:
        """The scorer's counts only grow, and each message has them all."""
        run, heard = self.run, Counter(self.run.checkpoint.skipped)
        if fresh := Counter(progress.skipped) - heard:
            run.tally.skipped.update(fresh)
            run.checkpoint.skipped = dict(heard + fresh)
            self.unsaved = True
        run.tally.note(progress.notes, progress.doubts)

    def _give_up_on(self, sequence: int) -> None:
        """Count the frames up to `sequence` that never came."""
        if (lost := sequence - self.run.checkpoint.frames) > 0:
            self.run.tally.skipped[Skip.LOST_IN_TRANSPORT] += lost
            self.run.checkpoint.frames = sequence
