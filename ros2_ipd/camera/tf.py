"""Where the camera is: a tree of coordinate frames as /tf describes it, and a camera's mount."""

from bisect import bisect_left

import numpy as np

from ros2_ipd.arrays import Floats
from ros2_ipd.camera.poses import Poses, pose_matrix
from ros2_ipd.settings.base import numbers_in
from ros2_ipd.settings.rendering import CameraSettings
from ros2_ipd.stamps import JUMP

HISTORY = 2000  # transforms for each frame
BODY_TO_OPTICAL = np.array([[0, 0, 1, 0], [-1, 0, 0, 0], [0, -1, 0, 0], [0, 0, 0, 1]], float)  # REP 103


def mount_matrix(settings: CameraSettings) -> Floats:
    """The camera's optical frame, in the frame whose pose is given."""
    if not settings.mount:
        return BODY_TO_OPTICAL if settings.camera_axes == "body" else np.eye(4)
    from scipy.spatial.transform import Rotation

    x, y, z, *angles = numbers_in(settings.mount, "mount", "x y z roll pitch yaw")
    body = pose_matrix(np.array([x, y, z, *Rotation.from_euler("xyz", angles).as_quat()]))
    return np.asarray(body @ BODY_TO_OPTICAL)


class FrameTree:
    """Each frame's recent poses in its parent."""

    def __init__(self) -> None:
        self._parents: dict[str, str] = {}
        self._fixed: dict[str, Floats] = {}
        self._moving: dict[str, tuple[list[int], list[tuple[float, ...]]]] = {}

    def add(self, parent: str, child: str, stamp: int | None, row: tuple[float, ...]) -> None:
        """A stamp of None holds for all time."""
        child = child.lstrip("/")
        self._parents[child] = parent.lstrip("/")
        if stamp is None:
            self._fixed[child] = pose_matrix(np.array(row))
            return
        stamps, rows = self._moving.setdefault(child, ([], []))
        if stamps and stamp < stamps[-1] - JUMP:
            stamps.clear()
            rows.clear()
        place = bisect_left(stamps, stamp)
        if place < len(stamps) and stamps[place] == stamp:
            rows[place] = row
        else:
            stamps.insert(place, stamp)
            rows.insert(place, row)
        del stamps[:-HISTORY], rows[:-HISTORY]

    def pose(self, frame: str, world: str, stamp: int) -> Floats | None:
        """`frame` in `world` at `stamp`, or None while the transforms do not say."""
        ours, theirs = self._ancestors(frame.lstrip("/"), stamp), self._ancestors(world.lstrip("/"), stamp)
        shared = next((name for name in ours if name in theirs), None)
        return None if shared is None else np.linalg.inv(theirs[shared]) @ ours[shared]

    def has_frame_at(self, place: Floats, frame: str, within: float) -> bool:
        """Whether some fixed frame lies at that `place` in `frame`."""
        poses = (self.pose(other, frame, 0) for other in self._fixed)
        return any(pose is not None and np.linalg.norm(pose[:3, 3] - place) < within for pose in poses)

    def _ancestors(self, frame: str, stamp: int) -> dict[str, Floats]:
        """The frame's pose in itself and in each ancestor that can be reached."""
        poses: dict[str, Floats] = {frame: np.eye(4)}
        while frame in self._parents and self._parents[frame] not in poses:
            parent = self._parents[frame]
            step = self._fixed[frame] if frame in self._fixed else self._at(frame, stamp)
            if step is None:
                break
            poses[parent] = step @ poses[frame]
            frame = parent
        return poses

    def _at(self, frame: str, stamp: int) -> Floats | None:
        stamps, rows = self._moving[frame]
        after = bisect_left(stamps, stamp)
        around = slice(max(0, after - 1), after + 1)
        row = Poses(np.array(stamps[around]), np.array(rows[around])).at(stamp)
        return None if row is None else pose_matrix(row)
