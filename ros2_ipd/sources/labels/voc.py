"""Pascal VOC: an XML file for each image."""

import math
import re
from pathlib import Path
from xml.etree import ElementTree

from ros2_ipd.arrays import Size
from ros2_ipd.boxes import Boxes
from ros2_ipd.errors import FrameError, in_a_file
from ros2_ipd.skips import Skip
from ros2_ipd.sources.labels.shapes import Shape, Shapes, around_turned

HEAD_BYTES = 4096
_ROOT = re.compile(rb"<annotation[\s>/]")


def is_voc(path: Path) -> bool:
    """By its root. CVAT's own XML has `annotations`."""
    with path.open("rb") as stream:
        return bool(_ROOT.search(stream.read(HEAD_BYTES).replace(b"\0", b"")))


@in_a_file(Skip.BAD_LABELS)
def read_voc(path: Path, size: Size | None) -> Boxes:
    try:
        root = ElementTree.parse(path).getroot()
        width, height = (round(_number(root, f"size/{side}", "0")) for side in ("width", "height"))
        # The VOC challenge numbers its pixels from 1, and counts the last one in. Labelling tools give corners.
        first_pixel = 1 if "VOC" in root.findtext("source/annotation", "") else 0
        shapes = [_shape(entry, first_pixel) for entry in root.findall("object")]
    except (ElementTree.ParseError, ValueError, LookupError) as error:
        raise FrameError(Skip.BAD_LABELS, f"{path} is not readable Pascal VOC: {error}.") from None
    return Shapes(str(path), (width, height) if width and height else None, shapes)(size)


def _shape(entry: ElementTree.Element, first_pixel: int) -> Shape:
    name = (entry.findtext("name") or "").strip() or "0"
    if entry.find("robndbox") is not None:
        x, y, width, height, radians = (_number(entry, f"robndbox/{key}") for key in ("cx", "cy", "w", "h", "angle"))
        return Shape(around_turned(x, y, width, height, radians), name)
    x0, y0, x1, y1 = (_number(entry, f"bndbox/{key}") for key in ("xmin", "ymin", "xmax", "ymax"))
    if x1 < x0 or y1 < y0:
        raise ValueError(f"a box of {name!r} ends before it begins")
    x0, y0 = x0 - first_pixel, y0 - first_pixel
    track = entry.findtext("attributes/attribute[name='track_id']/value", "")
    if degrees := _number(entry, "attributes/attribute[name='rotation']/value", "0"):
        return Shape(
            around_turned((x0 + x1) / 2, (y0 + y1) / 2, x1 - x0, y1 - y0, math.radians(degrees)), name, id=track
        )
    return Shape((x0, y0, x1, y1), name, id=track)


def _number(entry: ElementTree.Element, path: str, default: str = "") -> float:
    text = (entry.findtext(path) or "").strip() or default
    if not text:
        raise ValueError(f"an object lacks {path}")
    if not math.isfinite(value := float(text)):
        raise ValueError(f"{path} is {text}")
    return value
