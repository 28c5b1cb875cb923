"""What a run's figures amount to, in one sentence."""

import math
from collections.abc import Mapping
from enum import Enum
from typing import NamedTuple

from ros2_ipd.settings.judging import CheckName
from ros2_ipd.skips import BROKEN, REFUSED, TRY_UNPAIRED
from ros2_ipd.stats.blocks import UNIT
from ros2_ipd.stats.checks import Finding, Status
from ros2_ipd.stats.checks.scores import RESOLUTION, SMALLEST_GAP, is_gap, is_too_noisy
from ros2_ipd.stats.correlation import FEWEST_BLOCKS
from ros2_ipd.stats.gap import Gap
from ros2_ipd.stats.tally import Tally

CLEARLY_UNDER = 0.7  # the share of an IPD that the floor must fall to, for that IPD to stand out
SIZE_MISMATCH = 1.2
MOST = 0.5  # of the frames or the rocks
OTHER_SCENES = f"these do not look like the same scene. {TRY_UNPAIRED}"


class Verdict(str, Enum):
    GAP = "gap"
    SIDES_DIFFER = "sides_differ"
    LABELS_TOO_COARSE = "labels_too_coarse"
    WITHIN_NOISE = "within_noise"
    ROCKS_DISAGREE = "rocks_disagree"
    TOO_LITTLE_DATA = "too_little_data"
    WITHHELD = "withheld"
    NO_LABELS = "no_labels"

    def __str__(self) -> str:
        return self.value


OF_THE_SCORES = ("scores", "rocks")
"""The checks whose failure has a verdict of its own, and which a gate replaces with its limits."""


class Shares(NamedTuple):
    """How much of the input the IPD speaks for. Each is None where there is nothing to divide by."""

    paired_frame_share: float | None
    paired_real_share: float | None
    missed_on_both_share: float | None
    size_ratio: float | None


def shares_of(tally: Tally) -> Shares:
    """Frames count if they had all their parts: sparse labels and overload leave a fair sample."""
    counts, pairs = tally.counts, tally.accumulator.pairs
    frames = counts.frames + sum(tally.skipped[reason] for reason in (*REFUSED, *BROKEN))
    rocks = pairs + counts.unpaired_real
    return Shares(
        counts.frames / frames if frames else None,
        pairs / rocks if rocks else None,
        counts.missed_on_both / pairs if pairs else None,
        math.exp(counts.log_size_ratio / UNIT / pairs) if pairs else None,
    )


def why_withheld(tally: Tally) -> str:
    """Why the IPD would say nothing of the simulator, if it would not."""
    frames, rocks, missed, ratio = shares_of(tally)
    if tally.doubts:
        return tally.doubts[0]
    if frames is not None and frames < MOST:
        if sum(tally.skipped[reason] for reason in REFUSED) >= sum(tally.skipped[reason] for reason in BROKEN):
            return f"Only {frames:.0%} of the frames could be paired: {OTHER_SCENES}"
        return f"Only {frames:.0%} of the frames could be read and paired."
    if (unconfirmed := tally.counts.unconfirmed) > MOST * tally.counts.paired_frames:
        share = unconfirmed / tally.counts.frames
        return f"In {share:.0%} of the frames the two sides' layouts do not fit: {OTHER_SCENES}"
    if rocks is not None and rocks < MOST:
        return f"Only {rocks:.0%} of the real rocks have a simulated twin. {TRY_UNPAIRED}"
    if missed is not None and missed > MOST:
        return f"The detector misses {missed:.0%} of the rocks on both sides. Does it suit these images and classes?"
    if ratio is not None and not 1 / SIZE_MISMATCH < ratio < SIZE_MISMATCH:
        return f"Simulated boxes are {ratio:.2f} times the size of real ones. Does one side box a rock's hidden part?"
    return ""


def no_labels_text(tally: Tally) -> str:
    share = tally.counts.agreement
    agreed = "are not known yet" if share is None else f"agree by {share:.3f}"
    return " ".join([f"With no labels there is no IPD; the two sides' detections {agreed}.", *tally.doubts])


class Amount(NamedTuple):
    """Of the data that a verdict rests on."""

    frames: int
    blocks: int
    bias_margin: float


def verdict_of(
    withheld_because: str, gap: Gap | None, checks: Mapping[CheckName, Finding], amount: Amount
) -> tuple[Verdict, str]:
    """The first that applies."""
    if withheld_because:
        return Verdict.WITHHELD, f"No verdict. {withheld_because}"
    failed = [name for name, check in checks.items() if check.status is Status.FAIL and name not in OF_THE_SCORES]
    if gap and is_gap(gap.least):
        above = f"is above the noise floor of {gap.least.noise_floor:.3f}"
        return Verdict.GAP, f"The gap is real: {_ipd_in_words(gap)} {above}{_leaning(gap.least.bias, amount)}."
    if failed:
        return Verdict.SIDES_DIFFER, f"The sides differ, in {' and '.join(failed)}. {checks[failed[0]].advice[0]}"
    if gap is None or is_too_noisy(gap):
        return Verdict.TOO_LITTLE_DATA, f"Too little data: {_data_needed(gap, amount)}."
    if is_gap(gap.greatest):
        return Verdict.LABELS_TOO_COARSE, (
            f"The labels are too coarse to tell: net of their error the IPD lies between {gap.least.ipd:.3f} and "
            f"{gap.greatest.ipd:.3f}."
        )
    if "rocks" in checks and checks["rocks"].status is Status.FAIL:
        return Verdict.ROCKS_DISAGREE, (
            f"The distributions match ({_ipd_in_words(gap)}), but single rocks disagree, "
            f"by {checks['rocks'].figure:.3f} on average."
        )
    floor = f"the noise floor of {gap.least.noise_floor:.3f}"
    is_small = gap.least.noise_floor is not None and gap.least.ipd > gap.least.noise_floor
    reason = f"is under {SMALLEST_GAP}, too small to matter" if is_small else f"is not above {floor}"
    return Verdict.WITHIN_NOISE, f"The gap is within noise: {_ipd_in_words(gap)} {reason}."


def _ipd_in_words(gap: Gap) -> str:
    if gap.is_corrected:
        return f"IPD {gap.least.ipd:.3f}, net of label error,"
    if f"{gap.least.ipd:.3f}" == f"{gap.raw.ipd:.3f}":
        return f"IPD {gap.raw.ipd:.3f}"
    return f"IPD {gap.raw.ipd:.3f}, or at least {gap.least.ipd:.3f} net of label error,"


def _data_needed(gap: Gap | None, amount: Amount) -> str:
    frames, blocks, _ = amount
    if gap is None or gap.least.noise_floor is None:
        more = math.ceil(frames * FEWEST_BLOCKS / blocks) - frames if blocks else FEWEST_BLOCKS
        views = "1 independent view" if blocks == 1 else f"{blocks} independent views"
        fewer = f", or {FEWEST_BLOCKS - blocks} that show other places" if more > FEWEST_BLOCKS - blocks else ""
        return f"with {views}, at least {more} more labelled frames are needed{fewer}"
    floor = gap.least.noise_floor
    more = math.ceil(frames * ((floor / max(RESOLUTION, CLEARLY_UNDER * gap.least.ipd)) ** 2 - 1))
    return (
        f"{_ipd_in_words(gap)} is under a noise floor as high as {floor:.3f}, "
        f"and about {more} more labelled frames would decide it"
    )


def _leaning(bias: float, amount: Amount) -> str:
    if abs(bias) <= amount.bias_margin:
        return ""
    return ", and the simulator flatters the detector" if bias > 0 else ", and simulated rocks are harder"
