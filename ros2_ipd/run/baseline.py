"""A gate on change: whether a run is worse than an earlier one, by more than noise."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cache
from zlib import crc32

import numpy as np

from ros2_ipd.errors import IpdError
from ros2_ipd.run.entry import Entry, require_comparable
from ros2_ipd.run.gates import MUST_BE_DECIDED, Gate, undecided
from ros2_ipd.run.ranking import contest_of
from ros2_ipd.settings.judging import CheckName
from ros2_ipd.stamps import frame_key
from ros2_ipd.stats.checks import Fault, Finding, Status
from ros2_ipd.stats.compare import interval_of_difference
from ros2_ipd.stats.evidence import Evidence
from ros2_ipd.stats.gap import distance
from ros2_ipd.stats.judgement import judge
from ros2_ipd.stats.sample import Capacity, FrameSample
from ros2_ipd.stats.verdict import Verdict
from ros2_ipd.table import ScoredFrame

NAME = "baseline"
LARGEST_RISE = 0.02  # of the IPD, and of the paired IPD where the rocks check fails
LEAST_WORSENING = 0.05  # of any other check's limit
FAR_FROM_FAILING, NO_FAULT = 0.5, Fault(0.0, False)  # times its limit
UNCERTAIN_RISE = 0.05  # too large to pass, though it may be noise
OF_THE_MACHINE = ("backend", "precision")
LARGEST_ROUNDING = 0.015  # the distance between two machines' real scores; more is not arithmetic
GROUPS, STANDARD_ERRORS = 10, 2.26  # of the jackknife, and Student's 97.5 % point for it
RESAMPLED = Capacity(frames=1024, rows=60_000)
Key = tuple[int, str | int, str]


def gate_on_change(baseline: Entry, current: Entry) -> Gate:
    """Under each task that both have. What fails in both, and is no worse, is ignored."""
    require_comparable(baseline, current, OF_THE_MACHINE)
    gates: list[Gate] = []
    for task in current.run.spec.tasks:
        same = (own for own in baseline.run.spec.tasks if own.is_like(task, but_for=OF_THE_MACHINE))
        before, now = next((baseline.under(own.identity) for own in same), None), current.under(task.identity)
        if not gates:  # the first tasks are alike, whatever a release called them
            before, now = baseline, current
        if before and now:
            where = f" (with {task.name})" if len(current.result.tasks) > 1 else ""
            gates.append(_under_one_task(before, now).marked(where))
        elif before:
            gates.append(Gate(NAME, doubt=str(undecided(f"No rock is scored with {task.name}."))))
    return Gate(
        NAME,
        [failure for gate in gates for failure in gate.failures],
        next((gate.doubt for gate in gates if gate.doubt), ""),
        " ".join(gate.text for gate in gates if gate.text),
    )


def _under_one_task(before: Entry, now: Entry) -> Gate:
    failures: list[str] = []
    try:
        for entry in (before, now):
            if entry.figures.partial or entry.figures.verdict is Verdict.WITHHELD:
                raise undecided(f"{entry.name}: {entry.figures.withheld_because or 'The run is unfinished.'}")
        if len(now.run.spec.streams) < len(before.run.spec.streams):
            raise undecided("The baseline has streams that this run lacks.")
        failures += _worse_checks(before, now)
        has_risen, text = _change_of_the_ipd(before, now)
        failures += [text] if has_risen else []
        for name in MUST_BE_DECIDED:
            if (check := now.figures.checks[name]).status is Status.UNDECIDED:
                raise undecided(f"The {name} check is undecided. {check.text} Or pass --waive {name}.")
    except IpdError as error:
        return Gate(NAME, failures, str(error))
    return Gate(NAME, failures, text=text)


def _change_of_the_ipd(before: Entry, now: Entry) -> tuple[bool, str]:
    contest = contest_of([before, now])
    old, new = contest.standings()
    rise, rounding = new.ranked_by - old.ranked_by, _rounding(before, now)
    if rounding > LARGEST_ROUNDING:
        raise undecided(f"The real rocks' own scores are {rounding:.3f} from the baseline's. Score the baseline again.")
    if not (interval := interval_of_difference(rise, old.errors, new.errors)):
        raise undecided("It takes ten independent views that both runs have.")
    text = (
        f"The IPD went from {old.ranked_by:.3f} to {new.ranked_by:.3f}, by {rise:+.3f} "
        f"({interval[0]:+.3f} to {interval[1]:+.3f}), on the {contest.rocks} rocks that both runs share."
    )
    text += f" {rounding:.4f} is allowed for the machines' arithmetic." if rounding else ""
    if rise > UNCERTAIN_RISE and interval[0] <= 0:
        raise undecided(f"{text} Score more views.")
    return rise > LARGEST_RISE + rounding and interval[0] > 0, text


def _rounding(before: Entry, now: Entry) -> float:
    """Both runs scored the same real pictures, so what differs there is what the machines did to the scores."""
    ours, theirs = before.real_frames, now.real_frames
    shared = [key for key in ours.keys() & theirs.keys() if len(ours[key].real) and len(theirs[key].real)]
    rocks = [(ours[key].real, theirs[key].real) for key in shared]
    alike = [both for both in rocks if both[0].labelled.sum() == both[1].labelled.sum()]
    old, new = (np.concatenate([[], *(both[k].score[both[k].labelled] for both in alike)]) for k in (0, 1))
    known = np.isfinite(old) & np.isfinite(new)
    return round(distance(old[known], new[known]), 4) if known.any() else 0.0


def _worse_checks(before: Entry, now: Entry) -> Iterator[str]:
    """Both runs are judged again without each tenth of the views in turn, which tells the noise of a difference."""
    failing = [name for name, check in now.figures.checks.items() if check.status is Status.FAIL and name != "scores"]
    if not failing:
        return
    frames, groups = _shared_frames(before, now)
    terms = replace(now.run.terms, confidence=None, is_overlap=now.figures.kind != "own")

    @cache
    def findings(left_out: int | None) -> list[Mapping[CheckName, Finding]]:
        kept = ([each for each in own if each.is_lost or groups.get(_key(each), -1) != left_out] for own in frames)
        return [judge(entry.tally, own, terms).checks for entry, own in zip((before, now), kept, strict=True)]

    def is_worse(name: CheckName, fault: str) -> bool:
        def change(left_out: int | None) -> float:
            old, new = (_faults(each[name]).get(fault, NO_FAULT).size for each in findings(left_out))
            return new - old

        old, new = (each[name] for each in findings(None))
        earlier = _faults(old).get(fault, NO_FAULT)
        if not earlier.fails and earlier.size < FAR_FROM_FAILING:
            return True  # a check fails only beyond chance, so this needs no second test
        if change(None) <= _least(name, new):
            return False
        changes = [change(group) for group in range(GROUPS)] if len(set(groups.values())) == GROUPS else [0.0]
        return change(None) > STANDARD_ERRORS * float(np.std(changes) * (GROUPS - 1) ** 0.5)

    for name in failing:
        faults = [fault for fault, (_, fails) in _faults(findings(None)[1][name]).items() if fails]
        # A failure that the shared frames do not show is new if the baseline has none.
        if (
            any(is_worse(name, each) for each in faults)
            if faults
            else before.figures.checks[name].status is not Status.FAIL
        ):
            yield f"{name} is worse than in the baseline: {now.figures.checks[name].text}"


def _faults(found: Finding) -> Mapping[str, Fault]:
    """One with no figure, such as being upside down, counts as at its limit."""
    size = (
        found.figure / found.limit if found.figure is not None and found.limit else float(found.status is Status.FAIL)
    )
    return found.faults or {"": Fault(size, found.status is Status.FAIL)}


def _least(name: CheckName, found: Finding) -> float:
    return LARGEST_RISE / found.limit if name == "rocks" and found.limit else LEAST_WORSENING


def _shared_frames(before: Entry, now: Entry) -> tuple[list[list[ScoredFrame]], dict[Key, int]]:
    """Each run's frames, and their groups. Where a simulator lost frames, what the other run has of them stays."""
    keys = [{_key(frame) for frame in entry.frames} for entry in (before, now)]
    has_lost = any(frame.is_lost for entry in (before, now) for frame in entry.frames)
    rows = {_key(frame): frame.rows for entry in (before, now) for frame in entry.frames}
    sample: FrameSample[Key] = FrameSample(RESAMPLED)
    for key, count in rows.items():
        if has_lost or key[2] == "sim" or all(key in own for own in keys):
            sample.add(key, count)
    wanted = set(sample.items)
    frames = [[frame for frame in entry.frames if _key(frame) in wanted] for entry in (before, now)]
    if now.run.spec.is_unpaired:
        return frames, {key: crc32(ascii(key).encode()) % GROUPS for key in wanted}
    evidence = Evidence(frames[1])
    blocks = (evidence.view // evidence.views_a_block).tolist()  # in which a view without pairs counts too
    return frames, {_key(frame): block % GROUPS for frame, block in zip(evidence.frames, blocks, strict=True)}


def _key(frame: ScoredFrame) -> Key:
    return frame.stream, frame_key(frame.name), frame.side if frame.alone else ""
