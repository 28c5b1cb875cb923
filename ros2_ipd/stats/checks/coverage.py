"""Whether the simulator has shown all that the real camera did. What it leaves out cannot raise the IPD."""

import math
from collections import Counter
from typing import NamedTuple

import numpy as np

from ros2_ipd.arrays import Array, Floats, Ints
from ros2_ipd.boxes import areas
from ros2_ipd.skips import BROKEN, REFUSED, Skip
from ros2_ipd.stats.blocks import BINS
from ros2_ipd.stats.chance import means_differ
from ros2_ipd.stats.checks import NO_PAIRS, NOT_RECORDED, Case, Fault, Finding, Status, status_of
from ros2_ipd.stats.evidence import Evidence
from ros2_ipd.stats.uncertainty import area
from ros2_ipd.table import UNPAIRED

MOST_LOST = 0.1  # of the frames: in long runs without the simulator, or unreadable
SHORTEST_OUTAGE, OUTAGE_RATIO = 5, 4  # frames, and times the usual run of lost ones, as when it renders every fifth
MOST_MISPLACED = 0.04  # of the frames: with no simulated rocks, or those of another place
HONEST_REFUSALS = 0.02  # the share of frames that pairing may refuse though they are right
FEWEST_ROCKS, FEWEST_TO_RECOGNISE = 2, 5  # in a frame: to call it emptied, and to call it misplaced
LEAST_PAIRED = 0.3  # of the rocks of the side that has fewer
MOST_MISSING = 0.35  # of the real rocks in the simulator's view, whatever their scores
LARGEST_SHIFT = 0.02  # of the IPD, that the real scores of what is missing could make
MOST_UNDETECTED = 0.025  # of the frames; had nothing been found in more, the IPD would move by the shift above
NO_PREDICTIONS = (Skip.NO_REAL_PREDICTIONS, Skip.NO_SIM_PREDICTIONS)
FOUND = 0.3  # a score
CHANCE, STANDARD_ERRORS = 0.005, 2.5
SMALLER = 0.8  # of the paired rocks' median size
WORTH_ADVICE = 0.05  # of the rocks


class Shortfall(NamedTuple):
    kind: str
    figure: float
    limit: float
    sentence: str
    beyond_chance: bool = True
    worth_advice: bool = False


def coverage(case: Case, loosened: float) -> Finding:
    """Each figure is a share, or a shift of the IPD. A loosened limit raises any that is below it."""
    evidence = case.evidence
    if not evidence.is_whole:
        return NOT_RECORDED
    skipped = case.tally.skipped
    frames = case.tally.counts.frames + sum(skipped[reason] for reason in REFUSED)
    shortfalls = [_misplaced(evidence), *_outages(evidence), *unreadable(skipped, frames)]
    if len(evidence.pair_frame):
        shortfalls += [*_missing_rocks(evidence), _phantom_rocks(evidence), _hard_frames(evidence)]
    finding = worst_of(
        shortfalls, loosened, "What the simulator lacks, in frames and in rocks, is too little to matter."
    )
    return finding if finding.status is Status.FAIL or len(evidence.pair_frame) else NO_PAIRS


def worst_of(shortfalls: list[Shortfall], loosened: float, if_none: str) -> Finding:
    failed = [each for each in shortfalls if each.beyond_chance and each.figure > max(each.limit, loosened)]
    worst = max(failed or shortfalls, key=lambda each: each.beyond_chance * each.figure / each.limit)
    advice = list(dict.fromkeys(each.sentence for each in failed or [each for each in shortfalls if each.worth_advice]))
    text = " ".join(advice) if failed else if_none
    faults = {each.kind: Fault(each.figure / max(each.limit, loosened), each in failed) for each in shortfalls}
    return Finding(status_of(bool(failed)), text, worst.figure, max(worst.limit, loosened), advice, faults=faults)


def _outages(evidence: Evidence) -> list[Shortfall]:
    """In each stream: of frames that the simulator lost, and of those that it answered with none of their rocks."""
    frames, rocks = evidence.frames, evidence.by_frame(evidence.real.labelled)
    lost = np.array([frame.stands_for for frame in frames], np.int64)
    is_measured = np.array([frame.real_size != (0, 0) for frame in frames], bool)
    unpaired = evidence.pairs_by_frame == 0
    shortfalls = []
    for stream in evidence.streams:
        own = np.flatnonzero(stream)
        has_rocks = np.where(is_measured[own], rocks[own] > 0, np.nan)
        shortfalls.append(_long_runs(evidence, own, lost[own], has_rocks, "lost"))
        own = np.flatnonzero(stream & (lost == 0) & (rocks > 0))
        shortfalls.append(
            _long_runs(evidence, own, unpaired[own], np.ones(len(own)), "shows none of the real rocks in")
        )
    return shortfalls


def _long_runs(evidence: Evidence, frames: Ints, lost: Array, has_rocks: Floats, verb: str) -> Shortfall:
    """Runs that are far longer than the others. Frames that are lost evenly leave a fair sample.

    A run costs only its share of frames with rocks, by those whose `has_rocks` is not NaN.
    """
    kind = f"{verb} {evidence.frames[frames[0]].stream}" if len(frames) else verb
    run = np.cumsum(lost == 0)  # a kept frame begins the run that follows it
    known = (lost > 0) & np.isfinite(has_rocks)
    seen, with_rocks = (np.bincount(run, weights, minlength=1) for weights in (known, known & (has_rocks > 0)))
    lengths = np.bincount(run, lost, minlength=1) * np.where(seen, with_rocks / np.maximum(seen, 1), 1)
    between = lengths[1:-1]
    usual = float(np.quantile(between, 0.75)) if len(between) else 0.0
    outages = lengths >= SHORTEST_OUTAGE + OUTAGE_RATIO * usual
    if not outages.any():
        return Shortfall(kind, 0.0, MOST_LOST, "")
    share = lengths[outages].sum() / np.maximum(lost, 1).sum()
    where = evidence.span(*frames[(run == lengths.argmax()) & (lost > 0)][[0, -1]])
    where = where if outages.sum() == 1 else f"in {outages.sum()} outages, the longest {where}"
    return Shortfall(kind, share, MOST_LOST, f"The simulator {verb} {share:.0%} of the frames, {where}.", True, True)


def _misplaced(evidence: Evidence) -> Shortfall:
    real, sim = evidence.by_frame(evidence.real.labelled), evidence.by_frame(evidence.sim.labelled, "sim")
    pairs = evidence.pairs_by_frame
    answered = np.array([not frame.is_lost for frame in evidence.frames], bool)
    unconfirmed = np.array([frame.unconfirmed for frame in evidence.frames], bool)
    emptied = answered & (real >= FEWEST_ROCKS) & (sim == 0)
    unlike = unconfirmed | (pairs < LEAST_PAIRED * np.minimum(real, sim)) | (pairs == 0)
    misplaced = answered & (real >= FEWEST_TO_RECOGNISE) & (sim > 0) & unlike
    wrong, judged = emptied | misplaced, answered & (real >= FEWEST_ROCKS)
    if not wrong.any():
        return Shortfall("misplaced", 0.0, MOST_MISPLACED, "")
    views, wrong_views = (len(np.unique(evidence.view[frames])) for frames in (judged, wrong))
    share = wrong.sum() / judged.sum()
    beyond_chance = share > 0.5 or _chance_of_as_many(wrong_views, views, HONEST_REFUSALS) < CHANCE
    what = "has no rocks" if emptied.sum() > misplaced.sum() else "shows another place"
    first, last = np.flatnonzero(wrong)[[0, -1]]
    sentence = f"The simulator {what} in {share:.0%} of the frames, {evidence.span(first, last)}."
    return Shortfall("misplaced", share, MOST_MISPLACED, sentence, beyond_chance, share > MOST_MISPLACED)


def unreadable(skipped: Counter[Skip], read: int) -> list[Shortfall]:
    """Against the number of frames that were `read`."""
    broken, undetected = (sum(skipped[reason] for reason in reasons) for reasons in (BROKEN, NO_PREDICTIONS))
    frames = max(broken + undetected + read, 1)
    why_unread = f"{broken / frames:.0%} of the frames could not be read, and may be the hard ones."
    why_undetected = (
        f"{undetected / frames:.0%} of the frames have no predictions on one side, and may be those in which nothing "
        "was detected. Give such frames an empty file or message."
    )
    return [
        Shortfall("unreadable", broken / frames, MOST_LOST, why_unread, broken > 2),
        Shortfall("no predictions", undetected / frames, MOST_UNDETECTED, why_undetected, undetected > 1),
    ]


def _missing_rocks(evidence: Evidence) -> list[Shortfall]:
    real = evidence.real
    missing = evidence.is_registered[evidence.real_frame] & real.labelled & (real.pair == UNPAIRED) & real.in_view
    if not missing.any():
        return []
    paired, weights = real.pair != UNPAIRED, evidence.weight[evidence.real_frame]
    shift, beyond_chance = _shift(evidence, missing, np.ones(len(real)))
    size, paired_size = (float(np.median(np.sqrt(areas(real.xyxy[rows])))) for rows in (missing, paired))
    sentence = (
        f"{missing.sum()} {'small ' if size < SMALLER * paired_size else ''}rocks in view have no twin. They score "
        f"{real.score[missing].mean():.2f} in the real pictures, against {real.score[paired].mean():.2f} for the rest."
    )
    overall = _too_many("missing", missing, paired, weights, sentence)
    shortfalls = [
        Shortfall("hard rocks", shift, LARGEST_SHIFT, sentence, beyond_chance, overall.figure > WORTH_ADVICE),
        overall,
    ]
    for name in np.unique(real.classes[missing]).tolist() if not overall.beyond_chance else ():
        own = real.classes == name
        sentence = (
            f"{(missing & own).sum()} of the {((missing | paired) & own).sum()} in the class {name!r} have no twin."
        )
        shortfalls.append(_too_many(f"missing {name}", missing & own, paired & own, weights, sentence))
    return shortfalls


def _phantom_rocks(evidence: Evidence) -> Shortfall:
    """Real labels may be sparse, so a simulated rock counts only if the detector finds it, and finds nothing real."""
    sim = evidence.sim
    lone = evidence.is_registered[evidence.sim_frame] & sim.labelled & (sim.pair == UNPAIRED)
    phantom = lone & sim.in_view & ~sim.excused & (sim.score > FOUND)
    sentence = f"{phantom.sum()} simulated rocks lie where the real pictures have neither a label nor a detection."
    others = (sim.pair != UNPAIRED) | (lone & sim.excused)
    return _too_many("phantoms", phantom, others, evidence.weight[evidence.sim_frame], sentence)


def _too_many(kind: str, rows: Array, others: Array, weights: Floats, sentence: str) -> Shortfall:
    share, rocks = rows.sum() / (rows | others).sum(), weights[rows | others].sum()
    error = math.sqrt(MOST_MISSING * (1 - MOST_MISSING) / rocks)
    return Shortfall(kind, share, MOST_MISSING, sentence, share - STANDARD_ERRORS * error > MOST_MISSING)


def _hard_frames(evidence: Evidence) -> Shortfall:
    """Frames may be lost evenly in time, and yet be just those in which the detector does badly."""
    real = evidence.real
    stands_for = np.array([frame.stands_for for frame in evidence.frames])[evidence.real_frame]
    lost = real.labelled & ~evidence.is_registered[evidence.real_frame]
    if not lost.any():
        return Shortfall("hard frames", 0.0, LARGEST_SHIFT, "")
    shift, beyond_chance = _shift(evidence, lost, np.maximum(stands_for, 1))
    sentence = (
        f"The frames that have no twin are no fair sample: their rocks score {real.score[lost].mean():.2f} in the real "
        f"pictures, against {evidence.pairs.real.score.mean():.2f} for the rest."
    )
    return Shortfall("hard frames", shift, LARGEST_SHIFT, sentence, beyond_chance)


def _shift(evidence: Evidence, missing: Array, counts: Floats) -> tuple[float, bool]:
    """How far the real scores' distribution moves when the `missing` rocks are added, and if it is more than chance."""
    rows = missing | (evidence.real.pair != UNPAIRED)
    scores, missing, frame = evidence.real.score[rows], missing[rows], evidence.real_frame[rows]
    bins = np.rint(scores * (BINS - 1)).astype(int)
    everything, paired = np.bincount(bins, counts[rows], BINS), np.bincount(bins[~missing], minlength=BINS)
    shift = area(np.cumsum(everything / everything.sum() - paired / paired.sum()))
    blocks = evidence.view[frame] // evidence.views_a_block  # in which a view without pairs counts too
    return float(shift), means_differ(scores, missing, evidence.weight[frame], blocks, CHANCE)


def _chance_of_as_many(count: int, trials: int, rate: float) -> float:
    """By Poisson's law, which errs on the high side."""
    mean = trials * rate
    return 1 - sum(math.exp(fewer * math.log(mean) - mean - math.lgamma(fewer + 1)) for fewer in range(count))
