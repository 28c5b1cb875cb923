"""Cut recordings into shards that score alike wherever and in whatever order they run."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from ros2_ipd.errors import FrameError, IpdError
from ros2_ipd.pairing.stream import HISTORY_FRAMES
from ros2_ipd.scoring.offline import score_frames
from ros2_ipd.scoring.scorer import FrameScorer
from ros2_ipd.scoring.survey import Survey, survey_plan
from ros2_ipd.settings.scoring import RecordingSettings
from ros2_ipd.sources.plan import Plan, plan_frames
from ros2_ipd.table import FrameScore


@dataclass(frozen=True)
class Shard:
    """Frames `start` to `stop` of one stream's plan. It names its files, and so can be sent to a worker."""

    stream: int
    sources: tuple[Path, ...]
    survey: Survey
    start: int
    stop: int


def split_sources(sources: Sequence[Path]) -> list[tuple[Path, ...]]:
    """One bag, or REAL SIM pairs."""
    if len(sources) == 1:
        return [tuple(sources)]
    if not sources or len(sources) % 2:
        raise IpdError("Give one bag that holds both sides, or a real and a simulated source for each stream.")
    streams: list[tuple[Path, ...]] = list(zip(sources[::2], sources[1::2], strict=True))
    if len({tuple(path.resolve() for path in stream) for stream in streams}) < len(streams):
        raise IpdError("The same pair of sources is given twice, and would count twice.")
    return streams


def open_stream(
    stream: int, sources: tuple[Path, ...], settings: RecordingSettings, strict: bool
) -> tuple[Plan, Shard]:
    """A stream's plan, and the shard that is all of it."""
    plan = plan_frames(sources, settings)
    return plan, Shard(stream, sources, survey_plan(plan, settings, strict), 0, len(plan))


def score_shard(shard: Shard, plan: Plan, scorer: FrameScorer) -> Iterator[FrameScore | FrameError]:
    """The frames before the shard are paired too, so that its first ones have their history."""
    scorer.begin(shard.survey)
    scorer.recall(plan.frames(max(0, shard.start - HISTORY_FRAMES), shard.start))
    yield from score_frames(plan.frames(shard.start, shard.stop), scorer)
