"""COCO JSON, as CVAT, Label Studio and Roboflow export it."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import BaseModel, FiniteFloat, NonNegativeInt, ValidationError

from ros2_ipd.arrays import Size
from ros2_ipd.boxes import Boxes
from ros2_ipd.errors import FrameError, IpdError, in_a_file
from ros2_ipd.fingerprint import fingerprint
from ros2_ipd.outlines import Outline, with_outlines
from ros2_ipd.settings.base import explain
from ros2_ipd.skips import Skip
from ros2_ipd.sources.labels.fitting import NOMINAL_SIZE, fit_to_image
from ros2_ipd.sources.labels.masks import polygon_outline, run_length_outline


class _Image(BaseModel):
    id: int | str
    file_name: str
    width: int | None = None
    height: int | None = None


class _RunLengths(BaseModel):
    size: tuple[NonNegativeInt, NonNegativeInt]
    counts: list[NonNegativeInt] | str


Segmentation = list[list[FiniteFloat]] | list[FiniteFloat] | _RunLengths | None


class _Annotation(BaseModel):
    image_id: int | str
    category_id: int | str
    bbox: tuple[FiniteFloat, FiniteFloat, FiniteFloat, FiniteFloat]
    segmentation: Segmentation = None
    score: FiniteFloat = 1.0
    iscrowd: bool | None = False
    attributes: dict[str, Any] = {}


class _Category(BaseModel):
    id: int | str
    name: str


class _File(BaseModel):
    images: list[_Image]
    annotations: list[_Annotation]
    categories: list[_Category] = []


@dataclass(frozen=True)
class CocoLabels:
    """One image's boxes, in pixels of an image of `size`, where the file gives one."""

    source: str
    size: Size | None
    boxes: Boxes
    segmentations: list[Segmentation]

    @in_a_file(Skip.BAD_LABELS)
    def __call__(self, size: Size | None) -> Boxes:
        if self.size and size and self.size != size:
            made, found = (f"{width}x{height}" for width, height in (self.size, size))
            raise FrameError(Skip.BAD_LABELS, f"{self.source} was labelled at {made}, and the image is {found}.")
        size = size or self.size
        outlines = [self._outline(each, size) for each in self.segmentations]
        boxes = with_outlines(self.boxes, outlines) if any(outlines) else self.boxes
        return fit_to_image(boxes, size, self.source)

    def fingerprint(self) -> str:
        boxes, outlines = self.boxes, (repr(each) for each in self.segmentations if each)
        return fingerprint([boxes.xyxy.tobytes(), boxes.scores.tobytes(), *boxes.classes, *boxes.ids, *outlines])

    def _outline(self, segmentation: Any, size: Size | None) -> Outline | None:
        if isinstance(segmentation, _RunLengths):
            if size and segmentation.size != size[::-1]:
                sizes = *segmentation.size[::-1], *size
                raise FrameError(
                    Skip.BAD_LABELS, "{}: a mask is {}x{}, and the image {}x{}.".format(self.source, *sizes)
                )
            return run_length_outline(segmentation.model_dump(), self.source)
        rings = segmentation if segmentation and isinstance(segmentation[0], list) else [segmentation or []]
        polygons = [np.reshape(ring[: len(ring) // 2 * 2], (-1, 2)) for ring in rings if len(ring) >= 6]
        return polygon_outline(polygons, size or NOMINAL_SIZE) if polygons else None


def read_coco(path: Path) -> list[tuple[str, CocoLabels]]:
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
    names = {str(category.id): category.name.strip() for category in coco.categories}
    rows: dict[str, list[_Annotation]] = {str(image.id): [] for image in coco.images}
    if len(rows) < len(coco.images):
        raise IpdError(f"{path}: two images have the same id.")
    for number, annotation in enumerate(coco.annotations):
        if str(annotation.image_id) not in rows:
            raise IpdError(f"{path}: annotations.{number} is of image {annotation.image_id}, which is not listed.")
        if min(annotation.bbox[2:]) < 0:
            raise IpdError(f"{path}: annotations.{number} has a negative width or height.")
        if not annotation.iscrowd:
            rows[str(annotation.image_id)].append(annotation)
    labels = []
    for image in coco.images:
        found = rows[str(image.id)]
        boxes = Boxes.of(
            [(x, y, x + width, y + height) for x, y, width, height in (row.bbox for row in found)],
            [names.get(str(row.category_id), str(row.category_id)) for row in found],
            [row.score for row in found],
            [str(row.attributes.get("track_id", "")) for row in found],
        )
        size = (image.width, image.height) if image.width and image.height else None
        labels.append(
            (
                image.file_name.strip().replace("\\", "/"),
                CocoLabels(f"{path}: {image.file_name}", size, boxes, [row.segmentation for row in found]),
            )
        )
    return labels
