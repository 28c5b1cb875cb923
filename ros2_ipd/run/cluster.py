"""Score shards on Dask workers, with the code that scores them locally."""

import threading
import time
import uuid
from collections import deque
from collections.abc import Generator, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any

from ros2_ipd.errors import IpdError
from ros2_ipd.run.describe import describe_method
from ros2_ipd.run.run import Run
from ros2_ipd.run.shards import Shard, score_shard
from ros2_ipd.run.spec import Spec
from ros2_ipd.scoring.scorer import FrameScorer
from ros2_ipd.settings.scoring import OfflineSettings
from ros2_ipd.sources.opening import StreamFiles
from ros2_ipd.sources.plan import Plan, plan_streams
from ros2_ipd.tasks import Task

FEWEST_FRAMES, MOST_FRAMES = 25, 500  # in a shard
SHARDS_A_WORKER = 4  # under way at once
CONNECT_SECONDS = 10
STALLED_SECONDS = 20.0  # with no worker that can work; a killed one is back well within that
MEMORY_ADVICE = (
    "With --nthreads 1, Dask gives a worker only one core's share of the memory. Start it with --memory-limit 0."
)
_one_at_a_time = threading.Lock()  # a shard fills a worker's cores by itself


def score_on_cluster(
    address: str, shards: Sequence[Shard], settings: OfflineSettings, own_tasks: Mapping[str, Task]
) -> Generator[Run, None, None]:
    """Each shard's run comes in order and once, however often Dask had to make it."""
    try:
        from distributed import Client
    except ImportError:
        raise IpdError("--cluster needs Dask: pip install distributed.") from None
    client: Any
    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError):
        raise IpdError(f"No Dask scheduler answers at {address}.") from None
    paths = {name: value.absolute() for name, value in settings if isinstance(value, Path)}
    job = _Job(
        settings.model_copy(update=paths | {"model": [model.expanduser().absolute() for model in settings.model]}),
        own_tasks,
    )
    pending: deque[Any] = deque()
    with client:
        if not (workers := len(client.nthreads())):
            raise IpdError(f"The Dask scheduler at {address} has no workers.")
        for order, shard in enumerate(_cut(shards, workers)):
            pending.append(client.submit(_score, shard, job, pure=False, priority=-order))
            if len(pending) > SHARDS_A_WORKER * workers:
                yield _await(pending.popleft(), client)
        while pending:
            yield _await(pending.popleft(), client)


class _Job:
    """The settings, under a name of their own, so that a worker keeps nothing from one command to the next."""

    def __init__(self, settings: OfflineSettings, own_tasks: Mapping[str, Task]) -> None:
        self.settings, self.own_tasks, self._id = settings, own_tasks, uuid.uuid4()

    def __hash__(self) -> int:
        return hash(self._id)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Job) and other._id == self._id


def _cut(shards: Sequence[Shard], workers: int) -> Iterator[Shard]:
    frames = sum(shard.stop - shard.start for shard in shards)
    size = min(max(frames // (SHARDS_A_WORKER * workers), FEWEST_FRAMES), MOST_FRAMES)
    for shard in shards:
        for start in range(shard.start, shard.stop, size):
            yield replace(shard, files=shard.files.absolute(), start=start, stop=min(start + size, shard.stop))


def _await(future: Any, client: Any) -> Run:
    """Dask itself would wait for ever on workers that are paused at their memory limit, or gone."""
    from distributed import KilledWorker, TimeoutError

    last_working = time.monotonic()
    while True:
        try:
            run: Run = future.result(timeout=1)
            return run
        except KilledWorker as error:
            raise IpdError(
                f"A shard kept killing its workers, the last at {error.last_worker.address}. {MEMORY_ADVICE}"
            ) from None
        except TimeoutError:
            states = [worker["status"] for worker in client.sync(client.scheduler.identity)["workers"].values()]
        if "running" in states:
            last_working = time.monotonic()
        elif time.monotonic() - last_working > STALLED_SECONDS:
            if "paused" in states:
                raise IpdError(f"Every Dask worker is paused at its memory limit. {MEMORY_ADVICE}")
            raise IpdError("The Dask workers have gone, and none has come back.")


def _score(shard: Shard, job: _Job) -> Run:
    with _one_at_a_time:
        scorer, run = _scorer(job), Run(Spec(), keeps_rows=True)
        for frame in score_shard(shard, _plan(shard.files, job), scorer, job.settings.strict):
            run.add(frame)
        run.spec = Spec(method=describe_method(scorer, job.settings))  # merging refuses another back end or precision
        return run


@lru_cache(1)
def _scorer(job: _Job) -> FrameScorer:
    return FrameScorer(job.settings, job.own_tasks)


@lru_cache(2)
def _plan(files: StreamFiles, job: _Job) -> Plan:
    return plan_streams([files], job.settings)[0]
