"""The verdict on the latest frames, and an alarm on it."""

from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import replace
from enum import IntEnum

from ros2_ipd.settings.scoring import SIDES, Side
from ros2_ipd.stats.checks import Status
from ros2_ipd.stats.judgement import judge
from ros2_ipd.stats.tally import Tally
from ros2_ipd.stats.terms import Judgement, Terms
from ros2_ipd.stats.verdict import OF_THE_SCORES, Verdict
from ros2_ipd.table import ScoredFrame

RECOVERY = 0.7  # an alarm ends only below this share of its threshold
AGREEMENT_RECOVERY = 0.05  # or this far above it
OF_PARTS = ("classes", "stretches")


class Level(IntEnum):
    """As in diagnostic_msgs."""

    OK = 0
    WARN = 1
    ERROR = 2


class Window:
    """The latest frames, and an alarm whose level drops only after half a window that is well clear of it.

    With labels: WARN once a check fails or the IPD is above both `limit` and noise, and ERROR once its whole
    interval is above `limit`. Without: WARN below `least_agreement`, and ERROR below half of it.
    """

    def __init__(self, frames: int, limit: float, least_agreement: float = 0.5) -> None:
        self._length, self._limit, self._least_agreement = frames, limit, least_agreement
        self._frames: dict[Side, deque[ScoredFrame]] = {side: deque(maxlen=frames) for side in SIDES}
        """Each unpaired set has a window of its own. Twins are all under the real side."""
        self._count = self._breached_at = 0
        self._origin: int | None = None
        self.level, self.cause = Level.OK, ""
        """`cause` is the check that has raised the level, in a sentence."""
        self.update(Terms())

    def add(self, frame: ScoredFrame) -> None:
        if frame.rows or frame.detected or frame.is_lost:
            self._origin = frame.stamp if self._origin is None else self._origin
            self._frames[frame.side if frame.alone else "real"].append(frame)
            self._count += 1

    def update(self, terms: Terms) -> None:
        """Work out `judgement` and `agreement`, and move `level`."""
        tally, frames = Tally(), [frame for own in self._frames.values() for frame in own]
        for frame in frames:
            tally.add(frame, break_down=False)
        self.judgement: Judgement = judge(tally, frames, terms, origin=self._origin)
        self.agreement = tally.counts.agreement
        if min(len(self._frames[side]) for side in (SIDES if terms.unpaired else SIDES[:1])) < self._length // 2:
            return
        failure = self._failure()
        raised, held = (self._level(bool(failure), recovering) for recovering in (False, True))
        if held >= self.level:
            self.level, self._breached_at = max(self.level, raised), self._count
        elif self._count - self._breached_at >= self._length // 2:
            self.level, self._breached_at = held, self._count
        if failure or self.level is Level.OK:
            self.cause = failure

    def _failure(self) -> str:
        """The IPD has a limit of its own, which also serves the checks that measure one."""
        if self.judgement.verdict is Verdict.WITHHELD:
            return self.judgement.text
        for name, check in self.judgement.checks.items():
            is_tolerated = name in OF_THE_SCORES or (name in OF_PARTS and (check.figure or 0) <= self._limit)
            if check.status is Status.FAIL and not is_tolerated:
                return f"The latest frames fail {name}. {check.text}"
        return ""

    def _level(self, has_failed: bool, recovering: bool) -> Level:
        if self.agreement is not None:
            agreement = self.agreement - (AGREEMENT_RECOVERY if recovering else 0)
            if agreement >= self._least_agreement:
                return Level.OK
            return Level.ERROR if agreement < self._least_agreement / 2 else Level.WARN
        otherwise = Level.WARN if has_failed else Level.OK
        if self.judgement.gap is None:
            return otherwise
        estimate, share = self.judgement.gap.least, RECOVERY if recovering else 1
        noise = self.judgement.rough_noise if estimate.noise_floor is None else estimate.noise_floor
        if estimate.ipd <= share * max(self._limit, noise):
            return otherwise
        return Level.ERROR if estimate.ipd - (estimate.margin or noise) > share * self._limit else Level.WARN


class Windows:
    """One for each of a run's tasks. The alarm is the highest of theirs."""

    def __init__(self, make: Callable[[], Window]) -> None:
        self._make, self._each = make, [make()]
        self.first = self.worst = self._each[0]
        self.worst_task = ""
        """Its name, if it is not the first."""

    def add(self, frame: ScoredFrame) -> None:
        self._each += [self._make() for _ in range(len(self._each), 1 + len(frame.further))]
        for window, own in zip(self._each, (frame, *frame.further), strict=False):
            window.add(own)

    def update(self, terms: Terms, names: Sequence[str]) -> None:
        for window in self._each:
            window.update(replace(terms, gate_limit=None, cpd=None, confidence=None))
        self.worst, self.worst_task = max(
            zip(self._each, ["", *names[1:]], strict=False), key=lambda each: each[0].level
        )
