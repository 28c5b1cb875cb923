"""YOLO text: one box or polygon a line, in shares of the image's width and height."""

import math
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ros2_ipd.arrays import Floats, Size
from ros2_ipd.boxes import Boxes
from ros2_ipd.errors import FrameError, in_a_file
from ros2_ipd.limits import MAX_BOXES
from ros2_ipd.skips import Skip
from ros2_ipd.sources.labels.data_set import DataSet
from ros2_ipd.sources.labels.fitting import NOMINAL_SIZE, fit_to_image
from ros2_ipd.sources.labels.keypoints import BOX, keypoint_values
from ros2_ipd.sources.labels.masks import polygon_outline
from ros2_ipd.sources.sampling import spread

OVERHANG = 0.5  # how far outside the image, as a share of it, a polygon's corner may lie
ROUNDING = 0.001  # the same for a box's values
SAMPLED_FILES = 200
AS_KEYPOINTS = "lines are read as a box with keypoints, which are not used"


class _Line(NamedTuple):
    name: str
    shape: list[float]
    score: float
    id: str


@dataclass(frozen=True)
class YoloFile:
    """A `BoxLoader`. `scored` lines have a confidence after their shape. `keypoints` values follow each box."""

    path: Path
    names: Sequence[str] = ()
    scored: bool = False
    keypoints: int = 0
    guessed: bool = False

    @in_a_file(Skip.BAD_LABELS)
    def __call__(self, size: Size | None) -> Boxes:
        size = size or NOMINAL_SIZE
        lines, corners = [], []
        for number, words in self.rows().items():
            try:
                lines.append(self._line(words))
                corners.append(_corners(lines[-1].shape, self.scored))
            except ValueError as error:
                raise FrameError(Skip.BAD_LABELS, f"{self.path}, line {number}: {error}") from None
        if track := _repeated_id(lines):
            raise FrameError(
                Skip.BAD_LABELS,
                f"{self.path}: two lines have the extra value {track}, so it is no track id. "
                "An angle or a label's confidence is not read.",
            )
        boxes = Boxes.of(
            np.reshape(corners, (-1, 4)) * (*size, *size),
            [line.name for line in lines],
            [line.score for line in lines],
            [line.id for line in lines],
            [
                polygon_outline([np.reshape(line.shape, (-1, 2)) * size], size) if line.shape[BOX:] else None
                for line in lines
            ],
        )
        return fit_to_image(
            replace(boxes, remarks=[AS_KEYPOINTS] * len(lines)) if self.guessed else boxes, size, str(self.path)
        )

    def plain_predictions(self) -> Floats:
        """The five values of each line that has as many, in the order in which they stand."""
        return np.array([words[1:] for words in self.rows().values() if len(words) == BOX + 2], float).reshape(
            -1, BOX + 1
        )

    def is_empty(self) -> bool:
        return self.path.is_file() and not self.rows()

    def rows(self) -> dict[int, list[str]]:
        lines = self.path.read_text("utf-8-sig", errors="replace").splitlines()
        return {number: words for number, line in enumerate(lines, 1) if (words := line.partition("#")[0].split())}

    def _line(self, words: list[str]) -> _Line:
        """A tracker's id is a whole number at the end, or in labels, before the box."""
        name, cells, track = _class_name(words[0], self.names), words[1:], ""
        values = [_number(cell) for cell in cells]
        if self.keypoints and len(values) < BOX + self.keypoints:
            raise ValueError(f"a box and its keypoints are {BOX + self.keypoints} values, and there are {len(values)}.")
        del values[BOX : BOX + self.keypoints], cells[BOX : BOX + self.keypoints]
        if len(values) > BOX + self.scored and (len(values) + self.scored) % 2:
            at_the_end, at_the_start = (_is_whole(cells[place]) for place in (-1, 0))
            if len(values) == BOX + 1 and at_the_start and (not at_the_end or values[0] > 1):
                track = str(int(values.pop(0)))
            elif at_the_end:
                track = str(int(values.pop()))
        score = _confidence(values) if self.scored else 1.0
        if self.keypoints and len(values) > BOX:
            raise ValueError(f"there are {len(values) - BOX} more values than a box and its keypoints have.")
        return _Line(name, values, score, track)


def read_yolo(paths: Sequence[Path], data_set: DataSet, scored: bool) -> list[YoloFile]:
    """The files of one folder, which are all read in one way."""
    rows: list[list[str]] = []
    for path in spread(paths, SAMPLED_FILES):
        with suppress(OSError):  # reading its labels says why
            rows += islice(YoloFile(path).rows().values(), MAX_BOXES)
    keypoints = keypoint_values(rows, scored, data_set.keypoint_values)
    guessed = keypoints not in (0, data_set.keypoint_values)
    return [YoloFile(path, data_set.names, scored, keypoints, guessed) for path in paths]


def format_yolo(boxes: Boxes, size: tuple[int, int], names: Sequence[str]) -> str:
    """The text of a label file. A class is written as its place in `names`."""
    lines = []
    for (x0, y0, x1, y1), name in zip(boxes.xyxy / (*size, *size), boxes.classes, strict=True):
        lines.append(f"{names.index(name)} {(x0 + x1) / 2:.7f} {(y0 + y1) / 2:.7f} {x1 - x0:.7f} {y1 - y0:.7f}\n")
    return "".join(lines)


def _repeated_id(lines: Sequence[_Line]) -> str:
    counts = Counter((line.name, line.id) for line in lines if line.id.isdecimal())
    return next((track for (_, track), count in counts.items() if count > 1), "")


def _is_whole(word: str) -> bool:
    return word.removeprefix("-").isdecimal()


def _number(word: str) -> float:
    try:
        value = float(word)
    except ValueError:
        value = math.nan
    if not math.isfinite(value):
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
        raise ValueError(
            "a prediction is `class x y width height confidence`, with a confidence from 0 to 1. "
            "ultralytics writes it with save_conf=True."
        )
    return values.pop()


def _corners(values: list[float], scored: bool) -> tuple[float, float, float, float]:
    """A detection that was cut at the image's edge may have no area left."""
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
    shorter_side = min(corners[2] - corners[0], corners[3] - corners[1])
    if shorter_side < 0 or not (shorter_side or scored):
        raise ValueError("the box's width and height must be above 0.")
    if min(values) < -overhang or max(values) > 1 + overhang:
        raise ValueError(
            f"{max(values, key=lambda value: abs(value - 0.5)):g} is outside 0 to 1. "
            "YOLO labels are shares of the image's width and height, not pixels."
        )
    return corners
