"""What `ipd score` does: plan the frames, score them, and save as it goes."""

import logging
import signal
import threading
from collections.abc import Generator, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from tqdm import tqdm

from ros2_ipd.errors import IpdError
from ros2_ipd.run.describe import describe_method, describe_stream
from ros2_ipd.run.preparation import prepare
from ros2_ipd.run.run import Run
from ros2_ipd.run.second_labels import SecondLabels
from ros2_ipd.run.shards import DamagedFileError, Shard, score_shard
from ros2_ipd.run.spec import SimulatorSpec, Spec
from ros2_ipd.scoring.scorer import FrameScorer
from ros2_ipd.scoring.survey import Survey
from ros2_ipd.settings.scoring import OfflineSettings
from ros2_ipd.skips import SkippedFrame
from ros2_ipd.sources.plan import Plan
from ros2_ipd.table import ScoredFrame
from ros2_ipd.tasks import Task

logger = logging.getLogger(__name__)
Scored = Generator[ScoredFrame | SkippedFrame | Run, None, None]
"""Frames one at a time from this machine, or a shard at a time from a cluster."""


def score_sources(
    sources: Sequence[Path],
    settings: OfflineSettings,
    gate_limit: float | None = None,
    own_tasks: Mapping[str, Task] | None = None,
) -> Run:
    """The finished run, not yet saved for the last time. Close it to free its folder."""
    with ExitStack() as stack:
        plans, surveys, simulator = prepare(sources, settings, stack)
        second_labels = SecondLabels(settings.second_labels) if settings.second_labels else None
        if second_labels:
            second_labels.require_some_of([frame.name for plan in plans for frame in plan.captures("real")])
        scorer = stack.enter_context(closing(FrameScorer(settings, own_tasks)))
        run = _begin(plans, surveys, simulator, scorer, settings)
        shards = _remaining(plans, surveys, done=run.checkpoint.frames)
        try:
            run.judge_by(settings, gate_limit, second_labels)
            _count(_scored(shards, plans, scorer, settings), run, total=sum(len(plan.steps) for plan in plans))
        except BaseException:
            run.close()
            raise
    run.partial = False
    return run


def _scored(shards: Sequence[Shard], plans: Sequence[Plan], scorer: FrameScorer, settings: OfflineSettings) -> Scored:
    if settings.cluster:
        from ros2_ipd.run.cluster import score_on_cluster

        yield from score_on_cluster(settings.cluster, shards, settings, scorer.panel.own_tasks)
    else:
        for shard in shards:
            yield from score_shard(shard, plans[shard.survey.stream], scorer, settings.strict)


def _begin(
    plans: Sequence[Plan],
    surveys: Sequence[Survey],
    simulator: SimulatorSpec,
    scorer: FrameScorer,
    settings: OfflineSettings,
) -> Run:
    for survey in surveys:
        scorer.begin(survey)  # raises now if a stream's classes cannot be read
    spec = Spec(
        method=describe_method(scorer, settings),
        streams=[describe_stream(plan) for plan in plans],
        simulator=simulator,
        tag=settings.tag,
    )
    if settings.resume and not settings.out:
        raise IpdError("--resume needs the --out of the run to carry on.")
    run = Run.resume(spec, settings.out) if settings.resume and settings.out else Run.start(spec, settings.out)
    if run.pairs_only:
        logger.warning("%s is from release 0.1.0, which did not record its labels. Scoring again.", settings.out)
        run.restart(spec)
    if run.checkpoint.scorer_id:
        run.close()
        raise IpdError(f"Cannot resume {settings.out}: it was started by the monitor, and not by `ipd score`.")
    if not run.checkpoint.frames:
        for plan, survey in zip(plans, surveys, strict=True):
            run.tally.skipped.update(plan.skipped)
            run.tally.note(plan.notes + survey.notes + scorer.panel.notes, survey.doubts + scorer.doubts)
    run.partial = True
    return run


def _remaining(plans: Sequence[Plan], surveys: Sequence[Survey], done: int) -> list[Shard]:
    shards = []
    for plan, survey in zip(plans, surveys, strict=True):
        if done < len(plan.steps):
            shards.append(Shard(plan.files, survey, done, len(plan.steps)))
        done = max(0, done - len(plan.steps))
    return shards


def _count(scored: Scored, run: Run, total: int) -> None:
    """Whatever stops it, the frames so far are saved."""
    with (
        closing(scored),
        tqdm(total=total, initial=run.checkpoint.frames, unit="frame", disable=None, leave=False) as bar,
    ):
        try:
            for item in scored:
                with _uninterrupted():
                    if isinstance(item, Run):
                        run.merge(item)
                    else:
                        run.add(item)
                    if run.save_is_due:
                        run.save()
                bar.update(run.checkpoint.frames - bar.n)
        except (KeyboardInterrupt, IpdError, MemoryError) as error:
            if isinstance(error, DamagedFileError):
                run.spec = run.spec.without_images()
            if run.folder and run.checkpoint.frames:
                run.save()
                saved = run.checkpoint.frames, total, run.folder.path
                logger.warning("%d of %d frames are saved in %s. Add --resume to carry on.", *saved)
            raise


@contextmanager
def _uninterrupted() -> Iterator[None]:
    """Hold Ctrl-C back, so that a frame is never half counted."""
    came: list[int] = []
    numbers = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
    handlers = {number: signal.signal(number, lambda number, _: came.append(number)) for number in numbers}
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
    if came:
        signal.raise_signal(came[0])
