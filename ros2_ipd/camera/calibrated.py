"""Between calibrations and cameras."""

from dataclasses import replace

import numpy as np

from ros2_ipd.arrays import Floats, Size
from ros2_ipd.camera.calibration import Calibration
from ros2_ipd.camera.lens import Lens
from ros2_ipd.camera.pinhole import Camera
from ros2_ipd.errors import IpdError

SAME_SHAPE = 0.01  # of the aspect ratio


def camera_from(calibration: Calibration, pose: Floats, rectified: bool = False) -> Camera:
    """The camera of the raw images, or of the `rectified` ones."""
    lens = None
    if rectified:
        if any(calibration.k) and not any(calibration.p):
            raise IpdError("The calibration has no projection matrix P, which rectified images need.")
        matrix = np.reshape(calibration.p, (3, 4))
        pose = pose @ _rectified_in_raw(calibration.baseline, np.reshape(calibration.r, (3, 3)))
    else:
        matrix = np.reshape(calibration.k, (3, 3))
        lens = Lens.of(calibration.distortion_model, calibration.d)
        if matrix[0, 1]:
            raise IpdError("The camera has skew, which is not rendered. Use its rectified images, and set rectified.")
    left, top, width, height = calibration.roi
    bin_x, bin_y = (max(1, binning) for binning in calibration.binning)
    fx, fy, cx, cy = matrix[0, 0], matrix[1, 1], matrix[0, 2], matrix[1, 2]
    full = Camera(calibration.width, calibration.height, fx, fy, cx, cy, pose, lens=lens)
    return replace(
        full,
        width=(width or full.width) // bin_x,
        height=(height or full.height) // bin_y,
        fx=full.fx / bin_x,
        fy=full.fy / bin_y,
        cx=(full.cx - left + 0.5) / bin_x - 0.5,
        cy=(full.cy - top + 0.5) / bin_y - 0.5,
    )


def for_size(calibration: Calibration, size: Size, source: str) -> Calibration:
    """For images that were resized after it was made. A crop could be of any part, and is refused."""
    whole = calibration.width, calibration.height
    own = tuple(
        (part or side) // max(1, bins)
        for part, side, bins in zip(calibration.roi[2:], whole, calibration.binning, strict=True)
    )
    if own == size or not all(whole):
        return calibration
    across, down = np.divide(size, whole)
    if own != whole or abs(across / down - 1) > SAME_SHAPE:
        raise IpdError(f"{source} has images of {size[0]}x{size[1]}, and its calibration is for {own[0]}x{own[1]}.")
    resize = np.array([[across, 0, (across - 1) / 2], [0, down, (down - 1) / 2], [0, 0, 1]])
    matrices = {
        name: tuple((resize @ np.reshape(getattr(calibration, name), (3, -1))).ravel().tolist()) for name in "kp"
    }
    return calibration.model_copy(update={"width": size[0], "height": size[1], "roi": (0, 0, 0, 0), **matrices})


def _rectified_in_raw(baseline: tuple[float, float, float], rectification: Floats) -> Floats:
    """The 4x4 pose of the rectified camera in the frame that CameraInfo names."""
    rotation = rectification.T if rectification.any() else np.eye(3)
    pose = np.eye(4)
    pose[:3, :3], pose[:3, 3] = rotation, rotation @ baseline
    return pose


def calibration_of(camera: Camera) -> Calibration:
    fx, fy, cx, cy = camera.intrinsics.tolist()
    lens = camera.lens or Lens()
    return Calibration(
        width=camera.width,
        height=camera.height,
        k=(fx, 0, cx, 0, fy, cy, 0, 0, 1),
        d=lens.coefficients,
        distortion_model=lens.model,
        r=(1, 0, 0, 0, 1, 0, 0, 0, 1),
        p=(fx, 0, cx, 0, 0, fy, cy, 0, 0, 0, 1, 0),
    )
