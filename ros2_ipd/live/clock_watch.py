"""Check the clocks of live topics, on the frames that have been scored."""

from collections import deque

import numpy as np

from ros2_ipd.arrays import Floats
from ros2_ipd.scoring.panel import FrameWithViews
from ros2_ipd.sources.clocks import CONSECUTIVE, ClockEvidence, clock_doubt, layout_of

SOON, SELDOM = 20, 200  # frames between checks: until there have been SELDOM frames, and after


class ClockWatch:
    """A long run makes many checks, so it takes two in a row to raise `doubt`. One that finds nothing lowers it."""

    def __init__(self) -> None:
        self.doubt = ""
        self._frames: deque[tuple[int, Floats, Floats]] = deque(maxlen=CONSECUTIVE)
        self._count, self._suspected = 0, False

    def add(self, scored: FrameWithViews, offset: int | None) -> None:
        """`offset` is the frame's real stamp minus its simulated one, or None where they are matched in order."""
        stamp = scored.frame.stamp
        if self._frames and stamp <= self._frames[-1][0]:
            self._frames.clear()
        real, sim = (layout_of(view.truth, view.size) for view in (scored.real, scored.sim))
        self._frames.append((stamp, real, sim))
        self._count += 1
        if self._count % (SOON if self._count < SELDOM or self._suspected else SELDOM) == 0:
            self._check(offset)

    def _check(self, offset: int | None) -> None:
        times, real, sim = zip(*self._frames, strict=True)
        stamps = np.array(times)
        evidence = ClockEvidence(stamps, real.__getitem__), ClockEvidence(stamps - (offset or 0), sim.__getitem__)
        found = clock_doubt(*evidence, stamps, offset)
        if not (found and self._suspected):
            self.doubt = ""
        elif not self.doubt:
            self.doubt = found
        self._suspected = bool(found)
