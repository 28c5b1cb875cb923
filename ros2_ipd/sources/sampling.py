"""What a few images say about all of a recording's."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple, TypeVar

import numpy as np

from ros2_ipd.arrays import Array, Size, size_of
from ros2_ipd.errors import FrameError
from ros2_ipd.sources.bit_depth import peak_of
from ros2_ipd.sources.capture import Capture

SAMPLED_IMAGES = 16
Item = TypeVar("Item")


class ImageFacts(NamedTuple):
    size: Size
    peak: int | None
    """The brightest value, or None for 8-bit images."""
    has_colour: bool


def spread(items: Sequence[Item], count: int) -> list[Item]:
    """Up to `count` of them, evenly from the first to the last."""
    return [items[place] for place in np.unique(np.linspace(0, len(items) - 1, count).astype(int))]


def sample_images(captures: Sequence[Capture]) -> ImageFacts | None:
    """None if none of the sample can be read."""
    images = _readable(spread(captures, SAMPLED_IMAGES))
    if (first := next(images, None)) is None:
        return None
    if (peak := peak_of(first)) is not None:
        peak = max([peak, *(peak_of(image) or 0 for image in images)])
    return ImageFacts(size_of(first), peak, first.ndim == 3 and bool((first != first[..., :1]).any()))


def _readable(captures: Sequence[Capture]) -> Iterator[Array]:
    for capture in captures:
        with suppress(FrameError):
            yield capture.image_loader()()
