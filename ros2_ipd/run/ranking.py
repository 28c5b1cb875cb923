"""Rank the runs of several simulators against the same real data."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ros2_ipd.errors import IpdError
from ros2_ipd.run.contest import Contest, PairedContest, Standing
from ros2_ipd.run.entry import Entry, require_comparable
from ros2_ipd.run.gates import MUST_BE_DECIDED
from ros2_ipd.run.result import FORMAT, Check
from ros2_ipd.run.spec import Record
from ros2_ipd.run.steadiness import Steadiness, steadiness
from ros2_ipd.settings.judging import CheckName
from ros2_ipd.stats.accumulator import Interval
from ros2_ipd.stats.checks import Status
from ros2_ipd.stats.compare import interval_of_difference
from ros2_ipd.stats.verdict import Verdict
from ros2_ipd.table import CONFIDENCES

MOST_ROCKS = 0.9  # of the run that has most; with fewer shared, a note says so


class RankedRun(Record):
    """The figures are of the rocks that all runs share. The verdict and the checks are of the whole run."""

    run: str
    date: str | None
    tag: str | None
    ipd: float | None
    ipd_interval: Interval | None
    net_ipd: float | None = None
    paired_ipd: float | None
    bias: float | None
    pairs: int
    """Without twins, this and `own_pairs` count the real rocks that are covered."""
    own_ipd: float | None
    own_pairs: int
    verdict: Verdict
    verdict_text: str
    checks: dict[CheckName, Check]
    inputs: dict[str, str]
    over_best: float | None = None
    over_best_interval: Interval | None = None
    over_previous: float | None = None
    over_previous_interval: Interval | None = None

    @property
    def is_ranked(self) -> bool:
        """An IPD that is withheld, or of a wrong picture or a part of the rocks, may be low for the wrong reason."""
        return self.verdict is not Verdict.WITHHELD and not self.disqualified_by

    @property
    def disqualified_by(self) -> list[CheckName]:
        return [name for name in MUST_BE_DECIDED if self.checks[name].status is Status.FAIL]


class TaskRanking(Record):
    runs: list[RankedRun]
    by_confidence: dict[float, dict[str, float]]
    """At each threshold, the IPD that each run is ranked by, the best first."""


class Ranking(Steadiness):
    format: int = FORMAT
    detector: str
    runs: list[RankedRun]
    notes: list[str]
    tasks: dict[str, TaskRanking]
    """Those that all runs have. `runs` is the first one's."""


def rank_runs(entries: Sequence[Entry]) -> Ranking:
    """The nearest to reality first, each with its difference from the best and from the one before."""
    if len(entries) < 2:
        raise IpdError("Give at least two runs to compare.")
    for place, entry in enumerate(entries):
        for earlier in entries[:place]:
            require_comparable(earlier, entry)
    first, *further = entries[0].run.spec.tasks
    tasks = {first.name: _rank(entries)}
    for task in further:
        if len(own := list(filter(None, (entry.under(task.identity) for entry in entries)))) == len(entries):
            tasks[task.name] = _rank(own)
    runs = tasks[first.name].runs
    orders = {
        name: ", ".join(run.run for run in task.runs if run.verdict is not Verdict.WITHHELD)
        for name, task in tasks.items()
    }
    swept = {name: {at: ", ".join(order) for at, order in task.by_confidence.items()} for name, task in tasks.items()}
    return Ranking(
        detector=entries[0].result.detector,
        runs=runs,
        notes=_notes(entries, runs, len(tasks)),
        tasks=tasks,
        **dict(steadiness("ranking", orders, swept)),
    )


def _notes(entries: Sequence[Entry], runs: Sequence[RankedRun], shared_tasks: int) -> list[str]:
    notes, judged = [], [run for run in runs if run.verdict is not Verdict.WITHHELD]
    if judged and (rocks := judged[0].pairs) < MOST_ROCKS * (most := max(run.own_pairs for run in judged)):
        notes.append(f"They are compared on the {rocks} rocks that all share; one has {most}.")
    if runs[0].net_ipd is not None:
        notes.append("They are ranked net of label error.")
    if fitted := [entry.name for entry in entries if entry.run.held_out()]:
        notes.append(f"The frames that a twin was fitted to, in {' or '.join(fitted)}, are left out.")
    if len({entry.result.inputs.get("real") for entry in entries}) > 1:
        notes.append("The runs name different real sources. They are compared on the frames of the same names.")
    if any(len(entry.result.tasks) > shared_tasks for entry in entries):
        notes.append("Tasks that only some of the runs have are left out.")
    return notes


def _rank(entries: Sequence[Entry]) -> TaskRanking:
    judged = [entry for entry in entries if entry.figures.verdict is not Verdict.WITHHELD]
    withheld = sorted(
        (_ranked(entry) for entry in entries if entry not in judged), key=lambda run: _place(run, run.ipd)
    )
    if not judged:
        return TaskRanking(runs=withheld, by_confidence={})
    contest = contest_of(judged)
    standings = contest.standings()
    runs = [_ranked(entry, own, contest.rocks) for entry, own in zip(judged, standings, strict=True)]

    def order_by(standings: Sequence[Standing]) -> list[int]:
        return sorted(range(len(runs)), key=lambda number: _place(runs[number], standings[number].ranked_by))

    order, by_confidence = order_by(standings), {}
    for place, number in enumerate(order[1:], 1):
        for label, other in (("over_best", order[0]), ("over_previous", order[place - 1])):
            difference = standings[number].ranked_by - standings[other].ranked_by
            interval = interval_of_difference(difference, standings[other].errors, standings[number].errors)
            runs[number] = runs[number].model_copy(update={label: difference, f"{label}_interval": interval})
    for column in contest.columns:
        own = contest.standings(column)
        by_confidence[CONFIDENCES[column]] = {runs[number].run: own[number].ranked_by for number in order_by(own)}
    return TaskRanking(runs=[runs[number] for number in order] + withheld, by_confidence=by_confidence)


def contest_of(entries: Sequence[Entry]) -> Contest:
    terms = max((entry.run.terms for entry in entries), key=lambda terms: len(terms.relabelled))
    terms = replace(terms, is_overlap=entries[0].figures.kind != "own")
    reals = [entry.real_frames for entry in entries]
    if not terms.unpaired:
        return PairedContest(reals, terms)
    from ros2_ipd.run.unpaired_contest import UnpairedContest
    from ros2_ipd.stats.unpaired.rock_set import RockSet

    return UnpairedContest(reals, [RockSet(entry.frames, "sim") for entry in entries], terms)


def _place(run: RankedRun, ipd: float | None) -> tuple[int, float, float]:
    """The IPD of a wrong picture means nothing, so those go by how wrong they are."""
    wrongness = (run.checks["look"].figure or np.inf) if "look" in run.disqualified_by else 0.0
    return len(run.disqualified_by), wrongness, np.inf if ipd is None else ipd


def _ranked(entry: Entry, standing: Standing | None = None, rocks: int = 0) -> RankedRun:
    """With no `standing`, the figures are the run's own."""
    own = entry.figures
    fields = dict(entry.result) | dict(own) | {"net_ipd": None, "pairs": own.rocks_compared}
    if standing:
        fields |= standing._asdict() | {"pairs": rocks}
    return RankedRun(run=entry.name, own_ipd=own.ipd, own_pairs=own.rocks_compared, **fields)
