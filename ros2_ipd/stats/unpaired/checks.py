"""The checks that need no twins. They have the names and the limits of those in `stats.checks`."""

from dataclasses import dataclass

import numpy as np

from ros2_ipd.arrays import Array, Floats
from ros2_ipd.stats.breakdown import GroupFigures
from ros2_ipd.stats.chance import means_differ
from ros2_ipd.stats.checks import Fault, Finding, Status, status_of, too_few_views
from ros2_ipd.stats.checks import coverage as paired_coverage
from ros2_ipd.stats.checks import false_detections as paired_false
from ros2_ipd.stats.checks.look import WORTH_ADVICE, as_sentence, pixel_aspects
from ros2_ipd.stats.checks.parts import CLEARLY_WORSE, DEFAULT_LIMIT, FEWEST_VIEWS, part_limit
from ros2_ipd.stats.checks.scores import distributions
from ros2_ipd.stats.gap import Estimate, Gap
from ros2_ipd.stats.tally import Tally
from ros2_ipd.stats.uncertainty import block_draws
from ros2_ipd.stats.unpaired.comparison import BINS, Comparison, Sets, cdf
from ros2_ipd.stats.unpaired.rock_set import RockSet
from ros2_ipd.table import Look

FEW_UNCOVERED = 0.1  # of the real rocks; the tails of two sets never quite coincide
MOST_NAMED = 3  # things that the simulated set lacks
LOOK_RESAMPLES, CHANCE = 100, 0.01
PAST_THE_FLOOR = 1.4  # times a class's own, which allows for the number of classes
LEFT_OUT, FEWEST_OF_A_KIND = 0.8, 10  # the share of a class that is not covered, and its rocks, at which it is missed
NEEDS_TWINS = Finding(Status.NOT_APPLICABLE, "It needs twins.")


@dataclass(frozen=True, eq=False)
class Case:
    """All that is known of a run in which some real rocks are covered."""

    tally: Tally
    sets: Sets
    comparison: Comparison
    gap: Gap
    by_size: dict[str, GroupFigures]
    gate_limit: float | None


def scores(case: Case, _loosened: float) -> Finding:
    if not case.comparison.can_resample:
        return too_few_views(case.comparison.blocks)
    return distributions(case.gap, {size: (group.pairs, group.bias) for size, group in case.by_size.items()})


def lacking_in_words(lacking: dict[str, int]) -> str:
    named = [f"{words} ({count} real rock{'s' * (count > 1)})" for words, count in lacking.items()][:MOST_NAMED]
    return f"The simulated set has {'; '.join(named)}."


def coverage(case: Case, loosened: float) -> Finding:
    """Rocks that are not covered are left out of the IPD, so a set could hide a gap by lacking the hard ones."""
    real, (covered, lacking) = case.sets.real, case.sets.cover
    shortfalls = paired_coverage.unreadable(case.tally.skipped, round(_fewer_frames(case)))
    text = "The simulated set covers every real rock."
    if lacking:
        scores, share = real.rocks.score, float(1 - covered.mean())
        shift = float(np.abs(cdf(scores, None, BINS) - cdf(scores[covered], None, BINS)).mean())
        differ = means_differ(scores, ~covered, np.ones(len(real)), real.block, paired_coverage.CHANCE)
        text = f"The simulated set covers {1 - share:.0%} of the real rocks."
        sentence = (
            f"{lacking_in_words(lacking)} Add such scenes: the {share:.0%} that are left out score "
            f"{scores[~covered].mean():.2f} in the real pictures, against {scores[covered].mean():.2f} for the rest."
        )
        worth_advice = share > paired_coverage.WORTH_ADVICE
        shortfalls += [
            paired_coverage.Shortfall(
                "hard rocks",
                shift,
                paired_coverage.LARGEST_SHIFT,
                sentence,
                differ and share > FEW_UNCOVERED + len(real) ** -0.5,
            ),
            paired_coverage.Shortfall("missing", share, paired_coverage.MOST_MISSING, sentence, True, worth_advice),
        ]
        kinds, members = np.unique(case.sets.real_contexts.kinds, return_inverse=True)
        for kind, count, missing in zip(kinds, np.bincount(members), np.bincount(members, ~covered), strict=True):
            words = f"The simulated set covers {count - missing:.0f} of the {count} real rocks {kind}."
            shortfalls.append(
                paired_coverage.Shortfall(
                    f"missing {kind}", missing / count, LEFT_OUT, words, bool(count >= FEWEST_OF_A_KIND)
                )
            )
    return paired_coverage.worst_of(shortfalls, loosened, text)


def look(case: Case, loosened: float) -> Finding:
    """Of the two sets' median frames, where a frame counts for as much as its rocks do."""
    sets, comparison, limit = case.sets, case.comparison, max(1.0, loosened)
    real = _typical_looks(sets.real, comparison.chosen.astype(np.float64), seed=0)
    sim = _typical_looks(sets.sim, comparison.weights.clip(0, None), seed=1)
    blur = np.subtract(sim.blur, real.blur)
    differences = Look(*np.subtract(sim, real))._replace(
        blur=np.sign(blur) * np.sqrt(np.abs(blur)), real_noise=real.real_noise, sim_noise=sim.real_noise
    )
    findings, faults = [], {}
    for number, (values, advice) in enumerate(pixel_aspects(differences, np.ones(LOOK_RESAMPLES + 1))):
        if np.isfinite(typical := float(values[0])):
            beyond_chance = np.mean(values[1:] * typical < typical**2 / 4) <= CHANCE
            findings.append((abs(typical), bool(beyond_chance), as_sentence(advice(typical))))
            faults[f"aspect {number}"] = Fault(abs(typical) / limit, bool(abs(typical) > limit and beyond_chance))
    findings.sort(reverse=True)
    failed = [sentence for size, beyond_chance, sentence in findings if size > limit and beyond_chance]
    advice_list = [sentence for size, beyond_chance, sentence in findings if size > WORTH_ADVICE and beyond_chance]
    text = " ".join(failed) or "The two sets' rocks are alike in brightness, contrast, sharpness, noise and colour."
    if findings and findings[0][0] > limit and not failed:
        return Finding(Status.UNDECIDED, f"{findings[0][2]} That may be chance.", findings[0][0], limit)
    return Finding(
        status_of(bool(failed)), text, findings[0][0] if findings else None, limit, advice_list, faults=faults
    )


def false_detections(case: Case, loosened: float) -> Finding:
    """One side must have more both for each frame and for each rock, since either may be what draws them."""
    if not case.comparison.can_resample:
        return too_few_views(case.comparison.blocks)
    real, sim, limit = case.sets.real, case.sets.sim, max(paired_false.MOST_EXTRA, loosened)
    ours, theirs = _false_rates(real, seed=0), _false_rates(sim, seed=1)
    more, fewer = (ours, theirs) if ours[0, 0] > theirs[0, 0] else (theirs, ours)
    extra = abs(float(ours[1, 0] - theirs[1, 0]))
    is_large = extra > limit and (more[:, 0] >= paired_false.LEAST_RATIO * fewer[:, 0]).all()
    failed = bool(is_large and np.mean((more <= fewer).any(axis=0)) < paired_false.CHANCE)
    real_rate, sim_rate = f"{ours[0, 0]:.2g}", f"{theirs[0, 0]:.2g}"
    text = f"A real frame has {real_rate} detections that lie on no label, and a simulated one {sim_rate}."
    if more is ours:
        advice = paired_false.REAL_HAS_MORE.format(f"{real_rate} false detections a frame", sim_rate)
        advice += " If they are rocks that nobody labelled, pass --waive false_detections."
    else:
        advice = paired_false.SIM_HAS_MORE.format(f"{sim_rate} false detections a frame", real_rate)
    return Finding(status_of(failed), text, extra, limit, [advice] if failed else [])


def classes(case: Case, loosened: float) -> Finding:
    """No `rocks` check sees errors that cancel, so the small, the large and the crowded rocks count as classes too."""
    contexts, chosen, names = case.sets.real_contexts, case.comparison.chosen, case.sets.real.rocks.classes
    sizes = np.exp(contexts.size) * case.sets.image_side
    small, large = np.quantile(sizes[chosen], [1 / 3, 2 / 3])
    parts = {f"in the class {name!r}": names == name for name in np.unique(names[chosen]).tolist()}
    parts |= {f"under {small:.0f} px": sizes < small, f"over {large:.0f} px": sizes > large}
    parts |= {"where they are crowded": contexts.crowding > np.median(contexts.crowding[chosen])}
    return _judge_parts(case, loosened, parts, "No class, size or crowding has a gap of its own.")


def stretches(case: Case, loosened: float) -> Finding:
    streams = case.sets.real.stream
    if not streams.any():
        return NEEDS_TWINS
    parts = {f"in stream {number}": streams == number for number in np.unique(streams).tolist()}
    return _judge_parts(case, loosened, parts, "No stream has a gap of its own.")


def _judge_parts(case: Case, loosened: float, parts: dict[str, Array], if_none: str) -> Finding:
    """The figure is the worst part's IPD."""
    if not case.comparison.can_resample:
        return too_few_views(case.comparison.blocks)
    limit, real, chosen = part_limit(case.gate_limit, loosened), case.sets.real.rocks.score, case.comparison.chosen
    failing, faults = [], {}
    for where, rows in parts.items():
        if not 0 < (chosen & rows).sum() < chosen.sum():
            continue
        comparison = Comparison(case.sets, chosen & rows)
        if comparison.blocks < FEWEST_VIEWS or comparison.distance(real, case.gap.least.sim_scores) <= limit:
            continue
        estimates = [(comparison.estimate(real, whole.sim_scores), whole) for whole in case.gap.extremes]
        if all(_stands_out(own, whole, limit) for own, whole in estimates):
            own, whole = estimates[-1]
            what = f"Simulated rocks are too {'easy' if own.bias > 0 else 'hard'} {where}"
            failing.append((own.ipd, f"{what}: an IPD of {own.ipd:.2f}, against {whole.ipd:.2f} for all."))
            faults[where] = Fault(own.ipd / (limit or 1), True)
    if not failing:
        return Finding(Status.PASS, if_none, None, limit)
    sentences = [sentence for _, sentence in sorted(failing, reverse=True)]
    return Finding(Status.FAIL, " ".join(sentences), max(failing)[0], limit, sentences, faults=faults)


def _stands_out(own: Estimate, whole: Estimate, limit: float) -> bool:
    assert own.noise_floor is not None
    if own.ipd <= max(limit, PAST_THE_FLOOR * own.noise_floor):
        return False
    leans_the_other_way = own.bias * whole.bias < 0 and abs(own.bias - whole.bias) > DEFAULT_LIMIT
    return leans_the_other_way or own.ipd > whole.ipd + max(CLEARLY_WORSE, own.noise_floor)


def _fewer_frames(case: Case) -> float:
    """Those of the smaller set in the whole run, since all that were skipped may be of that one."""
    frames = case.sets.real.frames, case.sets.sim.frames
    return case.tally.counts.frames * min(frames) / sum(frames)


def _typical_looks(rocks: RockSet, weights: Floats, seed: int) -> Look:
    """Each figure of the set, and then of its resamples."""
    draws = np.vstack([np.ones(rocks.block_count), block_draws(rocks.block_count, seed)[:LOOK_RESAMPLES]])
    by_frame = np.bincount(rocks.frame, weights, rocks.frames)
    used = by_frame > 0
    resamples = draws[:, rocks.frame_block[used]] * by_frame[used]
    return Look(*np.array([_medians(np.asarray(values)[used], resamples) for values in rocks.looks]))


def _medians(values: Floats, weights: Floats) -> Floats:
    """Of the values that are known, under each row of `weights`."""
    order = np.argsort(values)[: np.isfinite(values).sum()]
    if not len(order):
        return np.full(len(weights), np.nan)
    reached = weights[:, order].cumsum(axis=1)
    return np.asarray(values[order][(reached >= reached[:, -1:] / 2).argmax(axis=1)])


def _false_rates(rocks: RockSet, seed: int) -> Floats:
    """For each frame and for each rock: in the set, and then in its resamples."""
    draws = np.vstack([np.ones(rocks.block_count), block_draws(rocks.block_count, seed)])
    false, frames = (
        draws @ np.bincount(rocks.frame_block, rocks.false_detections),
        draws @ np.bincount(rocks.frame_block),
    )
    return np.asarray(false / np.maximum([frames, draws @ np.bincount(rocks.block, minlength=rocks.block_count)], 1))
