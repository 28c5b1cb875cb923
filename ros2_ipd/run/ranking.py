"""Rank the runs of several simulators against the same real data."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ros2_ipd.arrays import Floats
from ros2_ipd.errors import IpdError
from ros2_ipd.run.gates import MUST_BE_DECIDED
from ros2_ipd.run.result import FORMAT, Check, Result
from ros2_ipd.run.run import Run
from ros2_ipd.run.shared_rocks import KeyedFrames, by_key, have_same_real_rocks, keep_shared
from ros2_ipd.run.spec import Record, Scope, in_words
from ros2_ipd.settings.judging import CheckName
from ros2_ipd.stats.accumulator import Interval, interval_around
from ros2_ipd.stats.checks import Status
from ros2_ipd.stats.compare import ipd_difference
from ros2_ipd.stats.evidence import Evidence
from ros2_ipd.stats.gap import distance
from ros2_ipd.stats.judgement import label_errors
from ros2_ipd.stats.label_error import Relabeller
from ros2_ipd.stats.uncertainty import ipd_margin
from ros2_ipd.stats.verdict import Verdict
from ros2_ipd.text import printable

MOST_ROCKS = 0.9  # of the run that has most; with fewer shared, a note says so


class RankedRun(Record):
    """The figures are of the rocks that all runs share. The verdict and the checks are of the whole run."""

    run: str
    date: str | None
    tag: str | None
    ipd: float
    ipd_interval: Interval | None
    net_ipd: float | None = None
    paired_ipd: float
    bias: float
    pairs: int
    own_ipd: float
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


class Ranking(Record):
    format: int = FORMAT
    detector: str
    runs: list[RankedRun]
    notes: list[str]


@dataclass(frozen=True, eq=False)
class _Entry:
    name: str
    run: Run
    result: Result
    frames: KeyedFrames


def rank_runs(folders: Sequence[Path]) -> Ranking:
    """The nearest to reality first, each with its difference from the best and from the one before."""
    if len(folders) < 2:
        raise IpdError("Give at least two runs to compare.")
    entries = [_open(folder) for folder in folders]
    for place, entry in enumerate(entries):
        for earlier in entries[:place]:
            _require_comparable(earlier, entry)
    judged = [entry for entry in entries if entry.result.verdict is not Verdict.WITHHELD]
    withheld = sorted((_ranked(entry, None, None) for entry in entries if entry not in judged), key=_standing)
    ranked, notes = _rank(judged) if judged else ([], [])
    if fitted := [entry.name for entry in entries if entry.run.held_out()]:
        notes.append(f"The frames that a twin was fitted to, in {' or '.join(fitted)}, are left out.")
    if len({entry.result.inputs.get("real") for entry in entries}) > 1:
        notes.append("The runs name different real sources. They are compared on the frames of the same names.")
    return Ranking(detector=entries[0].result.detector, runs=ranked + withheld, notes=notes)


def _open(folder: Path) -> _Entry:
    run = Run.open(folder)
    result, frames = run.result(), by_key(run.table())
    if held_out := run.held_out():
        others = set(held_out.among(frames.values()))
        result, frames = result.held_out or result, {key: frame for key, frame in frames.items() if frame in others}
        if not frames:
            raise IpdError(f"The twin of {printable(folder)} was fitted to all its frames. Score it on others.")
    entry = _Entry(printable(folder), run, result, frames)
    if not entry.result.pairs:
        raise IpdError(f"{entry.name} paired no rocks, so it has no IPD to compare.")
    return entry


def _require_comparable(first: _Entry, second: _Entry) -> None:
    both, ours, theirs = f"{first.name} and {second.name}", first.run.spec, second.run.spec
    if differences := ours.differences(theirs, [Scope.METHOD]):
        raise IpdError(f"{both} were scored differently: {in_words(differences)}. Score both with the same settings.")
    if not first.frames.keys() & second.frames.keys():
        raise IpdError(f"{both} have no frames in common. Score both against the same real frames.")
    # A copy, or a recording with more frames labelled, differs in its spec and not in the frames that both have.
    if not have_same_real_rocks(first.frames, second.frames):
        why = in_words(ours.differences(theirs, [Scope.REAL])) or "their labels or scores differ in the same frames"
        raise IpdError(f"{both} have different real rocks: {why}. Score both against the same ones.")


def _rank(entries: Sequence[_Entry]) -> tuple[list[RankedRun], list[str]]:
    shared = [Evidence(frames) for frames in keep_shared([entry.frames for entry in entries])]
    pairs, most = len(shared[0].pair_frame), max(entry.result.pairs for entry in entries)
    if not pairs:
        raise IpdError("No rock is paired in all of these runs. Score them against the same real frames and labels.")
    notes = (
        [f"They are compared on the {pairs} rocks that all share; one has {most}."] if pairs < MOST_ROCKS * most else []
    )
    corrected = _corrected_scores(entries, shared)
    if corrected:
        notes.append("They are ranked net of label error.")
    scores = corrected or [evidence.pairs.sim.score for evidence in shared]
    runs = [
        _ranked(entry, evidence, own if corrected else None)
        for entry, evidence, own in zip(entries, shared, scores, strict=True)
    ]
    order = sorted(range(len(runs)), key=lambda number: _standing(runs[number]))
    blocks = min(shared, key=lambda evidence: evidence.blocks).pair_block
    for place, number in enumerate(order[1:], 1):
        for label, other in (("over_best", order[0]), ("over_previous", order[place - 1])):
            difference, interval = ipd_difference(blocks, shared[0].pairs.real.score, scores[other], scores[number])
            runs[number] = runs[number].model_copy(update={label: difference, f"{label}_interval": interval})
    return [runs[number] for number in order], notes


def _standing(run: RankedRun) -> tuple[int, float, float]:
    """The IPD of a wrong picture means nothing, so those go by how wrong they are."""
    wrongness = (run.checks["look"].figure or np.inf) if "look" in run.disqualified_by else 0.0
    return len(run.disqualified_by), wrongness, run.ipd if run.net_ipd is None else run.net_ipd


def _corrected_scores(entries: Sequence[_Entry], shared: Sequence[Evidence]) -> list[Floats]:
    """Under the real labels' error, if any run has measured it. The real labels are the same in all."""
    terms = max((entry.run.terms for entry in entries), key=lambda terms: len(terms.relabelled))
    scores = []
    for evidence in shared if len(terms.relabelled) else ():
        if (measured := label_errors(evidence, terms)[1]) is None:
            return []
        scores.append(Relabeller(evidence, measured).scores(1))
    return scores


def _ranked(entry: _Entry, shared: Evidence | None, corrected: Floats | None) -> RankedRun:
    """With nothing `shared`, the figures are the run's own."""
    result = entry.result
    fields = result.model_dump(include=set(RankedRun.model_fields) - {"net_ipd"})
    if shared:
        real, sim = (side.score for side in shared.pairs)
        ipd = distance(real, sim)
        fields |= {
            "ipd": ipd,
            "ipd_interval": interval_around(ipd, ipd_margin(shared.table())) if shared.can_resample else None,
            "net_ipd": None if corrected is None else distance(real, corrected),
            "paired_ipd": np.abs(sim - real).mean(),
            "bias": (sim - real).mean(),
            "pairs": len(real),
        }
    assert result.ipd is not None
    return RankedRun(run=entry.name, own_ipd=result.ipd, own_pairs=result.pairs, **fields)
