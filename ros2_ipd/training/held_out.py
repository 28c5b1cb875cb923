"""How a detector does on pictures that it was not trained on."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ros2_ipd.boxes import Boxes
from ros2_ipd.detect.detector import Detector
from ros2_ipd.outlines import from_instances
from ros2_ipd.settings.scoring import DetectorSettings
from ros2_ipd.tasks.box_iou import box_iou
from ros2_ipd.tasks.mask_iou import mask_iou
from ros2_ipd.training.crops import Example
from ros2_ipd.training.split import FEWEST_FRAMES, split_by_sequence
from ros2_ipd.view import View

MOST_HELD_OUT = 100  # pictures


def split_examples(examples: Sequence[Example]) -> tuple[list[int], list[int]]:
    """Those to train on, and those to test on: the last, since neighbours in a drive are much alike."""
    if len(examples) < FEWEST_FRAMES:
        return list(range(len(examples))), []
    training, testing = split_by_sequence([""] * len(examples))
    spared = max(len(testing) - MOST_HELD_OUT, 0)
    return list(range(len(training) + spared)), testing[spared:]


def held_out_scores(
    model: Path, examples: Sequence[Example], names: Sequence[str], image_size: int
) -> dict[str, float]:
    """The mean IoU of its "boxes", and of its "masks" where it and the examples have them. Empty with no rocks."""
    detector = Detector(DetectorSettings(model=[model], image_size=image_size, backend="torch"))
    scores: dict[str, list[float]] = {}
    for example in (examples[row] for row in split_examples(examples)[1]):
        found, instances = detector(example.image), example.instances
        truth = Boxes.of(example.boxes[:, 1:], np.take(names, example.boxes[:, 0].astype(int)))
        if not set(names) & set(detector.names):  # it is being taught other classes, so any of its own will do
            truth, found = Boxes.of(truth.xyxy), Boxes.of(found.xyxy)
        scores.setdefault("boxes", []).extend(box_iou(View(example.image, truth, found)))
        if instances is not None and found.outlines is not None:
            truth = from_instances(truth, np.arange(len(truth)) + 1, instances.view)
            scores.setdefault("masks", []).extend(mask_iou(View(example.image, truth, found)))
    return {kind: float(np.mean(each)) for kind, each in scores.items() if each}
