"""Rank the runs of several simulators against the same real data."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ros2_ipd.errors import IpdError
from ros2_ipd.run.result import FORMAT, Result
from ros2_ipd.run.run import Run
from ros2_ipd.run.spec import Record, Scope, in_words
from ros2_ipd.stats.accumulator import Interval
from ros2_ipd.stats.compare import ipd_difference, shared_share
from ros2_ipd.stats.verdict import Verdict
from ros2_ipd.table import Rocks
from ros2_ipd.text import printable

LEAST_SHARED = 0.5  # of the shorter run's blocks
SAME_BOX = 0.011  # pixels: the rounding of rocks.csv


class RankedRun(Record):
    run: str
    date: str | None
    tag: str | None
    ipd: float
    ipd_interval: Interval | None
    paired_ipd: float
    bias: float
    pairs: int
    verdict: Verdict
    verdict_text: str
    inputs: dict[str, str]
    over_best: float | None = None
    over_best_interval: Interval | None = None
    over_previous: float | None = None
    over_previous_interval: Interval | None = None


class Ranking(Record):
    format: int = FORMAT
    detector: str
    runs: list[RankedRun]
    notes: list[str]


class _Entry(NamedTuple):
    name: str
    run: Run
    result: Result


def rank_runs(folders: Sequence[Path]) -> Ranking:
    """The nearest to reality first, each with its difference from the best and from the one before."""
    if len(folders) < 2:
        raise IpdError("Give at least two runs to compare.")
    runs = [Run.open(folder) for folder in folders]
    entries = [_Entry(printable(folder), run, run.result()) for folder, run in zip(folders, runs, strict=True)]
    for place, entry in enumerate(entries):
        if not entry.result.pairs:
            raise IpdError(f"{entry.name} paired no rocks, so it has no IPD to compare.")
        for earlier in entries[:place]:
            _require_comparable(earlier, entry)
    # An IPD whose verdict is withheld may be low for the wrong reason, so it never wins.
    entries.sort(key=lambda entry: (entry.result.verdict is Verdict.WITHHELD, entry.result.ipd))
    notes = []
    if len({entry.result.inputs.get("real") for entry in entries}) > 1:
        notes.append("The runs name different real sources. The ranking holds only if those are the same frames.")
    ranked = [_ranked(entries, place) for place in range(len(entries))]
    return Ranking(detector=runs[0].spec.detector_name, runs=ranked, notes=notes)


def _require_comparable(first: _Entry, second: _Entry) -> None:
    both, ours, theirs = f"{first.name} and {second.name}", first.run, second.run
    if differences := ours.spec.differences(theirs.spec, [Scope.METHOD]):
        raise IpdError(f"{both} were scored differently: {in_words(differences)}. Score both with the same settings.")
    if shared_share(ours.tally.accumulator, theirs.tally.accumulator) < LEAST_SHARED:
        raise IpdError(f"{both} have few stamps in common. Score both against the same real frames.")
    # A copy, or a recording with more frames labelled, differs in its spec and not in the frames that both have.
    if (differences := ours.spec.differences(theirs.spec, [Scope.REAL])) and not _same_real_rocks(ours, theirs):
        raise IpdError(f"{both} have different real rocks: {in_words(differences)}. Score both against the same ones.")


def _same_real_rocks(ours: Run, theirs: Run) -> bool:
    known = {(frame.stream, frame.stamp): frame.real for frame in reversed(ours.table())}
    for frame in theirs.table():
        if (rocks := known.pop((frame.stream, frame.stamp), None)) is not None and not _same_rocks(rocks, frame.real):
            return False
    return True


def _same_rocks(ours: Rocks, theirs: Rocks) -> bool:
    a, b = (np.column_stack([rocks.xyxy, rocks.score])[rocks.labelled] for rocks in (ours, theirs))
    return a.shape == b.shape and np.allclose(np.sort(a, axis=0), np.sort(b, axis=0), rtol=0, atol=SAME_BOX)


def _ranked(entries: Sequence[_Entry], place: int) -> RankedRun:
    name, run, result = entries[place]
    fields = result.model_dump(include=set(RankedRun.model_fields))
    if place and result.verdict is not Verdict.WITHHELD:
        for label, other in (("over_best", entries[0]), ("over_previous", entries[place - 1])):
            fields[label], fields[f"{label}_interval"] = ipd_difference(
                other.run.tally.accumulator, run.tally.accumulator
            )
    return RankedRun(run=name, **fields)
