"""A camera's calibration, from a CameraInfo message or from the YAML that camera_calibration or OpenCV writes."""

import json
import re
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from ros2_ipd.camera.opencv_calibration import is_from_opencv, read_opencv_calibration
from ros2_ipd.errors import IpdError
from ros2_ipd.files import read_yaml
from ros2_ipd.settings.base import explain

SECOND_CAMERA = re.compile(r"(?<![a-z])right|infra2|(?<![a-z])ir2", re.IGNORECASE)  # in the name of its frame
_IN_YAML = {"k": "camera_matrix", "d": "distortion_coefficients", "r": "rectification_matrix", "p": "projection_matrix"}


class Calibration(BaseModel):
    """The fields of CameraInfo. Matrices are flat, row by row."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False, validate_default=True)

    width: int
    height: int
    k: tuple[float, ...] = Field(min_length=9, max_length=9)
    d: tuple[float, ...] = ()
    r: tuple[float, ...] = Field((0.0,) * 9, min_length=9, max_length=9)
    p: tuple[float, ...] = Field((0.0,) * 12, min_length=12, max_length=12)
    distortion_model: str = "plumb_bob"
    binning: tuple[int, int] = (0, 0)
    roi: tuple[int, int, int, int] = (0, 0, 0, 0)
    """x, y, width and height."""

    @property
    def baseline(self) -> tuple[float, float, float]:
        """Where the rectified camera lies in the frame of a stereo pair's first one, which CameraInfo is to name."""
        return -self.p[3] / (self.p[0] or 1), -self.p[7] / (self.p[5] or 1), 0.0  # `Camera` refuses a focal length of 0

    def without_baseline(self) -> "Calibration":
        """For a second camera that has a frame of its own, as many drivers give it."""
        return self.model_copy(
            update={"p": tuple(0.0 if place in (3, 7) else each for place, each in enumerate(self.p))}
        )


def decode_calibration(message: Any, source: str) -> Calibration:
    """ROS 1 names the matrices in capitals."""
    matrices = {name: list(getattr(message, name if hasattr(message, name) else name.upper())) for name in _IN_YAML}
    roi = message.roi
    fields = {
        "binning": (message.binning_x, message.binning_y),
        "roi": (roi.x_offset, roi.y_offset, roi.width, roi.height),
    }
    fields |= {name: getattr(message, name) for name in ("width", "height", "distortion_model")}
    calibration = _checked({**matrices, **fields}, source)
    return calibration.without_baseline() if SECOND_CAMERA.search(message.header.frame_id) else calibration


def read_calibration(path: Path) -> Calibration:
    content = read_opencv_calibration(path) if is_from_opencv(path.read_bytes()) else read_yaml(path)
    missing = [key for key in ("image_width", "image_height", "camera_matrix") if key not in content]
    if missing:
        raise IpdError(f"{path} is no ROS camera calibration: it lacks {', '.join(missing)}.")
    fields = {name: content[key] for name, key in _IN_YAML.items() if key in content}
    fields = {name: value.get("data") if isinstance(value, dict) else value for name, value in fields.items()}
    fields |= {key: content[key] for key in ("distortion_model", "binning", "roi") if key in content}
    return _checked({**fields, "width": content["image_width"], "height": content["image_height"]}, str(path))


def format_calibration(calibration: Calibration) -> str:
    """The YAML that `read_calibration` and ROS's camera_info_manager read."""
    content: dict[str, Any] = {
        "image_width": calibration.width,
        "image_height": calibration.height,
        "camera_name": "camera",
    }
    for name, key in _IN_YAML.items():
        values = getattr(calibration, name)
        rows = 1 if name == "d" else 3
        content[key] = {"rows": rows, "cols": len(values) // rows, "data": values}
    content |= calibration.model_dump(include={"distortion_model", "binning", "roi"})
    return "".join(f"{key}: {json.dumps(value)}\n" for key, value in content.items())


def _checked(fields: dict[str, Any], source: str) -> Calibration:
    try:
        return Calibration.model_validate(fields)
    except ValidationError as error:
        raise IpdError(f"{source} is no usable camera calibration: {explain(error)}") from None
