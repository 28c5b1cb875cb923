"""Names for the array types that cross module boundaries."""

from typing import Any

from numpy.typing import NDArray

Array = NDArray[Any]
Floats = NDArray[Any]
Ints = NDArray[Any]
"""The dtypes are for the reader only: the stubs of NumPy and OpenCV lose them in most operations."""
Pixels = NDArray[Any]
"""An 8-bit picture: (H, W) grey or (H, W, 3) in blue, green, red order."""
Size = tuple[int, int]
"""An image's width and height."""


def size_of(pixels: Array) -> Size:
    return pixels.shape[1], pixels.shape[0]
