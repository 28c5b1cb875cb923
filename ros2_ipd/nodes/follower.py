"""Subscribe to the real camera: its calibration, its poses, and the stamps of its images."""

from collections.abc import Callable
from functools import partial
from typing import Any

from tf2_msgs.msg import TFMessage

from ros2_ipd.camera.calibration import decode_calibration
from ros2_ipd.camera.pinhole import Camera
from ros2_ipd.camera.poses import decode_pose
from ros2_ipd.errors import FrameError, IpdError
from ros2_ipd.live.camera_tracker import CameraTracker
from ros2_ipd.nodes.convert import stamp_of
from ros2_ipd.nodes.inlet import Inlet
from ros2_ipd.nodes.shell import TICK, IpdNode, latched
from ros2_ipd.settings.nodes import ViewSettings
from ros2_ipd.sources.bags.messages import IMAGE_TYPES, INFO_TYPES, POSE_TYPES, Topic
from ros2_ipd.stamps import SECOND

GRACE = 3.0  # seconds before a missing input is named
TF_HISTORY, IMAGE_HISTORY = 100, 5  # messages


class CameraFollower:
    """Calls `on_camera` for each real image, if `by_image` and there are any.

    Otherwise it does so for each pose, or with /tf for each CameraInfo.
    """

    def __init__(
        self, node: IpdNode[Any], settings: ViewSettings, on_camera: Callable[[Camera], None], by_image: bool
    ) -> None:
        self.tracker = CameraTracker(settings)
        self._node, self._settings, self._on_camera = node, settings, on_camera
        self._placed_any = False
        self._inlets = {"info": Inlet(node, settings.live_topic("real", "info"), INFO_TYPES, self._on_info)}
        if by_image and not settings.replayed:  # the player gives one pose for each image
            topic = settings.live_topic("real", "image")
            self._inlets["image"] = Inlet(node, topic, IMAGE_TYPES, self._on_image, IMAGE_HISTORY)
        if settings.world_frame:
            node.create_subscription(TFMessage, "/tf", partial(self._on_tf, False), TF_HISTORY)
            node.create_subscription(TFMessage, "/tf_static", partial(self._on_tf, True), latched(TF_HISTORY))
        else:
            self._inlets["pose"] = Inlet(node, settings.live_topic("real", "pose"), POSE_TYPES, self._on_pose)
        node.every(TICK, self._refresh)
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

    def _on_image(self, topic: Topic, data: bytes) -> None:
        self.tracker.waiting.append(topic.stamp(data))
        self._place()

    def _on_info(self, topic: Topic, data: bytes) -> None:
        try:
            message = topic.decode(data)
            self.tracker.calibrate(decode_calibration(message, topic.name), message.header.frame_id)
        except IpdError as error:
            if self.tracker.calibration is None:  # nothing could ever be rendered
                raise
            self._node.warn(str(error))
            return
        if self._settings.world_frame and not self._has_images:
            self.tracker.waiting.append(topic.stamp(data))
        self._place()

    def _on_pose(self, topic: Topic, data: bytes) -> None:
        try:
            message = topic.decode(data)
        except FrameError as error:
            self._node.warn(str(error))
            return
        settings = self._settings
        is_mounted = settings.replayed or settings.mount or settings.camera_axes == "body"
        if not is_mounted and "optical" not in getattr(message, "child_frame_id", "optical"):
            raise IpdError(
                f"{topic.name} is the pose of {message.child_frame_id!r}, not of a camera. Set mount, or world_frame."
            )
        if not (row := decode_pose(message)):
            self._node.warn(f"{topic.name} has a position that is not a number, or a quaternion whose length is not 1.")
            return
        self.tracker.add_pose(topic.stamp(data), row)
        if not self._has_images:
            self.tracker.waiting.append(topic.stamp(data))
        self._place()

    def _on_tf(self, static: bool, message: TFMessage) -> None:
        for link in message.transforms:
            if row := decode_pose(link):
                self.tracker.tree.add(
                    link.header.frame_id, link.child_frame_id, None if static else stamp_of(link), row
                )
        self._place()

    def _place(self) -> None:
        for camera in self.tracker.take():
            self._placed_any = True
            self._on_camera(camera)

    def _explain_silence(self) -> None:
        tracker, placed_any, self._placed_any = self.tracker, self._placed_any, False
        if placed_any or self._settings.replayed:
            return
        if missing := [inlet.hint() for part, inlet in self._inlets.items() if part != "image" and not inlet.published]:
            self._node.warn(" ".join(missing))
        elif tracker.waiting and not tracker.calibration:
            self._node.warn(f"No messages on {self._inlets['info'].name}.")
        elif tracker.waiting:
            world = self._settings.world_frame
            source = f"/tf from {world!r} to {tracker.frame_id!r}" if world else self._inlets["pose"].name
            self._node.warn(
                f"No pose on {source} lies on both sides of the stamp {tracker.waiting[-1] / SECOND:.3f} s."
            )
