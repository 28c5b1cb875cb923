"""A run as the monitor sees it: frames that may come twice or not at all, from scorers that may restart."""

from collections import Counter
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from ros2_ipd.errors import IpdError
from ros2_ipd.run.folder import RunFolder
from ros2_ipd.run.pairs_csv import format_pairs
from ros2_ipd.run.result import Result
from ros2_ipd.run.state import Bookmark
from ros2_ipd.settings.nodes import MonitorSettings
from ros2_ipd.stats.tally import Tally, differences
from ros2_ipd.stats.window import Window
from ros2_ipd.table import FrameScore

LOST = "lost_in_transport"


@dataclass(frozen=True)
class Progress:
    """Where a scorer or a player stands. See msg/RunState.msg."""

    run_id: str
    sequence: int = 0
    skipped: Counter[str] = field(default_factory=Counter)
    description: dict[str, Any] = field(default_factory=dict)
    listening: bool = False
    finished: bool = False
    trouble: str = ""
    stopped: bool = False


class LiveRun:
    def __init__(self, folder: RunFolder, settings: MonitorSettings) -> None:
        self.folder, self._settings = folder, settings
        saved = folder.resume() if settings.resume else None
        self.tally, self.bookmark = saved or (Tally(), Bookmark())
        self._new_window = partial(Window, settings.window, settings.alarm_ipd, settings.alarm_agreement)
        self.window = self._new_window()
        self.unsaved = False
        self._resuming = saved is not None
        self._left: set[str] = set()

    def hear(self, progress: Progress, score: FrameScore | None = None) -> None:
        """Take in the scorer's counts, and the frame that came with them."""
        if progress.run_id in self._left:
            return
        if progress.run_id != self.bookmark.run_id:
            self._follow(progress)
        description, bookmark = progress.description, self.bookmark
        if score and progress.sequence > bookmark.sequence:
            self._require_same(description["settings"])  # a bit depth is known only from the first frame
            stream = description["stream"]
            self.give_up_on(progress.sequence - 1)
            bookmark.sequence = progress.sequence
            self.tally.add(score, stream)
            self.window.add(score)
            self.folder.append(format_pairs(score, stream))
            self.unsaved = True
        if fresh := progress.skipped - Counter(bookmark.skipped):
            self.tally.skipped.update(fresh)
            bookmark.skipped = dict(Counter(bookmark.skipped) + fresh)
            self.unsaved = True
        self.tally.learn(description["settings"], description["notes"], description["doubts"])
        self.tally.inputs = description["inputs"]

    def give_up_on(self, sequence: int) -> None:
        """Count the frames up to `sequence` that never came."""
        if sequence > self.bookmark.sequence:
            self.tally.skipped[LOST] += sequence - self.bookmark.sequence
            self.bookmark.sequence = sequence

    def save(self, report: bool) -> Result:
        result = self.folder.save(self.tally, self.bookmark, report)
        self.unsaved = False
        return result

    def reset(self) -> None:
        """Save this run, and count from nothing. Its files move aside when the next one first saves."""
        if self.has_data:
            self.save(report=True)
        self.folder.start_anew()
        self.tally = Tally(self.tally.settings, self.tally.inputs, partial=self.tally.partial)
        self.window = self._new_window()

    @property
    def has_data(self) -> bool:
        return bool(self.tally.counts["frames"] or +self.tally.skipped)

    def _require_same(self, settings: dict[str, Any]) -> None:
        if changed := differences(self.tally.settings, settings):
            raise IpdError(f"Cannot add to {self.folder.path} with other settings: {changed}.")

    def _follow(self, progress: Progress) -> None:
        """Turn to another run of the scorer."""
        if self._resuming:
            self._require_same(progress.description["settings"])
        elif differences(self.tally.settings, progress.description["settings"]):
            self.reset()
            self.tally.settings = {}
        self._left.add(self.bookmark.run_id)
        # A resumed replay starts again from its first frame, and each frame must count once.
        again = self._resuming and self._settings.sources and progress.description["inputs"] == self.tally.inputs
        self.bookmark = (
            self.bookmark.model_copy(update={"run_id": progress.run_id}) if again else Bookmark(run_id=progress.run_id)
        )
        self._resuming = False
