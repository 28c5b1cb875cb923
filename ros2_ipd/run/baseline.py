"""A gate on change: whether a run is worse than an earlier one, by more than noise."""

import numpy as np

from ros2_ipd.errors import IpdError
from ros2_ipd.run.entry import Entry, require_comparable
from ros2_ipd.run.gates import Gate, require_decided, undecided
from ros2_ipd.run.ranking import contest_of
from ros2_ipd.run.worse_checks import worse_checks
from ros2_ipd.stats.compare import interval_of_difference
from ros2_ipd.stats.gap import distance
from ros2_ipd.stats.verdict import Verdict

NAME = "baseline"
LARGEST_RISE = 0.02  # of the IPD
UNCERTAIN_RISE = 0.05  # too large to pass, though it may be noise
OF_THE_MACHINE = ("backend", "precision")
LARGEST_ROUNDING = 0.015  # the distance between two machines' real scores; more is not arithmetic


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
        for name in worse_checks(before, now):
            failures.append(f"{name} is worse than in the baseline: {now.figures.checks[name].text}")
        has_risen, text = _change_of_the_ipd(before, now)
        failures += [text] if has_risen else []
        require_decided(now.figures)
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
