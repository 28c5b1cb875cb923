"""Faults of given predictions that would otherwise read as a detector that does badly."""

from collections.abc import Callable, Sequence
from contextlib import suppress

import numpy as np

from ros2_ipd.arrays import Floats, Size
from ros2_ipd.boxes import Boxes, best_iou, corners_of
from ros2_ipd.errors import FrameError
from ros2_ipd.sources.capture import Capture, Message
from ros2_ipd.sources.labels.yolo import YoloFile
from ros2_ipd.sources.recording import Recording
from ros2_ipd.sources.sampling import spread

MOST_MISSING = 0.025  # of the labelled frames; had nothing been found in more, the IPD would move by 0.02
CHANCE = 0.01  # of as long a run of missing files, among frames in which nothing was detected
SAMPLED_FRAMES = 50
HOPELESS, PLAUSIBLE, FAR_BETTER = 0.03, 0.25, 2.0  # mean IoUs, and their ratio
FEWEST_BOXES = 5
ORDER = "x y width height confidence"
OTHER_ORDERS: dict[str, Callable[[Floats], Floats]] = {
    "confidence x y width height": lambda rows: corners_of(rows[:, 1:3], rows[:, 3:]),
    "left top right bottom confidence": lambda rows: rows[:, :4],
    "confidence left top right bottom": lambda rows: rows[:, 1:],
    "left top width height confidence": lambda rows: np.hstack([rows[:, :2], rows[:, :2] + rows[:, 2:4]]),
    "top left bottom right confidence": lambda rows: rows[:, [1, 0, 3, 2]],
}
"""From five values to corners."""


def settle_missing_files(recording: Recording) -> None:
    """ultralytics writes no file where it detects nothing. A missing one is read so, unless it may have been lost."""
    labelled = [capture for capture in recording.captures if capture.has(["truth"]) or "truth" not in capture.parts]
    is_missing = np.array([not capture.has(["detections"]) for capture in labelled], bool)
    if is_missing.all() or not is_missing.any():
        return
    files = [message.key for capture in recording.captures if (message := capture.parts["detections"])]
    ends = [int(each.argmin()) for each in (is_missing, is_missing[::-1])]
    others = (is_missing.sum() - max(ends) + 1) / (len(labelled) - max(ends) + 2)
    count = f"{is_missing.sum()} of the {len(labelled)} labelled frames in {recording.source}"
    if "detections" in recording.strays:
        why = "and some predictions have no image, as if they had been renamed"
    elif any(not isinstance(file, YoloFile) or file.is_empty() for file in files):
        why = "though others in which nothing was detected do"
    elif is_missing.mean() > 0.5 or others ** max(ends) < CHANCE:
        why = "as if the detector had been stopped, or had run on only some"
    else:
        for capture in (capture for capture, missing in zip(labelled, is_missing, strict=True) if missing):
            capture.parts["detections"] = Message(0, lambda _: lambda _size: Boxes.of(), None, "nothing")
        recording.notes.append(
            f"{count} have no prediction file. That is read as no detections, as ultralytics saves it."
        )
        return
    if is_missing.mean() > MOST_MISSING:
        recording.doubts.append(
            f"{count} have no predictions, {why}. Give an empty file to each in which it found nothing."
        )


def order_doubt(captures: Sequence[Capture], size: Size, side: str) -> str:
    """A sentence if the predictions would fit the labels far better with their values in another order."""
    fits: dict[str, list[Floats]] = {name: [] for name in ("", *OTHER_ORDERS)}
    predicted = 0
    for capture in spread(captures, SAMPLED_FRAMES):
        load_truth, load_found = capture.box_loader("truth"), capture.box_loader("detections")
        with suppress(FrameError):
            if load_truth and load_found:
                truth, found = Boxes.of(load_truth(size).xyxy), Boxes.of(load_found(size).xyxy)
                rows = load_found.plain_predictions() if isinstance(load_found, YoloFile) else np.empty((0, 5))
                readings = {"": found} | {
                    name: Boxes.of(read(rows) * (*size, *size)) for name, read in OTHER_ORDERS.items()
                }
                predicted += len(found)
                for name, boxes in readings.items():
                    fits[name].append(best_iou(truth, boxes))
    rocks = sum(map(len, fits[""]))
    if min(rocks, predicted) < FEWEST_BOXES:
        return ""
    means = {name: float(np.concatenate(each).mean()) for name, each in fits.items()}
    best, as_read = max(means, key=means.__getitem__), f"The {side} predictions have a mean IoU of {means['']:.2f}"
    if means[best] > max(PLAUSIBLE, FAR_BETTER * means[""]):
        return f"{as_read}, and {means[best]:.2f} if read as `class {best}`. Write them as `class {ORDER}`."
    if side == "real" and means[""] < HOPELESS and predicted > rocks / 2:
        return f"{as_read}. Are they of these frames, and are they and the labels centres and sizes in the same units?"
    return ""
