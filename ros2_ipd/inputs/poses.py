"""Where a camera or a robot was, over time."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ros2_ipd.arrays import Floats, Ints

LONGEST_GAP = 10**9  # nanoseconds between two poses that may be bridged


@dataclass(frozen=True, eq=False)
class Poses:
    """Sorted stamps, and rows of x, y, z, qx, qy, qz, qw."""

    stamps: Ints
    values: Floats

    def at(self, stamp: int) -> Floats | None:
        """The row at `stamp`, interpolated and never extrapolated."""
        after = int(np.searchsorted(self.stamps, stamp))
        if after < len(self.stamps) and self.stamps[after] == stamp:
            return np.array(self.values[after])
        if not 0 < after < len(self.stamps) or self.stamps[after] - self.stamps[after - 1] > LONGEST_GAP:
            return None
        from scipy.spatial.transform import Rotation, Slerp

        start, end = self.values[after - 1 : after + 1]
        share = (stamp - self.stamps[after - 1]) / (self.stamps[after] - self.stamps[after - 1])
        turn = Slerp([0, 1], Rotation.from_quat([start[3:], end[3:]]))(share)
        return np.concatenate([start[:3] + share * (end[:3] - start[:3]), turn.as_quat()])


def decode_pose(message: Any) -> tuple[float, ...] | None:
    """The row of a PoseStamped, PoseWithCovarianceStamped, Odometry or TransformStamped, if it is a pose."""
    if hasattr(message, "transform"):
        place, turn = message.transform.translation, message.transform.rotation
    else:
        pose = getattr(message.pose, "pose", message.pose)
        place, turn = pose.position, pose.orientation
    row = (place.x, place.y, place.z, turn.x, turn.y, turn.z, turn.w)
    return row if np.isfinite(row).all() and abs(np.linalg.norm(row[3:]) - 1) < 0.1 else None
