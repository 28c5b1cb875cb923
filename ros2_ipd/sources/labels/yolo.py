"""YOLO text: one box or polygon a line, in shares of the image's width and height."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ros2_ipd.arrays import Size
from ros2_ipd.boxes import Boxes
from ros2_ipd.errors import FrameError, in_a_file
from ros2_ipd.skips import Skip
from ros2_ipd.sources.labels.fitting import NOMINAL_SIZE, fit_to_image
from ros2_ipd.sources.labels.masks import polygon_outline

OVERHANG = 0.5  # how far outside the image, as a share of it, a polygon's corner may lie
ROUNDING = 0.001  # the same for a box's values


@in_a_file(Skip.BAD_LABELS)
def read_yolo(path: Path, size: Size | None, names: Sequence[str] = (), scored: bool = False) -> Boxes:
    """Boxes in pixels of an image of `size`. `scored` lines end with a confidence."""
    size = size or NOMINAL_SIZE
    classes, corners, scores, outlines = [], [], [], []
    for number, line in enumerate(path.read_text("utf-8-sig", errors="replace").splitlines(), 1):
        if not (words := line.partition("#")[0].split()):
            continue
        try:
            classes.append(_class_name(words[0], names))
            values = [_number(word) for word in words[1:]]
            scores.append(_confidence(values) if scored else 1.0)
            corners.append(_corners(values))
            outlines.append(polygon_outline([np.reshape(values, (-1, 2)) * size], size) if len(values) > 4 else None)
        except ValueError as error:
            raise FrameError(Skip.BAD_LABELS, f"{path}, line {number}: {error}") from None
    boxes = Boxes.of(np.reshape(corners, (-1, 4)) * (*size, *size), classes, scores, outlines=outlines)
    return fit_to_image(boxes, size, str(path))


def format_yolo(boxes: Boxes, size: tuple[int, int], names: Sequence[str]) -> str:
    """The text of a label file. A class is written as its place in `names`."""
    lines = []
    for (x0, y0, x1, y1), name in zip(boxes.xyxy / (*size, *size), boxes.classes, strict=True):
        lines.append(f"{names.index(name)} {(x0 + x1) / 2:.7f} {(y0 + y1) / 2:.7f} {x1 - x0:.7f} {y1 - y0:.7f}\n")
    return "".join(lines)


def _number(word: str) -> float:
    try:
        value = float(word)
    except ValueError:
        value = np.nan
    if not np.isfinite(value):
        raise ValueError(f"{word[:40]!r} is not a number. Use spaces between values and a point for decimals.")
    return value


def _class_name(word: str, names: Sequence[str]) -> str:
    if word[0].isalpha() and word.replace("_", "").replace("-", "").isalnum():
        return word
    index = _number(word)
    if index < 0 or not index.is_integer():
        raise ValueError(f"the class {word!r} is not a whole number. A line starts with its class.")
    if names and index >= len(names):
        raise ValueError(f"class {word} is not in the folder's class list ({', '.join(names)}), which counts from 0.")
    return names[int(index)] if names else str(int(index))


def _confidence(values: list[float]) -> float:
    if len(values) % 2 == 0 or not 0 <= values[-1] <= 1:
        raise ValueError("a prediction is `class x y width height confidence`, with a confidence from 0 to 1.")
    return values.pop()


def _corners(values: list[float]) -> tuple[float, float, float, float]:
    if len(values) < 4 or len(values) % 2:
        raise ValueError(
            f"expected `class x y width height` or a polygon, and found {len(values)} values after the class."
        )
    if len(values) == 4:
        x, y, width, height = values
        corners, overhang = (x - width / 2, y - height / 2, x + width / 2, y + height / 2), ROUNDING
    else:
        xs, ys = values[::2], values[1::2]
        corners, overhang = (min(xs), min(ys), max(xs), max(ys)), OVERHANG
    if corners[2] <= corners[0] or corners[3] <= corners[1]:
        raise ValueError("the box's width and height must be above 0.")
    if min(values) < -overhang or max(values) > 1 + overhang:
        raise ValueError(
            f"{max(values, key=lambda value: abs(value - 0.5)):g} is outside 0 to 1. "
            "YOLO labels are shares of the image's width and height, not pixels."
        )
    return corners
