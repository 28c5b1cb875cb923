"""Score recordings into a result, saving as it goes."""

import logging
import signal
import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from pathlib import Path

from tqdm import tqdm

from ros2_ipd.errors import IpdError
from ros2_ipd.run.folder import RunFolder
from ros2_ipd.run.pieces import Piece, pieces_of
from ros2_ipd.run.result import Result, make_result
from ros2_ipd.run.state import Bookmark
from ros2_ipd.scoring.campaign import Shard, open_stream, split_sources
from ros2_ipd.scoring.offline import clock_settings, describe_inputs
from ros2_ipd.scoring.scorer import FrameScorer
from ros2_ipd.settings.scoring import RecordingSettings
from ros2_ipd.sources.plan import Plan
from ros2_ipd.stats.tally import Tally, differences

logger = logging.getLogger(__name__)


def score_sources(
    sources: Sequence[Path],
    settings: RecordingSettings,
    out: Path | None = None,
    resume: bool = False,
    strict: bool = True,
    cluster: str | None = None,
) -> Result:
    """What `ipd score` does. If `strict`, a damaged file raises; a bag's damaged messages are always counted."""
    if resume and not out:
        raise IpdError("--resume needs the --out of the run to carry on.")
    streams = [open_stream(number, paths, settings, strict) for number, paths in enumerate(split_sources(sources))]
    with ExitStack() as stack:
        scorer = stack.enter_context(closing(FrameScorer(settings)))
        folder = stack.enter_context(closing(RunFolder(out))) if out else None
        fresh = _before_scoring(streams, scorer, settings)
        total = sum(len(plan) for plan, _ in streams)
        tally, bookmark = (folder and resume and folder.resume()) or (fresh, Bookmark())
        if changed := differences({**tally.settings, **tally.inputs}, {**fresh.settings, **fresh.inputs}):
            raise IpdError(f"Cannot resume {out} with other settings or inputs: {changed}.")
        if bookmark.run_id not in ("", f"{total} frames"):
            raise IpdError(f"Cannot resume {out}: it was not started by `ipd score` on these {total} frames.")
        bookmark.run_id = f"{total} frames"
        remaining = list(_remaining(streams, bookmark.sequence))
        if cluster:
            from ros2_ipd.run.cluster import pieces_from_cluster

            pieces = pieces_from_cluster(cluster, [shard for _, shard in remaining], settings, strict)
        else:
            pieces = (piece for plan, shard in remaining for piece in pieces_of(shard, plan, scorer, strict))
        progress = stack.enter_context(
            tqdm(total=total, initial=bookmark.sequence, unit="frame", disable=None, leave=False)
        )
        stack.enter_context(closing(pieces))
        try:
            for piece in pieces:
                with _uninterrupted():
                    _take(piece, tally, bookmark, folder)
                progress.update(piece.frames)
        except (KeyboardInterrupt, IpdError):
            if folder and bookmark.sequence:
                folder.save(tally, bookmark, report=False)
                logger.warning(
                    "%d of %d frames are saved in %s. Add --resume to carry on.", bookmark.sequence, total, out
                )
            raise
        tally.partial = False
        return folder.save(tally, bookmark, report=True) if folder else make_result(tally)


def _before_scoring(streams: Sequence[tuple[Plan, Shard]], scorer: FrameScorer, settings: RecordingSettings) -> Tally:
    """The settings, and what planning has counted."""
    tally = Tally(inputs=describe_inputs(plan for plan, _ in streams), partial=True)
    for plan, shard in streams:
        scorer.begin(shard.survey)
        own = Tally({**scorer.describe(), **clock_settings(settings)}, skipped=plan.skipped, notes=plan.notes)
        tally.merge(replace(own, doubts=shard.survey.doubts))
    return tally


def _remaining(streams: Sequence[tuple[Plan, Shard]], done: int) -> Iterator[tuple[Plan, Shard]]:
    for plan, shard in streams:
        if done < len(plan):
            yield plan, replace(shard, start=done)
        done = max(0, done - len(plan))


def _take(piece: Piece, tally: Tally, bookmark: Bookmark, folder: RunFolder | None) -> None:
    piece.count_into(tally)
    bookmark.sequence += piece.frames
    if folder:
        folder.append(piece.rows())
        if folder.due:
            folder.save(tally, bookmark, report=False)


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
