"""Follow the real camera: its calibration, and its pose at each stamp."""

from collections import deque
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from tf2_msgs.msg import TFMessage

from ros2_ipd.camera.calibrated import camera_from
from ros2_ipd.camera.calibration import Calibration, decode_calibration
from ros2_ipd.camera.pinhole import Camera
from ros2_ipd.camera.poses import decode_pose
from ros2_ipd.camera.tf import FrameTree, mount_matrix
from ros2_ipd.errors import FrameError, IpdError
from ros2_ipd.nodes.convert import stamp_of
from ros2_ipd.nodes.inlet import Inlet
from ros2_ipd.nodes.shell import IpdNode, latched
from ros2_ipd.settings.nodes import ViewSettings
from ros2_ipd.sources.bags.messages import IMAGE_TYPES, INFO_TYPES, POSE_TYPES, Topic
from ros2_ipd.stamps import SECOND

WAITING = 200  # stamps whose pose has not come
GRACE = 3.0  # seconds before a missing input is named


class Sighting(NamedTuple):
    stamp: int
    frame_id: str
    camera: Camera


class CameraFollower:
    """Calls `see` for each real image, if `by_image` and there are any.

    Otherwise it does so for each pose, or with /tf for each CameraInfo.
    """

    def __init__(
        self, node: IpdNode[Any], settings: ViewSettings, see: Callable[[Sighting], None], by_image: bool
    ) -> None:
        self._node, self._settings, self._see = node, settings, see
        replaying = "real" in settings.replayed  # the player gives optical poses, one for each image
        self._mount = np.eye(4) if replaying else mount_matrix(settings)
        self._is_mounted = replaying or bool(settings.mount) or settings.camera_axes == "body"
        self._tree = FrameTree()
        self._calibration: Calibration | None = None
        self._frame_id = ""
        self._waiting: deque[int] = deque(maxlen=WAITING)
        self._sightings = 0
        self._inlets = {"info": Inlet(node, settings.live_topic("real", "info"), INFO_TYPES, self._hear_info)}
        if by_image and not replaying:
            self._inlets["image"] = Inlet(
                node, settings.live_topic("real", "image"), IMAGE_TYPES, self._hear_image, depth=5
            )
        if settings.world_frame:
            node.create_subscription(TFMessage, "/tf", partial(self._hear_tf, False), 100)
            node.create_subscription(TFMessage, "/tf_static", partial(self._hear_tf, True), latched(100))
        else:
            self._inlets["pose"] = Inlet(node, settings.live_topic("real", "pose"), POSE_TYPES, self._hear_pose)
        node.every(0.05, self._refresh)
        node.every(GRACE, self._explain_silence)

    def _refresh(self) -> None:
        for inlet in self._inlets.values():
            inlet.refresh()

    @property
    def _has_images(self) -> bool:
        """Asked anew until there are, since a pose may come the moment that its publisher is discovered."""
        inlet = self._inlets.get("image")
        if inlet and not inlet.published:
            inlet.refresh()
        return bool(inlet and inlet.published)

    def _hear_image(self, topic: Topic, data: bytes) -> None:
        self._waiting.append(topic.stamp(data))
        self._resolve()

    def _hear_info(self, topic: Topic, data: bytes) -> None:
        try:
            message = topic.decode(data)
            calibration = decode_calibration(message, topic.name)
            camera_from(calibration, np.eye(4), self._settings.rectified)
        except IpdError as error:
            if self._calibration is None:  # nothing could ever be rendered
                raise
            self._node.warn(str(error))
            return
        self._calibration, self._frame_id = calibration, message.header.frame_id
        if self._settings.world_frame and not self._has_images:
            self._waiting.append(topic.stamp(data))
        self._resolve()

    def _hear_pose(self, topic: Topic, data: bytes) -> None:
        try:
            message = topic.decode(data)
        except FrameError as error:
            self._node.warn(str(error))
            return
        if not self._is_mounted and "optical" not in getattr(message, "child_frame_id", "optical"):
            raise IpdError(
                f"{topic.name} is the pose of {message.child_frame_id!r}, not of a camera. Set mount, or world_frame."
            )
        if row := decode_pose(message):
            self._tree.add("world", "pose", topic.stamp(data), row)
            if not self._has_images:
                self._waiting.append(topic.stamp(data))
            self._resolve()
        else:
            self._node.warn(f"{topic.name} has a position that is not a number, or a quaternion whose length is not 1.")

    def _hear_tf(self, static: bool, message: TFMessage) -> None:
        for link in message.transforms:
            if row := decode_pose(link):
                self._tree.add(link.header.frame_id, link.child_frame_id, None if static else stamp_of(link), row)
        self._resolve()

    def _resolve(self) -> None:
        """Poses come in order, so a stamp before one that resolves never will."""
        world = self._settings.world_frame
        names = (self._frame_id, world) if world else ("pose", "world")
        for stamp in list(self._waiting) if self._calibration else ():
            if self._calibration and (pose := self._tree.pose(*names, stamp)) is not None:
                while self._waiting.popleft() != stamp:
                    pass
                self._sightings += 1
                camera = camera_from(self._calibration, pose @ self._mount, self._settings.rectified)
                self._see(Sighting(stamp, self._frame_id, camera))

    def _explain_silence(self) -> None:
        sightings, self._sightings = self._sightings, 0
        if sightings or self._settings.replayed:
            return
        if missing := [inlet.hint() for part, inlet in self._inlets.items() if part != "image" and not inlet.published]:
            self._node.warn(" ".join(missing))
        elif self._waiting and not self._calibration:
            self._node.warn(f"No messages on {self._inlets['info'].name}.")
        elif self._waiting:
            world = self._settings.world_frame
            source = f"/tf from {world!r} to {self._frame_id!r}" if world else self._inlets["pose"].name
            self._node.warn(f"No pose on {source} lies on both sides of the stamp {self._waiting[-1] / SECOND:.3f} s.")
