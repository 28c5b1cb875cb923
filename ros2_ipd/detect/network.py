"""What a back end gives the detector."""

from collections.abc import Mapping
from typing import Any, NamedTuple, Protocol

import numpy as np

from ros2_ipd.arrays import Floats, Pixels

DEFAULT_IMAGE_SIZE = 640  # YOLOv5's, for a file that does not say
LEAST_STRIDE = 32  # pixels: the backbone halves the image five times
TRANSFORMER_HEAD = "RTDETRDecoder"


class Facts(NamedTuple):
    """What a model's file says of it."""

    names: list[str]
    """Of its classes, where it has them."""
    image_size: int
    """The side that it was trained for."""
    stride: int
    channels: int = 3
    task: str = ""
    """Ultralytics' word for it, such as detect, segment or pose."""
    head: str = ""
    end2end: bool = False
    """Whether it suppresses duplicates itself."""

    @classmethod
    def of(cls, metadata: Mapping[str, Any]) -> "Facts":
        """From the keys that ultralytics' exports have."""
        names = metadata.get("names") or []
        return cls(
            list(map(str, names.values() if isinstance(names, dict) else names)),
            int(np.max(metadata.get("imgsz") or DEFAULT_IMAGE_SIZE)),
            max(LEAST_STRIDE, int(metadata.get("stride", LEAST_STRIDE))),
            int(metadata.get("channels", 3)),
            str(metadata.get("task", "")),
            str(metadata.get("head", "")),
            bool(metadata.get("end2end") or metadata.get("args", {}).get("nms")),
        )


class Network(Protocol):
    """A loaded model. Several threads may call it at once."""

    backend: str
    precision: str
    runtime: str
    """The library's version and the processor, on which the last digits of its boxes depend."""
    facts: Facts
    fixed_shape: tuple[int, int] | None
    """Width and height, if it takes no others."""

    def __call__(self, image: Pixels) -> list[Floats]:
        """The head's outputs for (H, W) grey pixels, or (H, W, 3) with red first."""
        ...
