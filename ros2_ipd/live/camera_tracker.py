"""The real camera at each stamp that is asked for, from its calibration and its poses as they come."""

from collections import deque
from dataclasses import replace

import numpy as np

from ros2_ipd.camera.calibrated import camera_from
from ros2_ipd.camera.calibration import Calibration
from ros2_ipd.camera.pinhole import Camera
from ros2_ipd.camera.tf import FrameTree, mount_matrix
from ros2_ipd.settings.nodes import ViewSettings

MOST_WAITING = 200  # stamps whose pose has not come
SAME_PLACE = 0.15  # of a baseline
POSE, WORLD = "pose", "world"  # the frames of a pose topic


class CameraTracker:
    def __init__(self, settings: ViewSettings) -> None:
        self.tree = FrameTree()
        self.calibration: Calibration | None = None
        self.frame_id = ""
        self.waiting: deque[int] = deque(maxlen=MOST_WAITING)
        """Add a stamp here to ask for it."""
        self._settings = settings
        self._mount = np.eye(4) if settings.replayed else mount_matrix(settings)  # the player gives optical poses

    def calibrate(self, calibration: Calibration, frame_id: str) -> None:
        """Raises for a camera that cannot be rendered."""
        camera_from(calibration, np.eye(4), self._settings.rectified)
        self.calibration, self.frame_id = calibration, frame_id

    def add_pose(self, stamp: int, row: tuple[float, ...]) -> None:
        self.tree.add(WORLD, POSE, stamp, row)

    def take(self) -> list[Camera]:
        """The cameras that can now be placed. Poses come in order, so a stamp before one of these never will be."""
        if self.calibration is None:
            return []
        world = self._settings.world_frame
        frames = (self.frame_id, world) if world else (POSE, WORLD)
        cameras = []
        for stamp in list(self.waiting):
            if (pose := self.tree.pose(*frames, stamp)) is not None:
                while self.waiting.popleft() != stamp:
                    pass
                camera = camera_from(self._as_mounted(self.calibration), pose @ self._mount, self._settings.rectified)
                cameras.append(replace(camera, stamp=stamp))
        return cameras

    def _as_mounted(self, calibration: Calibration) -> Calibration:
        """A frame that has another one baseline before it, and none after, is the second camera's own."""
        baseline = np.array(calibration.baseline)
        if not (baseline.any() and self._settings.rectified):
            return calibration
        within = SAME_PLACE * float(np.linalg.norm(baseline))
        before, after = (self.tree.has_frame_at(way * baseline, self.frame_id, within) for way in (-1, 1))
        return calibration.without_baseline() if before and not after else calibration
