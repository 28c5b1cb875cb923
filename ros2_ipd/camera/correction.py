"""A camera as `ipd tune` has found it to be, from the one that its pose and calibration give."""

from dataclasses import replace

import numpy as np
from scipy.spatial.transform import Rotation

from ros2_ipd.arrays import Floats
from ros2_ipd.camera.lens import Lens
from ros2_ipd.camera.pinhole import Camera
from ros2_ipd.camera.poses import pose_matrix
from ros2_ipd.camera.tf import BODY_TO_OPTICAL
from ros2_ipd.settings.twin import CameraError, Fit, Offset

SAME_POSE = 1e-5  # in any entry of the matrix


def corrected(camera: Camera, fit: Fit) -> Camera:
    """A frame that it was fitted to may have an offset of its own, and is known by its pose and then its stamp."""
    own = [
        frame
        for frame in fit.fitted_to
        if np.allclose(frame.pose[:3], camera.pose[:3, 3], rtol=0, atol=SAME_POSE)
        and np.allclose(pose_matrix(np.array(frame.pose)), camera.pose, rtol=0, atol=SAME_POSE)
    ]
    camera = with_error(camera, fit.camera)
    return moved(camera, min(own, key=lambda frame: frame.stamp != camera.stamp)) if own else camera


def with_error(camera: Camera, error: CameraError) -> Camera:
    lens = (camera.lens or Lens()).with_more_k1(error.k1) if error.k1 else camera.lens
    return replace(moved(camera, error), fx=camera.fx * error.focal_scale, fy=camera.fy * error.focal_scale, lens=lens)


def moved(camera: Camera, offset: Offset) -> Camera:
    if not (any(offset.position) or any(offset.rpy_degrees)):
        return camera
    return replace(camera, pose=camera.pose @ offset_matrix(np.array([*offset.position, *offset.rpy_degrees])))


def offset_matrix(offset: Floats) -> Floats:
    """The optical frame after an offset's six numbers, in that before it. Rows of offsets give one for each."""
    body = np.tile(np.eye(4), (*offset.shape[:-1], 1, 1))
    body[..., :3, :3] = Rotation.from_euler("xyz", offset[..., 3:], degrees=True).as_matrix()
    body[..., :3, 3] = offset[..., :3]
    return np.asarray(BODY_TO_OPTICAL.T @ body @ BODY_TO_OPTICAL)
