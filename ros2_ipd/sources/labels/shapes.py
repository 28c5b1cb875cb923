"""One image's labels in pixels, as COCO and Pascal VOC give them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from ros2_ipd.arrays import Floats, Size
from ros2_ipd.boxes import Boxes
from ros2_ipd.errors import FrameError, in_a_file
from ros2_ipd.fingerprint import fingerprint
from ros2_ipd.outlines import Outline
from ros2_ipd.skips import Skip
from ros2_ipd.sources.labels.fitting import NOMINAL_SIZE, fit_to_image
from ros2_ipd.sources.labels.masks import polygon_outline, run_length_outline

Corners = tuple[float, float, float, float]


class Shape(NamedTuple):
    xyxy: Corners
    name: str
    score: float = 1.0
    id: str = ""
    polygons: Sequence[Floats] = ()
    runs: dict[str, Any] | None = None


@dataclass(frozen=True)
class Shapes:
    """A `BoxLoader`, for an image of `size` where the file gives one."""

    source: str
    size: Size | None
    shapes: Sequence[Shape]
    remarks: Sequence[str] = ()

    @in_a_file(Skip.BAD_LABELS)
    def __call__(self, size: Size | None) -> Boxes:
        if self.size and size and self.size != size:
            made, found = (f"{width}x{height}" for width, height in (self.size, size))
            raise FrameError(Skip.BAD_LABELS, f"{self.source} was labelled at {made}, and the image is {found}.")
        size = size or self.size
        columns = ([getattr(shape, name) for shape in self.shapes] for name in ("xyxy", "name", "score", "id"))
        xyxy, classes, scores, ids = columns
        boxes = Boxes.of(xyxy, classes, scores, ids, [self._outline(shape, size) for shape in self.shapes])
        return fit_to_image(replace(boxes, remarks=self.remarks), size, self.source)

    def fingerprint(self) -> str:
        described = (repr(shape._replace(polygons=())) for shape in self.shapes)
        return fingerprint([*described, *(polygon.tobytes() for shape in self.shapes for polygon in shape.polygons)])

    def _outline(self, shape: Shape, size: Size | None) -> Outline | None:
        if shape.runs:
            height, width = shape.runs["size"]
            if size and (width, height) != size:
                raise FrameError(
                    Skip.BAD_LABELS, f"{self.source}: a mask is {width}x{height}, and the image {size[0]}x{size[1]}."
                )
            return run_length_outline(shape.runs, self.source)
        return polygon_outline(shape.polygons, size or NOMINAL_SIZE) if shape.polygons else None


def around_turned(x: float, y: float, width: float, height: float, radians: float) -> Corners:
    """The upright box around one that is turned about its centre, x and y."""
    cos, sin = abs(math.cos(radians)), abs(math.sin(radians))
    across, down = (cos * width + sin * height) / 2, (sin * width + cos * height) / 2
    return x - across, y - down, x + across, y + down
