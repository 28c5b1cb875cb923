"""Score a recording's frames on this machine."""

from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future
from typing import Any

from ros2_ipd.cores import WORKERS
from ros2_ipd.errors import FrameError
from ros2_ipd.scoring.scorer import FrameScorer, Scored
from ros2_ipd.settings.scoring import StreamSettings
from ros2_ipd.sources.plan import Plan
from ros2_ipd.sources.recording import FramePair
from ros2_ipd.table import FrameScore


def score_frames(frames: Iterable[FramePair], scorer: FrameScorer) -> Iterator[FrameScore | FrameError]:
    """Each frame's score or fault, in order, with a few frames in memory at a time."""
    pending: deque[Future[Scored]] = deque()

    def oldest() -> FrameScore | FrameError:
        try:
            return pending.popleft().result().score
        except FrameError as error:
            return error

    for frame in frames:
        pending.append(scorer.submit(frame))
        if len(pending) > WORKERS:
            yield oldest()
    while pending:
        yield oldest()


def clock_settings(settings: StreamSettings) -> dict[str, Any]:
    """How frames were matched, for the result."""
    return settings.model_dump(include={"tolerance", "time_offset", "align"})


def describe_inputs(plans: Iterable[Plan]) -> dict[str, str]:
    """Where each stream's frames came from, for the result."""
    inputs = {}
    for stream, plan in enumerate(plans):
        suffix = f" {stream}" if stream else ""
        inputs[f"real{suffix}"] = plan.real.source
        inputs[f"sim{suffix}"] = "a simulator in lock step" if plan.sim is plan.real else plan.sim.source
    return inputs
