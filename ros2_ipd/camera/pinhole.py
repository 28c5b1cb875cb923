"""A camera and its place in the world."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import ArrayLike

from ros2_ipd.arrays import Floats
from ros2_ipd.camera.lens import Lens
from ros2_ipd.errors import IpdError

RIGID_TOLERANCE = 1e-3  # allows for a rotation that was written with few decimals


@dataclass(frozen=True, eq=False)
class Camera:
    """Intrinsics as in CameraInfo: pixel (0, 0) has its centre at u = v = 0.

    `pose` is 4x4 and maps the optical frame (x right, y down, z forward) to the world.
    Nothing nearer than `near` metres along z is drawn. `stamp` is when the camera stood there, in nanoseconds.
    Without a `lens` it is a pinhole.
    """

    width: int
    height: int
    fx: float
    fy: float
    cx: float
    cy: float
    pose: Floats = field(default_factory=lambda: np.eye(4))
    near: float = 0.01
    stamp: int = 0
    lens: Lens | None = None

    def __post_init__(self) -> None:
        pose = np.array(self.pose, dtype=np.float64)
        object.__setattr__(self, "pose", pose)
        lengths = np.array([self.width, self.height, self.fx, self.fy, self.near])
        if not (np.isfinite([*lengths, self.cx, self.cy]).all() and (lengths > 0).all()):
            raise IpdError(
                f"The camera is not calibrated: {self.width}x{self.height} pixels, fx {self.fx}, "
                f"fy {self.fy}, cx {self.cx}, cy {self.cy}. Sizes and focal lengths must be above 0."
            )
        if pose.shape != (4, 4) or not np.isfinite(pose).all() or not _is_rigid(pose):
            raise IpdError("The camera pose must be a 4x4 matrix of a rotation and a translation.")

    @classmethod
    def centred(cls, width: int, height: int, focal: float, pose: Floats) -> Camera:
        """A camera with square pixels and its principal point in the middle."""
        return cls(width, height, focal, focal, (width - 1) / 2, (height - 1) / 2, pose)

    def scaled(self, scale: float) -> Camera:
        """The same view with `scale` times as many pixels along each side."""
        return replace(
            self,
            width=round(self.width * scale),
            height=round(self.height * scale),
            fx=self.fx * scale,
            fy=self.fy * scale,
            cx=(self.cx + 0.5) * scale - 0.5,
            cy=(self.cy + 0.5) * scale - 0.5,
        )

    def rays(self, u: Floats, v: Floats) -> tuple[Floats, Floats]:
        """x / z and y / z at places in the picture, which are measured from its corner, as boxes are."""
        x, y = (u - 0.5 - self.cx) / self.fx, (v - 0.5 - self.cy) / self.fy
        return self.lens.undistort(x, y) if self.lens else (x, y)

    def pixels(self, x: Floats, y: Floats) -> tuple[Floats, Floats]:
        """The reverse of `rays`."""
        if self.lens:
            x, y = self.lens.distort(x, y)
        return x * self.fx + self.cx + 0.5, y * self.fy + self.cy + 0.5

    @property
    def intrinsics(self) -> Floats:
        """fx, fy, cx, cy."""
        return np.array([self.fx, self.fy, self.cx, self.cy], dtype=np.float64)


def _is_rigid(pose: Floats) -> bool:
    rotation = pose[:3, :3]
    error = max(np.abs(rotation @ rotation.T - np.eye(3)).max(), np.abs(pose[3] - (0, 0, 0, 1)).max())
    return bool(error < RIGID_TOLERANCE and np.linalg.det(rotation) > 0)


def optical_pose(position: ArrayLike, yaw: float, pitch_down: float, roll: float = 0.0) -> Floats:
    """The pose of a camera in a z-up world. Radians; yaw turns from +x towards +y."""
    forward = np.array([np.cos(yaw) * np.cos(pitch_down), np.sin(yaw) * np.cos(pitch_down), -np.sin(pitch_down)])
    level = np.array([np.sin(yaw), -np.cos(yaw), 0.0])
    right = np.cos(roll) * level + np.sin(roll) * np.cross(forward, level)
    pose = np.eye(4)
    pose[:3] = np.column_stack([right, np.cross(forward, right), forward, np.asarray(position)])
    return pose
