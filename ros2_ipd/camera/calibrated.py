"""Between calibrations and cameras."""

from dataclasses import replace

import numpy as np

from ros2_ipd.arrays import Floats
from ros2_ipd.camera.calibration import Calibration
from ros2_ipd.camera.pinhole import Camera
from ros2_ipd.errors import IpdError

PINHOLE_MODELS = ("", "plumb_bob", "rational_polynomial")  # with no coefficients; a fisheye never is one


def camera_from(calibration: Calibration, pose: Floats, rectified: bool = False) -> Camera:
    """The camera of the raw images, or of the `rectified` ones. Lens distortion is refused, never ignored."""
    if rectified:
        matrix, turn = np.reshape(calibration.p, (3, 4)), np.reshape(calibration.r, (3, 3))
        shift = np.eye(4)
        shift[:3, :3] = turn.T if turn.any() else np.eye(3)
        # The second camera of a stereo pair has the first one's frame, and its baseline in P.
        shift[:3, 3] = shift[:3, :3] @ [-matrix[0, 3] / (matrix[0, 0] or 1), -matrix[1, 3] / (matrix[1, 1] or 1), 0]
        pose = pose @ shift
    else:
        matrix = np.reshape(calibration.k, (3, 3))
        if any(calibration.d) or calibration.distortion_model not in PINHOLE_MODELS or matrix[0, 1]:
            raise IpdError(
                f"The camera has lens distortion or skew ({calibration.distortion_model} {list(calibration.d)}), "
                "which is not rendered. Use its rectified images, as image_proc makes them, and set rectified."
            )
    left, top, width, height = calibration.roi
    x, y = (max(1, binning) for binning in calibration.binning)
    full = Camera(calibration.width, calibration.height, matrix[0, 0], matrix[1, 1], matrix[0, 2], matrix[1, 2], pose)
    return replace(
        full,
        width=(width or full.width) // x,
        height=(height or full.height) // y,
        fx=full.fx / x,
        fy=full.fy / y,
        cx=(full.cx - left + 0.5) / x - 0.5,
        cy=(full.cy - top + 0.5) / y - 0.5,
    )


def calibration_of(camera: Camera) -> Calibration:
    fx, fy, cx, cy = camera.intrinsics.tolist()
    return Calibration(
        width=camera.width,
        height=camera.height,
        k=(fx, 0, cx, 0, fy, cy, 0, 0, 1),
        d=(0,) * 5,
        r=(1, 0, 0, 0, 1, 0, 0, 0, 1),
        p=(fx, 0, cx, 0, 0, fy, cy, 0, 0, 0, 1, 0),
    )
