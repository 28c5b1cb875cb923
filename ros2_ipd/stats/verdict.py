"""What a run's figures amount to, in one sentence."""

import math
from enum import Enum
from typing import NamedTuple

from ros2_ipd.skips import BROKEN, REFUSED
from ros2_ipd.stats.accumulator import Summary
from ros2_ipd.stats.blocks import UNIT
from ros2_ipd.stats.correlation import FEWEST_BLOCKS
from ros2_ipd.stats.tally import Tally

RESOLUTION = 0.05  # "within noise" needs enough data to have seen a gap of this size
ROUNDING = 1e-4  # of the IPD
CLEARLY_UNDER = 0.7  # the share of an IPD that the floor must fall to, for that IPD to stand out
ROCKS_DISAGREE = 0.1  # paired IPD
SIZE_MISMATCH = 1.2
MOST = 0.5  # of the frames or the rocks


class Verdict(str, Enum):
    GAP = "gap"
    WITHIN_NOISE = "within_noise"
    ROCKS_DISAGREE = "rocks_disagree"
    TOO_LITTLE_DATA = "too_little_data"
    WITHHELD = "withheld"
    NO_LABELS = "no_labels"

    def __str__(self) -> str:
        return self.value


UNDECIDED = (Verdict.WITHHELD, Verdict.TOO_LITTLE_DATA, Verdict.NO_LABELS)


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
            return f"Only {frames:.0%} of the frames could be paired: these do not look like the same scene."
        return f"Only {frames:.0%} of the frames could be read and paired."
    if rocks is not None and rocks < MOST:
        return f"Only {rocks:.0%} of the real rocks have a simulated twin."
    if missed is not None and missed > MOST:
        return f"The detector misses {missed:.0%} of the rocks on both sides. Does it suit these images and classes?"
    if ratio is not None and not 1 / SIZE_MISMATCH < ratio < SIZE_MISMATCH:
        return f"Simulated boxes are {ratio:.2f} times the size of real ones. Does one side box a rock's hidden part?"
    return ""


def judge(tally: Tally, summary: Summary, labelled: bool) -> tuple[Verdict, str]:
    """Withhold the verdict if the number says nothing; otherwise weigh it against the noise."""
    if not labelled:
        share = tally.counts.agreement
        agreed = "are not known yet" if share is None else f"agree by {share:.3f}"
        text = f"With no labels there is no IPD; the two sides' detections {agreed}."
        return Verdict.NO_LABELS, " ".join([text, *tally.doubts])
    if reason := why_withheld(tally):
        return Verdict.WITHHELD, f"No verdict. {reason}"
    frames, ipd, floor = tally.counts.paired_frames, summary.ipd, summary.noise_floor
    if ipd is None or floor is None:
        more = math.ceil(frames * FEWEST_BLOCKS / summary.blocks) - frames if summary.blocks else FEWEST_BLOCKS
        views = f"{summary.blocks} independent view{'' if summary.blocks == 1 else 's'}"
        return (
            Verdict.TOO_LITTLE_DATA,
            f"Too little data: with {views}, at least {more} more labelled frames are needed.",
        )
    assert summary.paired_ipd_interval
    if ipd > floor + ROUNDING:
        return (
            Verdict.GAP,
            f"The gap is real: IPD {ipd:.3f} is above the noise floor of {floor:.3f}{_leaning(summary)}.",
        )
    if floor > RESOLUTION:
        more = math.ceil(frames * ((floor / max(RESOLUTION, CLEARLY_UNDER * ipd)) ** 2 - 1))
        return Verdict.TOO_LITTLE_DATA, (
            f"Too little data: IPD {ipd:.3f} is under a noise floor as high as {floor:.3f}, "
            f"and about {more} more labelled frames would decide it."
        )
    if summary.paired_ipd_interval[0] > ROCKS_DISAGREE:
        return Verdict.ROCKS_DISAGREE, (
            f"The distributions match (IPD {ipd:.3f}), but single rocks disagree, "
            f"by {summary.paired_ipd:.3f} on average."
        )
    return Verdict.WITHIN_NOISE, f"The gap is within noise: IPD {ipd:.3f} is not above the noise floor of {floor:.3f}."


def _leaning(summary: Summary) -> str:
    assert summary.bias_interval
    low, high = summary.bias_interval
    if low > 0:
        return ", and the simulator flatters the detector"
    return ", and simulated rocks are harder" if high < 0 else ""
