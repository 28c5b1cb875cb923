"""Why a frame goes unscored. docs/reference.md explains each reason."""

from collections import Counter
from dataclasses import dataclass
from enum import Enum


class Skip(str, Enum):
    NO_SIM_FRAME = "no_sim_frame"
    NO_REAL_FRAME = "no_real_frame"
    NO_REAL_LABELS = "no_real_labels"
    NO_SIM_LABELS = "no_sim_labels"
    NO_REAL_PREDICTIONS = "no_real_predictions"
    NO_SIM_PREDICTIONS = "no_sim_predictions"
    LABELS_WITHOUT_IMAGE = "labels_without_image"
    NO_POSE = "no_pose"
    REPEATED_STAMP = "repeated_stamp"
    PAIRING_NO_FIT = "pairing_no_fit"
    PAIRING_AMBIGUOUS = "pairing_ambiguous"
    BAD_IMAGE = "bad_image"
    BAD_LABELS = "bad_labels"
    BAD_MESSAGE = "bad_message"
    OVER_BIT_DEPTH = "over_bit_depth"
    TOO_MANY_BOXES = "too_many_boxes"
    UNKNOWN_CLASS = "unknown_class"
    OVERLOAD = "overload"
    LOST_IN_TRANSPORT = "lost_in_transport"

    def __str__(self) -> str:
        return self.value


TRY_UNPAIRED = "If they are sets of different scenes, pass --unpaired."
REFUSED = (Skip.PAIRING_NO_FIT, Skip.PAIRING_AMBIGUOUS)
BROKEN = (
    Skip.BAD_IMAGE,
    Skip.BAD_LABELS,
    Skip.BAD_MESSAGE,
    Skip.OVER_BIT_DEPTH,
    Skip.TOO_MANY_BOXES,
    Skip.UNKNOWN_CLASS,
)


@dataclass(frozen=True, slots=True)
class SkippedFrame:
    """A frame that could not be scored. `note` names the fault, where there is one."""

    reason: Skip
    note: str = ""


def describe_skips(skipped: Counter[Skip]) -> str:
    """Skip counts in words, the commonest first."""
    return ", ".join(f"{count} {reason.replace('_', ' ')}" for reason, count in (+skipped).most_common()) or "none"
