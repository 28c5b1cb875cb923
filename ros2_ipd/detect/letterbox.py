"""An image as a network takes it, and the way back for its boxes and masks."""

from typing import Any, NamedTuple

import cv2
import numpy as np

from ros2_ipd.arrays import Floats, Ints, Pixels, Size, size_of
from ros2_ipd.detect.network import TRANSFORMER_HEAD, Network
from ros2_ipd.outlines import NOTHING, Patch, cropped

PADDING = (114, 114, 114)  # the grey that YOLO is trained with


class Letterbox(NamedTuple):
    """Where an image of `size` lies in the network's input. All are x, y."""

    size: Size
    inner: Ints
    corner: Ints
    outer: Size

    @classmethod
    def of(cls, size: Size, side: int, network: Network) -> "Letterbox":
        room = np.array(network.fixed_shape or (side, side))
        fitted = np.maximum(np.rint(np.multiply(size, (room / size).min())), 1).astype(int)
        inner = room if network.facts.head == TRANSFORMER_HEAD else fitted  # which is trained on stretched images
        padding = room - inner if network.fixed_shape else (room - inner) % network.facts.stride
        return cls(size, inner, padding // 2, tuple((inner + padding).tolist()))

    def picture(self, image: Pixels, channels: int) -> Pixels:
        """Grey, or red first."""
        if channels == 1 and image.ndim == 3:
            image = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)
        (left, top), (right, bottom) = self.corner, self.outer - self.inner - self.corner
        fitted = _grey_or_red_first(cv2.resize(image, self.inner.tolist()))
        padded: Any = cv2.copyMakeBorder(fitted, top, bottom, left, right, cv2.BORDER_CONSTANT, value=PADDING)
        return np.asarray(padded)

    def boxes(self, xyxy: Floats) -> Floats:
        """In the image's own pixels."""
        corners = (xyxy.reshape(-1, 2, 2) - self.corner) / (self.inner / self.size)
        return np.asarray(corners.clip(0, self.size).reshape(-1, 4))

    def mask(self, prototypes: Floats, coefficients: Floats, xyxy: Floats) -> Patch:
        """Within a box of the image's own pixels. Only the prototypes' cells under it are mixed and enlarged."""
        x0, y0, x1, y1 = np.ceil(xyxy).astype(int).tolist()
        if x1 <= x0 or y1 <= y0:
            return NOTHING
        cells = size_of(prototypes[0])
        (across, columns), (down, rows) = (
            self._enlargement(np.arange(*span), axis, cells[axis]) for axis, span in enumerate(((x0, x1), (y0, y1)))
        )
        logits = np.tensordot(coefficients.astype(np.float32), prototypes[:, rows, columns], 1)
        return cropped(down @ logits @ across.T > 0, x0, y0)

    def _enlargement(self, pixels: Ints, axis: int, cells: int) -> tuple[Floats, slice]:
        """The bilinear weights of a run of cells at each of the `pixels`, along one axis."""
        in_input = self.corner[axis] + (pixels + 0.5) * self.inner[axis] / self.size[axis]
        places = (in_input * cells / self.outer[axis] - 0.5).clip(0, cells - 1)
        first, last = int(places[0]), int(np.ceil(places[-1]))
        weights = np.maximum(1 - np.abs(places[:, None] - np.arange(first, last + 1)), 0)
        return weights.astype(np.float32), slice(first, last + 1)


def _grey_or_red_first(image: Pixels) -> Pixels:
    """A grey picture takes the quicker path however it was stored, and so always gives the same boxes."""
    if image.ndim == 2:
        return image
    blue, green, red = cv2.split(image)
    return green if np.array_equal(blue, green) and np.array_equal(red, green) else cv2.merge([red, green, blue])
