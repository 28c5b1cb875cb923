"""Captures to frame pairs: which real image goes with which simulated one, in recordings as on live topics."""

import math
from collections.abc import Mapping, Sequence
from itertools import product
from typing import Literal

from ros2_ipd.settings.scoring import SIDES, Part, Side, StreamSettings
from ros2_ipd.skips import Skip, SkippedFrame
from ros2_ipd.sources.capture import Capture, FramePair, LoneFrame
from ros2_ipd.sources.lost import LostFrame
from ros2_ipd.sources.matcher import StampMatcher
from ros2_ipd.stamps import SECOND, nanoseconds, stamp_name

Align = Literal["stamp", "first", "index", "name"]
MISSING: dict[tuple[Side, Part], Skip] = {
    ("real", "truth"): Skip.NO_REAL_LABELS,
    ("sim", "truth"): Skip.NO_SIM_LABELS,
    ("real", "detections"): Skip.NO_REAL_PREDICTIONS,
    ("sim", "detections"): Skip.NO_SIM_PREDICTIONS,
}


class Aligner:
    """Each real image comes out once, as a `FramePair` or a `SkippedFrame`, and so does each lone simulated one.

    `align` stands in for that of the settings. "name" is for folders whose files are not named by stamp, and
    `names` stand in for theirs.
    """

    def __init__(
        self, settings: StreamSettings, align: Align | None = None, names: Mapping[str, str] | None = None
    ) -> None:
        self._names = names or {}
        self._align, self._parts = align or settings.align, settings.box_parts
        by_clock = self._align in ("stamp", "first")
        self._matcher: StampMatcher[Capture, Capture] = StampMatcher(nanoseconds(settings.tolerance) if by_clock else 0)
        self._offsets = {"real": 0, "sim": nanoseconds(settings.time_offset)}
        self._counts = dict.fromkeys(SIDES, 0)
        self._numbers: dict[str, int] = {}
        self._awaiting_parts: list[tuple[Capture, Capture | None]] = []
        self.matched = 0
        """How many images have found their twin, whether or not they had their boxes."""

    def add(self, side: Side, capture: Capture) -> None:
        """Take an image. Its parts may be attached later."""
        if capture.image.has_no_twin:
            self._awaiting_parts.append((capture, None))
            return
        series = self._matcher.left if side == "real" else self._matcher.right
        series.add(self._key(side, capture), capture, capture.image.arrived)
        self._counts[side] += 1

    def take(self, now: float, deadline: float = -math.inf) -> list[FramePair | SkippedFrame]:
        """The frames that have become whole, or have turned out to lack a part."""
        twins = self._matcher.take(now, deadline)
        self.matched += len(twins)
        self._awaiting_parts += twins
        return self._decided()

    def expire(self, now: float, deadline: float = -math.inf) -> list[FramePair | SkippedFrame]:
        """As `take`, and the images whose twin will not come."""
        frames = self.take(now, deadline)
        lone_real, lone_sim = self._matcher.expire(now, deadline)
        self._awaiting_parts += [(real, None) for real in lone_real]
        return frames + self._decided() + [SkippedFrame(Skip.NO_REAL_FRAME)] * len(lone_sim)

    def finish(self) -> list[FramePair | SkippedFrame]:
        """No more images will come."""
        return self.expire(0.0, deadline=math.inf)

    def waiting(self) -> list[Capture]:
        twins = [capture for pair in self._awaiting_parts for capture in pair if capture]
        return twins + self._matcher.left.waiting() + self._matcher.right.waiting()

    def _key(self, side: Side, capture: Capture) -> int:
        """What twins have in common."""
        if self._align == "index":
            return self._counts[side]
        if self._align == "name":
            return self._numbers.setdefault(self._names.get(capture.name, capture.name), len(self._numbers))
        if self._align == "first" and not self._counts[side]:
            self._offsets[side] -= capture.stamp
        return capture.stamp + self._offsets[side]

    def _decided(self) -> list[FramePair | SkippedFrame]:
        outcomes = [(pair, frame_of(*pair, self._parts)) for pair in self._awaiting_parts]
        self._awaiting_parts = [pair for pair, outcome in outcomes if outcome is None]
        return [outcome for _, outcome in outcomes if outcome is not None]


def frame_of(real: Capture, sim: Capture | None, parts: Sequence[Part]) -> FramePair | SkippedFrame | None:
    """The pair, or the first thing that it lacks. None while that is not known yet."""
    stamp, name = _stamp_and_name(real)
    missing = Skip.NO_SIM_FRAME if sim is None else None
    for part, (side, capture) in product(parts, zip(SIDES, (real, sim), strict=True)):
        if missing or capture is None:
            break
        if part not in capture.parts:
            return None
        if capture.parts[part] is None:
            missing = MISSING[side, part]
    if sim and not missing:
        return FramePair(stamp, name, real, sim)
    assert missing
    if "truth" not in parts or None in real.parts.values():
        return SkippedFrame(missing)
    return LostFrame(missing, stamp=stamp, name=name, real=real) if real.has(parts) else None


class LoneFrames:
    """What takes the `Aligner`'s place for unpaired sets: each image is a frame, once its boxes have come."""

    def __init__(self, settings: StreamSettings) -> None:
        self._parts = settings.box_parts
        self._awaiting_parts: list[tuple[Side, Capture]] = []

    def add(self, side: Side, capture: Capture) -> None:
        self._awaiting_parts.append((side, capture))

    def take(self, now: float = 0.0, deadline: float = -math.inf) -> list[LoneFrame | SkippedFrame]:
        waiting, self._awaiting_parts = self._awaiting_parts, []
        outcomes: list[LoneFrame | SkippedFrame] = []
        for side, capture in waiting:
            if not capture.parts.keys() >= set(self._parts):
                self._awaiting_parts.append((side, capture))
            elif missing := [part for part in self._parts if capture.parts[part] is None]:
                outcomes.append(SkippedFrame(MISSING[side, missing[0]]))
            else:
                outcomes.append(LoneFrame(*_stamp_and_name(capture), side, capture))
        return outcomes

    expire = take

    def waiting(self) -> list[Capture]:
        return [capture for _, capture in self._awaiting_parts]


def _stamp_and_name(capture: Capture) -> tuple[int, str]:
    """Images with no stamps are set a nanosecond apart. As frames they count as one a second."""
    stamp = capture.stamp if capture.image.stamp else capture.stamp * SECOND
    return stamp, capture.image.name or stamp_name(stamp)
