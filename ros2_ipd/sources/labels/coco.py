"""COCO JSON, as CVAT, Label Studio and Roboflow export it."""

import json
import math
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from pydantic import BaseModel, ConfigDict, Field, FiniteFloat, NonNegativeInt, ValidationError

from ros2_ipd.arrays import Floats
from ros2_ipd.boxes import paired_iou
from ros2_ipd.errors import IpdError
from ros2_ipd.limits import MAX_PIXELS
from ros2_ipd.settings.base import explain
from ros2_ipd.sources.labels.masks import run_length_outline
from ros2_ipd.sources.labels.shapes import Corners, Shape, Shapes, around_turned

FEWEST_CORNERS = 3
PIECES_OF_A_CROWD = 3  # one rock that is partly hidden may be in two
SAME_SHAPE = 0.4  # the IoU of a box with that around its own polygon
SMALLEST_CHECKED = 4  # pixels; a tool that rounds boxes may move a smaller one by more than that
AS_ONE = "masks marked iscrowd, as CVAT marks every mask, are read as single objects"
LEFT_OUT = "regions marked iscrowd or ignore are left out"


class _Entry(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)


class _Image(_Entry):
    id: str
    file_name: str
    width: int | None = None
    height: int | None = None


class _RunLengths(_Entry):
    size: tuple[NonNegativeInt, NonNegativeInt]
    counts: list[NonNegativeInt] | str


class _Attributes(_Entry):
    rotation: FiniteFloat = 0.0
    track_id: str | None = None


class _Annotation(_Entry):
    image_id: str
    category_id: str
    bbox: list[FiniteFloat] | None = None
    segmentation: list[list[FiniteFloat]] | list[FiniteFloat] | _RunLengths | None = None
    score: FiniteFloat = 1.0
    iscrowd: bool | None = False
    ignore: bool | None = False
    attributes: _Attributes | None = None


class _Category(_Entry):
    id: str
    name: str


class _File(_Entry):
    images: list[_Image]
    annotations: list[_Annotation]
    categories: list[_Category] = Field([])


def read_coco(path: Path, scored: bool = False) -> list[tuple[str, Shapes]]:
    """Each image's file name and labels. JSON of another kind gives none."""
    text = path.read_text("utf-8-sig", errors="replace")
    if '"annotations"' not in text or '"images"' not in text:
        return []
    try:
        coco = _File.model_validate(json.loads(text))
    except ValidationError as error:
        raise IpdError(f"{path} is not COCO JSON: {explain(error)}") from None
    except (ValueError, RecursionError) as error:
        raise IpdError(f"{path} is not valid JSON: {error}.") from None
    names = {category.id: category.name.strip() for category in coco.categories}
    found: dict[str, tuple[list[Shape], list[str]]] = {image.id: ([], []) for image in coco.images}
    if len(found) < len(coco.images) or len(names) < len({(each.id, each.name) for each in coco.categories}):
        raise IpdError(f"{path}: two {'images' if len(found) < len(coco.images) else 'categories'} have the same id.")
    for number, annotation in enumerate(coco.annotations):
        where = f"{path}: annotations.{number}"
        if annotation.image_id not in found:
            raise IpdError(f"{where} is of image {annotation.image_id}, which is not listed.")
        shapes, remarks = found[annotation.image_id]
        shape = _shape(annotation, names.get(annotation.category_id, annotation.category_id), where)
        if annotation.ignore or (annotation.iscrowd and _is_a_crowd(annotation, shape, where)):
            remarks.append(LEFT_OUT)
            continue
        shapes.append(shape)
        remarks += [AS_ONE] if annotation.iscrowd else []
        remarks += (
            ["boxes have no score, and count as certain"]
            if scored and "score" not in annotation.model_fields_set
            else []
        )
    return [
        (
            image.file_name.strip().replace("\\", "/"),
            Shapes(
                f"{path}: {image.file_name}",
                (image.width, image.height) if image.width and image.height else None,
                *found[image.id],
            ),
        )
        for image in coco.images
    ]


def _shape(annotation: _Annotation, name: str, where: str) -> Shape:
    attributes, outline = annotation.attributes or _Attributes(), annotation.segmentation
    runs = outline.model_dump() if isinstance(outline, _RunLengths) else None
    polygons = [] if runs else _polygons(outline, where)
    if runs and (math.prod(runs["size"]) > MAX_PIXELS or not _fills_its_size(runs)):
        raise IpdError(f"{where} has a mask whose run lengths do not fit its size.")
    if annotation.bbox:
        # CVAT gives a turned box as it was before the turn. Its other shapes have outlines, and boxes around those.
        xyxy = _corners(annotation.bbox, 0 if runs or polygons else attributes.rotation, where)
        if polygons and _disagree(xyxy, _around(polygons)):
            raise IpdError(f"{where} has a bbox that is not around its polygon. A bbox is left, top, width and height.")
    elif runs or polygons:
        xyxy = run_length_outline(runs, where).patch.xyxy if runs else _around(polygons)
    else:
        raise IpdError(f"{where} has neither a bbox nor a segmentation.")
    return Shape(xyxy, name, annotation.score, attributes.track_id or "", polygons, runs)


def _polygons(segmentation: Any, where: str) -> list[Floats]:
    rings = segmentation if segmentation and isinstance(segmentation[0], list) else [segmentation or []]
    if any(len(ring) % 2 for ring in rings):
        raise IpdError(f"{where} has a polygon with an odd number of values.")
    return [np.reshape(ring, (-1, 2)) for ring in rings if len(ring) >= 2 * FEWEST_CORNERS]


def _fills_its_size(runs: dict[str, Any]) -> bool:
    return isinstance(runs["counts"], str) or sum(runs["counts"]) == math.prod(runs["size"])


def _corners(bbox: list[float], degrees: float, where: str) -> Corners:
    if len(bbox) != 4:
        raise IpdError(f"{where} has a bbox of {len(bbox)} values. It is left, top, width and height.")
    x, y, width, height = bbox
    if min(width, height) < 0:
        raise IpdError(f"{where} has a negative width or height.")
    if degrees:
        return around_turned(x + width / 2, y + height / 2, width, height, math.radians(degrees))
    return x, y, x + width, y + height


def _around(polygons: list[Floats]) -> Corners:
    (x0, y0), (x1, y1) = (extreme(np.vstack(polygons), axis=0).tolist() for extreme in (np.min, np.max))
    return x0, y0, x1, y1


def _disagree(box: Corners, around: Corners) -> bool:
    is_small = min(around[2] - around[0], around[3] - around[1]) < SMALLEST_CHECKED
    return not is_small and bool(paired_iou(np.array(box), np.array(around)) < SAME_SHAPE)


def _is_a_crowd(annotation: _Annotation, shape: Shape, where: str) -> bool:
    """In COCO itself the mark is for many objects in one mask. CVAT, which adds attributes, puts it on every mask."""
    if not shape.runs or annotation.attributes:
        return not shape.runs
    pixels = run_length_outline(shape.runs, where).patch.pixels
    return bool(pixels.size) and cv2.connectedComponents(np.ascontiguousarray(pixels, np.uint8))[0] > PIECES_OF_A_CROWD
