"""A camera's calibration, from a CameraInfo message or from the YAML that camera_calibration writes."""

import json
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from ros2_ipd.errors import IpdError
from ros2_ipd.files import read_yaml
from ros2_ipd.settings.base import explain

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


def decode_calibration(message: Any, source: str) -> Calibration:
    """ROS 1 names the matrices in capitals."""
    matrices = {name: list(getattr(message, name if hasattr(message, name) else name.upper())) for name in _IN_YAML}
    roi = message.roi
    fields = {
        "binning": (message.binning_x, message.binning_y),
        "roi": (roi.x_offset, roi.y_offset, roi.width, roi.height),
    }
    fields |= {name: getattr(message, name) for name in ("width", "height", "distortion_model")}
    return _checked({**matrices, **fields}, source)


def read_calibration(path: Path) -> Calibration:
    content = read_yaml(path)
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
