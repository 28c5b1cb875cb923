"""Scored frames on their way into a run's tally: one at a time locally, a shard at a time from a cluster."""

from collections.abc import Generator
from dataclasses import dataclass
from typing import Protocol

from ros2_ipd.errors import FrameError, IpdError
from ros2_ipd.run.pairs_csv import format_pairs
from ros2_ipd.scoring.campaign import Shard, score_shard
from ros2_ipd.scoring.scorer import FrameScorer
from ros2_ipd.sources.plan import Plan
from ros2_ipd.stats.tally import Tally
from ros2_ipd.table import FrameScore


class Piece(Protocol):
    @property
    def frames(self) -> int: ...

    def count_into(self, tally: Tally) -> None: ...

    def rows(self) -> str:
        """For pairs.csv."""
        ...


@dataclass(frozen=True)
class OneFrame:
    stream: int
    outcome: FrameScore | FrameError
    frames: int = 1

    def count_into(self, tally: Tally) -> None:
        if isinstance(self.outcome, FrameScore):
            tally.add(self.outcome, self.stream)
            return
        tally.skipped[self.outcome.reason] += 1
        tally.learn({}, [str(self.outcome)], [])

    def rows(self) -> str:
        return format_pairs(self.outcome, self.stream) if isinstance(self.outcome, FrameScore) else ""


def pieces_of(shard: Shard, plan: Plan, scorer: FrameScorer, strict: bool) -> Generator[Piece, None, None]:
    """If `strict`, a fault in a file stops the run, since the user can mend it."""
    for outcome in score_shard(shard, plan, scorer):
        if strict and isinstance(outcome, FrameError) and outcome.mendable:
            raise IpdError(f"{outcome} Mend it, or pass --skip-bad.")
        yield OneFrame(shard.stream, outcome)
