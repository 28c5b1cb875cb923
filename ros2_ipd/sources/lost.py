"""Labelled real frames that the simulator did not answer. Where they lie, and how hard they are, is evidence."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import groupby

from ros2_ipd.skips import Skip, SkippedFrame
from ros2_ipd.sources.capture import Capture, FramePair

MEASURED = 64  # lost frames of a recording that are detected on; or for a long one:
PAIRS_A_MEASURED = 5
_MARK = "\x1f"  # no frame's name has a control code


@dataclass(frozen=True, kw_only=True)
class LostFrame(SkippedFrame):
    stamp: int
    name: str
    real: Capture | None
    """None if it is not to be measured."""
    stands_for: int = 1
    """Itself, and the lost frames next to it."""

    @property
    def marked_name(self) -> str:
        """What a replay puts in the image's frame_id, so that the scorer waits for no twin."""
        return _MARK.join([self.name, self.reason, str(self.stands_for), "measured" if self.real else ""])


def read_marked_name(name: str, stamp: int) -> tuple[LostFrame, bool] | None:
    """The reverse of `marked_name`, and whether the frame is to be measured."""
    if _MARK not in name:
        return None
    name, reason, stands_for, measured = name.split(_MARK)
    return LostFrame(Skip(reason), stamp=stamp, name=name, real=None, stands_for=int(stands_for)), bool(measured)


def gather_lost(frames: Sequence[FramePair | LostFrame], pieces: int) -> list[FramePair | LostFrame]:
    """Let a run of lost frames be one, or as many as cuts them all into about so many `pieces`."""
    longest = max(1, sum(isinstance(frame, LostFrame) for frame in frames) // pieces)
    gathered: list[FramePair | LostFrame] = []
    for is_lost, group in groupby(frames, lambda frame: isinstance(frame, LostFrame)):
        run = list(group)
        if not is_lost:
            gathered += run
            continue
        for start in range(0, len(run), longest):
            piece = run[start : start + longest]
            # A run's last piece goes by its last frame, so that the run's ends can be named.
            frame = piece[-1 if start and start + longest >= len(run) else 0]
            assert isinstance(frame, LostFrame)
            gathered.append(replace(frame, stands_for=len(piece)))
    return gathered


def sample_lost(frames: Sequence[FramePair | LostFrame]) -> list[FramePair | LostFrame]:
    """A recording's frames with the lost ones gathered, and with only a sample of those to be measured."""
    pairs = sum(isinstance(frame, FramePair) for frame in frames)
    gathered = gather_lost(frames, max(MEASURED, pairs))
    lost = [place for place, frame in enumerate(gathered) if isinstance(frame, LostFrame)]
    stride = max(1, round(len(lost) / max(MEASURED, pairs // PAIRS_A_MEASURED)))
    unmeasured = set(lost) - set(lost[::stride])
    return [
        replace(frame, real=None) if isinstance(frame, LostFrame) and place in unmeasured else frame
        for place, frame in enumerate(gathered)
    ]
