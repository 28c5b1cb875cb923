"""What `ipd check` does with recordings: all that `ipd score` does, but for detecting."""

from collections.abc import Sequence
from contextlib import ExitStack, closing, suppress
from dataclasses import replace
from pathlib import Path

from tqdm import tqdm

from ros2_ipd.errors import IpdError, describe_error
from ros2_ipd.files import write_whole
from ros2_ipd.run.preparation import prepare
from ros2_ipd.run.run import Run
from ros2_ipd.run.shards import Shard, score_shard
from ros2_ipd.run.spec import Spec
from ros2_ipd.scoring.checkup import Checkup, list_topics
from ros2_ipd.scoring.contact_sheet import contact_sheet
from ros2_ipd.scoring.scorer import FrameScorer
from ros2_ipd.scoring.survey import Survey
from ros2_ipd.settings.scoring import SIDES, OfflineSettings, RecordingSettings, Side
from ros2_ipd.skips import describe_skips
from ros2_ipd.sources.capture import Capture
from ros2_ipd.sources.images import encode_image
from ros2_ipd.sources.opening import open_streams, split_streams
from ros2_ipd.sources.plan import Plan
from ros2_ipd.stats.verdict import why_withheld
from ros2_ipd.text import printable

MOST_ROWS = 12  # of a contact sheet


def check_recordings(sources: Sequence[Path], settings: OfflineSettings, sheet: Path) -> Checkup:
    checkup, plans = list_topics(sources), list[Plan]()
    with ExitStack() as stack:
        try:
            plans, surveys, _ = prepare(sources, settings, stack)
            _rehearse(plans, surveys, settings, checkup)
        except IpdError as error:
            checkup.problems.append(str(error))
        rows = {
            f"{side} {number}" if number else side: list(plan.captures(side).values())
            for number, plan in enumerate(plans)
            for side in SIDES
        }
        if rows := rows or _each_side_alone(sources, settings):
            _write_sheet(dict(list(rows.items())[:MOST_ROWS]), sheet, checkup)
    checkup.advice = list(dict.fromkeys(checkup.advice))
    return checkup


def _write_sheet(rows: dict[str, list[Capture]], sheet: Path, checkup: Checkup) -> None:
    try:
        write_whole(sheet, encode_image(contact_sheet(rows), sheet.suffix))
        checkup.contact_sheet = printable(sheet)
    except OSError as error:
        checkup.advice.append(f"The contact sheet cannot be written. {describe_error(error)} Choose another --out.")
    except IpdError as error:  # from a simulator
        checkup.problems += [] if checkup.problems else [str(error)]


def _rehearse(plans: Sequence[Plan], surveys: Sequence[Survey], settings: RecordingSettings, checkup: Checkup) -> None:
    run = Run(Spec())
    with (
        closing(FrameScorer(settings)) as scorer,
        tqdm(total=sum(len(plan.steps) for plan in plans), unit="frame", disable=None, leave=False) as bar,
    ):
        for plan, survey in zip(plans, surveys, strict=True):
            for frame in score_shard(Shard(plan.files, survey, 0, len(plan.steps)), plan, scorer, True, detect=False):
                run.add(frame)
                bar.update()
            run.tally.skipped.update(plan.skipped)
            run.tally.note(plan.notes + survey.notes + scorer.panel.notes, survey.doubts + scorer.doubts)
    tally, counts = run.tally, run.tally.counts
    checkup.advice += tally.notes
    checkup.outlook = f"{counts.frames} frames can be scored. Skipped: {describe_skips(tally.skipped)}."
    rocks = min(counts.unpaired_real, counts.unpaired_sim) if settings.unpaired else tally.accumulator.pairs
    if not counts.frames:
        checkup.problems.append(" ".join(["No frame can be scored.", why_withheld(tally), *tally.notes[-1:]]))
    elif not (rocks or settings.labels == "none"):
        checkup.problems.append("No rocks can be compared. Are both sides labelled?")
    elif settings.unpaired or settings.labels == "none":
        checkup.problems += tally.doubts
    else:  # with no detector run, every rock is missed
        known = tally if settings.predictions else replace(tally, counts=replace(counts, missed_on_both=0))
        checkup.problems += filter(None, tally.doubts or [why_withheld(known)])


def _each_side_alone(sources: Sequence[Path], settings: OfflineSettings) -> dict[str, list[Capture]]:
    """Of sources that cannot be matched. Labelled frames are the ones to look at."""
    rows: dict[str, list[Capture]] = {}
    sides: Sequence[Side] = SIDES[:1] if len(sources) == 1 or settings.scene else SIDES
    for side in sides:
        with suppress(IpdError):
            ((recording,),) = open_streams(split_streams(sources, settings)[:1], [side], settings, settings.box_parts)
            rows[side] = [capture for capture in recording.captures if capture.has(["truth"])] or recording.captures
    return rows
