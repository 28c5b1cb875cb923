"""The YAML and XML that OpenCV's FileStorage writes."""

import re
from pathlib import Path
from typing import Any

import cv2

from ros2_ipd.errors import IpdError

SPELLINGS = {
    "image_width": "(image)?width",
    "image_height": "(image)?height",
    "camera_matrix": "cameramatrix|intrinsics?(matrix)?|k|m|mtx",
    "distortion_coefficients": "dist(ortion)?(coeff?s?|coefficients)?|d",
    "rectification_matrix": "rect(ification)?(matrix)?|r",
    "projection_matrix": "proj(ection)?(matrix)?|p",
    "distortion_model": "distortionmodel",
    "fisheye_model": "fisheye(model)?",
}
FISHEYE_COEFFICIENTS = 4


def is_from_opencv(content: bytes) -> bool:
    return b"opencv-matrix" in content or content.lstrip(b"\xef\xbb\xbf").startswith(b"%YAML:")


def read_opencv_calibration(path: Path) -> dict[str, Any]:
    """Under the keys of ROS's YAML."""
    try:
        storage = cv2.FileStorage(
            path.read_text("utf-8-sig", errors="replace"), cv2.FILE_STORAGE_READ | cv2.FILE_STORAGE_MEMORY
        )
        content: dict[str, Any] = {}
        for key in storage.root().keys():  # noqa: SIM118 (it is no dict)
            plain = re.sub(r"[^a-z0-9]", "", key.lower())
            if name := next((name for name, spelling in SPELLINGS.items() if re.fullmatch(spelling, plain)), None):
                content[name] = _value(storage.getNode(key))
            elif re.search(r"dist|^([dkp](\d|l|r|left|right)|kc|xi)$", plain):
                raise IpdError(f"{path} has {key}, which is not read. Give the lens as distortion_coefficients.")
    except (cv2.error, SystemError):
        raise IpdError(f"{path} is not a file that OpenCV's FileStorage can read.") from None
    if "projection_matrix" not in content:  # an R without a P is the pose of a board, or of another camera
        content.pop("rectification_matrix", None)
    if content.get("fisheye_model"):
        content.setdefault("distortion_model", "equidistant")
    coefficients = content.get("distortion_coefficients")
    is_known = {"distortion_model", "fisheye_model"} & content.keys()
    if isinstance(coefficients, list) and len(coefficients) == FISHEYE_COEFFICIENTS and not is_known:
        raise IpdError(
            f"{path} has four coefficients, as two lens models do. Add distortion_model: plumb_bob, or equidistant."
        )
    return content


def _value(node: Any) -> Any:
    if node.isMap():
        return _value(node.getNode("data"))
    if node.isSeq():
        return [node.at(place).real() for place in range(node.size())]
    return node.string() if node.isString() else node.real()
