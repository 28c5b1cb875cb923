"""Stretches of a recording that score alike wherever, and in whatever order, they run."""

from collections.abc import Iterator
from dataclasses import dataclass

from ros2_ipd.errors import FrameError, IpdError
from ros2_ipd.pairing.stream import HISTORY_FRAMES
from ros2_ipd.scoring.scorer import FrameScorer
from ros2_ipd.scoring.survey import Survey
from ros2_ipd.skips import SkippedFrame
from ros2_ipd.sources.capture import FramePair
from ros2_ipd.sources.opening import StreamFiles
from ros2_ipd.sources.plan import Plan
from ros2_ipd.table import ScoredFrame


class DamagedFileError(IpdError):
    """Stops a strict run, since the user can mend the file and carry on."""


@dataclass(frozen=True)
class Shard:
    """Steps `start` to `stop` of one stream's plan. It names its files, and so can be sent to a worker."""

    files: StreamFiles
    survey: Survey
    start: int
    stop: int


def score_shard(
    shard: Shard, plan: Plan, scorer: FrameScorer, strict: bool, detect: bool = True
) -> Iterator[ScoredFrame | SkippedFrame]:
    """The frames before the shard are paired too, so that its first ones have their history."""
    scorer.begin(shard.survey)
    scorer.prime([step for step in plan.steps[: shard.start] if isinstance(step, FramePair)][-HISTORY_FRAMES:])
    for outcome in scorer.score_all(plan.steps[shard.start : shard.stop], detect):
        if not isinstance(outcome, FrameError):
            yield outcome.frame
        elif strict and outcome.mendable:
            raise DamagedFileError(f"{outcome} Mend it, or pass --skip-bad.")
        else:
            yield SkippedFrame(outcome.reason, str(outcome))
