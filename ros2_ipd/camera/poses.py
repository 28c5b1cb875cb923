"""Where a camera or a robot was, over time."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from ros2_ipd.arrays import Floats, Ints
from ros2_ipd.stamps import SECOND

LONGEST_GAP = SECOND  # nanoseconds between two poses that may be bridged
QUATERNION_TOLERANCE = 0.1  # of its length from 1: rounding passes, and an unset one does not
Row = tuple[float, ...]


@dataclass(frozen=True, eq=False)
class Poses:
    """Sorted stamps, and rows of x, y, z, qx, qy, qz, qw."""

    stamps: Ints
    values: Floats
    timed: bool = True
    """False where the stamps only count the frames, so that nothing lies between two."""

    @classmethod
    def of(cls, rows: Mapping[int, Any]) -> Poses | None:
        """From rows by stamp, less those that are None."""
        stamps = sorted(stamp for stamp, row in rows.items() if row is not None)
        return cls(np.array(stamps, np.int64), np.array([rows[stamp] for stamp in stamps])) if stamps else None

    def at(self, stamp: int) -> Floats | None:
        """The row at `stamp`, interpolated and never extrapolated."""
        after = int(np.searchsorted(self.stamps, stamp))
        if after < len(self.stamps) and self.stamps[after] == stamp:
            return np.array(self.values[after])
        if (
            not (self.timed and 0 < after < len(self.stamps))
            or self.stamps[after] - self.stamps[after - 1] > LONGEST_GAP
        ):
            return None
        from scipy.spatial.transform import Rotation, Slerp

        start, end = self.values[after - 1 : after + 1]
        share = (stamp - self.stamps[after - 1]) / (self.stamps[after] - self.stamps[after - 1])
        rotation = Slerp([0, 1], Rotation.from_quat([start[3:], end[3:]]))(share)
        return np.concatenate([start[:3] + share * (end[:3] - start[:3]), rotation.as_quat()])


def decode_pose(message: Any) -> tuple[float, ...] | None:
    """The row of a PoseStamped, PoseWithCovarianceStamped, Odometry or TransformStamped, if it is a pose."""
    if hasattr(message, "transform"):
        position, rotation = message.transform.translation, message.transform.rotation
    else:
        pose = getattr(message.pose, "pose", message.pose)
        position, rotation = pose.position, pose.orientation
    return checked_pose((position.x, position.y, position.z, rotation.x, rotation.y, rotation.z, rotation.w))


def pose_matrix(row: Floats) -> Floats:
    """4x4, from x, y, z, qx, qy, qz, qw."""
    from scipy.spatial.transform import Rotation

    matrix = np.eye(4)
    matrix[:3, :3], matrix[:3, 3] = Rotation.from_quat(row[3:]).as_matrix(), row[:3]
    return matrix


def pose_row(matrix: Floats) -> Floats:
    """The reverse of `pose_matrix`."""
    from scipy.spatial.transform import Rotation

    return np.concatenate([matrix[:3, 3], Rotation.from_matrix(matrix[:3, :3]).as_quat()])


def checked_pose(row: tuple[float, ...]) -> tuple[float, ...] | None:
    is_pose = np.isfinite(row).all() and abs(np.linalg.norm(row[3:]) - 1) < QUATERNION_TOLERANCE
    return row if is_pose else None
