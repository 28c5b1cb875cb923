"""What a back end gives the detector."""

from typing import Protocol

from ros2_ipd.arrays import Floats, Pixels

DEFAULT_IMAGE_SIZE = 640  # YOLOv5's, for a file that does not say
LEAST_STRIDE = 32  # pixels: the backbone halves the image five times


class Network(Protocol):
    """A loaded model. Several threads may call it at once."""

    backend: str
    precision: str
    names: list[str]
    """Class names, where the file has them."""
    image_size: int
    """The side that it was trained for."""
    stride: int
    fixed_shape: tuple[int, int] | None
    """Width and height, if it takes no others."""

    def __call__(self, image: Pixels) -> Floats:
        """The head's output for (H, W) grey pixels, or (H, W, 3) with red first."""
        ...
