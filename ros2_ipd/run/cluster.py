"""Score shards on Dask workers, with the code that scores them locally."""

import os
import threading
import uuid
from collections import deque
from collections.abc import Generator, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

from ros2_ipd.errors import IpdError
from ros2_ipd.run.pieces import Piece, pieces_of
from ros2_ipd.scoring.campaign import Shard
from ros2_ipd.scoring.scorer import FrameScorer
from ros2_ipd.settings.scoring import RecordingSettings
from ros2_ipd.sources.plan import Plan, plan_frames
from ros2_ipd.stats.tally import Tally

SHARD_FRAMES = (25, 500)  # the least and the most
_one_at_a_time = threading.Lock()  # a shard fills a worker's cores by itself


@dataclass(frozen=True)
class ScoredShard:
    tally: Tally
    csv: str
    frames: int

    def count_into(self, tally: Tally) -> None:
        tally.merge(self.tally)

    def rows(self) -> str:
        return self.csv


def pieces_from_cluster(
    address: str, shards: Sequence[Shard], settings: RecordingSettings, strict: bool
) -> Generator[Piece, None, None]:
    """Results come in order and once each, however often Dask had to run them."""
    try:
        from distributed import Client, KilledWorker
    except ImportError:
        raise IpdError("--cluster needs Dask: pip install distributed.") from None
    client: Any
    try:
        client = Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError):
        raise IpdError(f"No Dask scheduler answers at {address}.") from None
    paths = {name: value.absolute() for name, value in settings if isinstance(value, Path)}
    settings, run = settings.model_copy(update=paths), uuid.uuid4().hex
    pending: deque[Any] = deque()
    with client:
        if not (workers := len(client.nthreads())):
            raise IpdError(f"The Dask scheduler at {address} has no workers.")
        try:
            for order, part in enumerate(_parts(shards, workers)):
                pending.append(client.submit(_score_part, part, settings, strict, run, pure=False, priority=-order))
                if len(pending) > 4 * workers:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
        except KilledWorker as error:
            raise IpdError(f"A shard kept killing its workers: {error}") from None


def _parts(shards: Sequence[Shard], workers: int) -> Iterator[Shard]:
    frames = sum(shard.stop - shard.start for shard in shards)
    size = min(max(frames // (4 * workers), SHARD_FRAMES[0]), SHARD_FRAMES[1])
    for shard in shards:
        sources = tuple(Path(os.path.abspath(source)) for source in shard.sources)
        for start in range(shard.start, shard.stop, size):
            yield replace(shard, sources=sources, start=start, stop=min(start + size, shard.stop))


def _score_part(shard: Shard, settings: RecordingSettings, strict: bool, run: str) -> ScoredShard:
    with _one_at_a_time:
        scorer, tally, rows = _scorer(settings, run), Tally(), []
        for piece in pieces_of(shard, _plan(shard.sources, settings, run), scorer, strict):
            piece.count_into(tally)
            rows.append(piece.rows())
        tally.settings = scorer.describe()  # merging refuses a worker with another back end or precision
        return ScoredShard(tally, "".join(rows), shard.stop - shard.start)


@lru_cache(1)
def _scorer(settings: RecordingSettings, _run: str) -> FrameScorer:
    return FrameScorer(settings)


@lru_cache(2)
def _plan(sources: tuple[Path, ...], settings: RecordingSettings, _run: str) -> Plan:
    return plan_frames(sources, settings)
