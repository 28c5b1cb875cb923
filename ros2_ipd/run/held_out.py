"""The frames of a run that its twin was not fitted to. A twin flatters itself on the others."""

from collections.abc import Iterable, Sequence

from ros2_ipd.stats.tally import Tally
from ros2_ipd.stats.views import KnownViews
from ros2_ipd.table import ScoredFrame


class HeldOut:
    """A frame counts as fitted if it shows one of those views, whatever its name."""

    def __init__(self, fitted_to: Sequence[tuple[str, str]], frames: Iterable[ScoredFrame] = ()) -> None:
        self.fitted_to, self._views = fitted_to, KnownViews(fitted_to)
        self.fitted_frames = 0
        self._tally = Tally()
        for frame in frames:
            self.add(frame)

    def add(self, frame: ScoredFrame) -> None:
        if frame not in self._views:
            self._tally.add(frame, break_down=False)
        elif not frame.is_lost:
            self.fitted_frames += 1

    def among(self, frames: Iterable[ScoredFrame]) -> list[ScoredFrame]:
        return [frame for frame in frames if frame not in self._views]

    def tally(self, whole: Tally) -> Tally:
        return self._tally.beside(whole)
