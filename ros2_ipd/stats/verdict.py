"""What a run's figures amount to, in one sentence."""

import math
from typing import NamedTuple

from ros2_ipd.pairing.outcome import REFUSALS
from ros2_ipd.stats.accumulator import Summary
from ros2_ipd.stats.blocks import UNIT
from ros2_ipd.stats.correlation import FEWEST_BLOCKS
from ros2_ipd.stats.tally import Tally

RESOLUTION = 0.05  # "within noise" needs enough data to have seen a gap of this size
ROCKS_DISAGREE = 0.1  # paired IPD
SIZE_MISMATCH = 1.2
BROKEN = ("bad_image", "bad_labels", "bad_message", "over_bit_depth", "too_many_boxes", "unknown_class")
UNDECIDED = ("withheld", "too_little_data", "no_labels")


class Verdict(NamedTuple):
    """`kind` is gap, within_noise, rocks_disagree, too_little_data, withheld or no_labels."""

    kind: str
    text: str


class Coverage(NamedTuple):
    """How much of the input the IPD speaks for. Each is None where there is nothing to divide by."""

    paired_frame_share: float | None
    paired_real_share: float | None
    missed_on_both_share: float | None
    size_ratio: float | None


def coverage(tally: Tally, pairs: int) -> Coverage:
    """Frames count if they had all their parts: sparse labels and overload leave a fair sample."""
    counts = tally.counts
    frames = counts["frames"] + sum(tally.skipped[reason] for reason in (*REFUSALS, *BROKEN))
    rocks = pairs + counts["unpaired_real"]
    return Coverage(
        counts["frames"] / frames if frames else None,
        pairs / rocks if rocks else None,
        counts["missed_on_both"] / pairs if pairs else None,
        math.exp(counts["log_size_ratio"] / UNIT / pairs) if pairs else None,
    )


def agreement_of(tally: Tally) -> float | None:
    """From 0 to 1, for a run without labels."""
    return tally.counts["agreed"] / UNIT / tally.counts["detected"] if tally.counts["detected"] else None


def judge(tally: Tally, summary: Summary) -> Verdict:
    """Withhold the verdict if the number is hollow; otherwise weigh it against the noise."""
    if tally.settings.get("labels") == "none":
        agreed = "are not known yet" if (share := agreement_of(tally)) is None else f"agree by {share:.3f}"
        return Verdict(
            "no_labels",
            " ".join([f"With no labels there is no IPD; the two sides' detections {agreed}.", *tally.doubts]),
        )
    if reason := _hollow(tally, coverage(tally, summary.pairs)):
        return Verdict("withheld", f"No verdict. {reason}")
    frames, ipd, floor = tally.counts["paired_frames"], summary.ipd, summary.noise_floor
    if ipd is None or floor is None:
        more = math.ceil(frames * FEWEST_BLOCKS / summary.blocks) - frames if summary.blocks else FEWEST_BLOCKS
        views = f"{summary.blocks} independent view{'' if summary.blocks == 1 else 's'}"
        return Verdict(
            "too_little_data", f"Too little data: with {views}, at least {more} more labelled frames are needed."
        )
    assert summary.bias is not None and summary.paired_ipd_interval and summary.bias_interval
    if ipd > floor + 1e-4:
        low, high = summary.bias_interval
        leaning = (
            ", and the simulator flatters the detector"
            if low > 0
            else ", and simulated rocks are harder"
            if high < 0
            else ""
        )
        return Verdict("gap", f"The gap is real: IPD {ipd:.3f} is above the noise floor of {floor:.3f}{leaning}.")
    if floor > RESOLUTION:
        more = math.ceil(frames * ((floor / max(RESOLUTION, 0.7 * ipd)) ** 2 - 1))
        return Verdict(
            "too_little_data",
            f"Too little data: IPD {ipd:.3f} is under a noise floor as high as {floor:.3f}, "
            f"and about {more} more labelled frames would decide it.",
        )
    if summary.paired_ipd_interval[0] > ROCKS_DISAGREE:
        return Verdict(
            "rocks_disagree",
            f"The distributions match (IPD {ipd:.3f}), but single rocks disagree, "
            f"by {summary.paired_ipd:.3f} on average.",
        )
    return Verdict(
        "within_noise", f"The gap is within noise: IPD {ipd:.3f} is not above the noise floor of {floor:.3f}."
    )


def _hollow(tally: Tally, shares: Coverage) -> str:
    frames, rocks, missed, ratio = shares
    if tally.doubts:
        return tally.doubts[0]
    if frames is not None and frames < 0.5:
        if sum(tally.skipped[reason] for reason in REFUSALS) >= sum(tally.skipped[reason] for reason in BROKEN):
            return f"Only {frames:.0%} of the frames could be paired: these do not look like the same scene."
        return f"Only {frames:.0%} of the frames could be read and paired."
    if rocks is not None and rocks < 0.5:
        return f"Only {rocks:.0%} of the real rocks have a simulated twin."
    if missed is not None and missed > 0.5:
        return f"The detector misses {missed:.0%} of the rocks on both sides. Does it suit these images and classes?"
    if ratio is not None and not 1 / SIZE_MISMATCH < ratio < SIZE_MISMATCH:
        return f"Simulated boxes are {ratio:.2f} times the size of real ones. Does one side box a rock's hidden part?"
    return ""
