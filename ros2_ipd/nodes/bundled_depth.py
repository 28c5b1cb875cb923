"""Bundled depth: rendered at each pose, or folded from another simulator's high-resolution depth."""

import time
from collections import deque
from collections.abc import Sequence
from functools import partial

import numpy as np
from sensor_msgs.msg import CameraInfo, Image, PointCloud2
from std_msgs.msg import Header

from ros2_ipd.camera.calibrated import calibration_of, camera_from
from ros2_ipd.camera.calibration import decode_calibration
from ros2_ipd.camera.pinhole import Camera
from ros2_ipd.datasets.folding import DepthFrame, fold_frame
from ros2_ipd.datasets.points import cloud_of
from ros2_ipd.errors import IpdError
from ros2_ipd.msg import DepthBundle
from ros2_ipd.nodes import convert
from ros2_ipd.nodes.backlog import Backlog
from ros2_ipd.nodes.follower import CameraFollower
from ros2_ipd.nodes.inlet import Inlet
from ros2_ipd.nodes.shell import HISTORY, TICK, IpdNode, main
from ros2_ipd.settings.nodes import DepthSettings
from ros2_ipd.settings.rendering import Effects, FoldSettings, Sun
from ros2_ipd.simulators.twin import Twin
from ros2_ipd.sources.bags.messages import IMAGE_TYPES, INFO_TYPES, Topic
from ros2_ipd.sources.images import decode_image, raw_pixels
from ros2_ipd.sources.matcher import Series, StampMatcher

UNMATCHED = 3  # messages of each topic that wait for their stamp on the other
WAITING_FRAMES = 2
Message = tuple[Topic, bytes]


class BundledDepth(IpdNode[DepthSettings]):
    def __init__(self) -> None:
        super().__init__("bundled_depth", DepthSettings, changeable=[*Sun.model_fields, *Effects.model_fields])
        settings = self.settings
        if not (settings.scene or settings.supersampled_depth):
            raise IpdError("bundled_depth needs a scene to render, or a supersampled_depth topic to fold.")
        fold_frame(
            np.ones((settings.factor,) * 2, np.float32), None, None, FoldSettings(factor=settings.factor)
        )  # compiles it
        self._twin = None if settings.supersampled_depth else Twin(settings.model_copy(update={"colour": True}))
        if self._twin:
            self._twin.warm_up()
        self._bundles = self.create_publisher(DepthBundle, "depth/bundle", HISTORY)
        # `image` is the name that REP 118 gives to depth in metres.
        self._depths = [self.create_publisher(Image, f"depth/{name}", HISTORY) for name in ("image_raw", "image")]
        self._colours = self.create_publisher(Image, "depth/color/image_raw", HISTORY)
        self._infos = self.create_publisher(CameraInfo, "depth/camera_info", HISTORY)
        self._clouds = self.create_publisher(PointCloud2, "depth/points", HISTORY)
        if settings.supersampled_depth:
            self._listen()
        else:
            self._follower = CameraFollower(
                self, settings, lambda camera: self._backlog.add(partial(self._render, camera)), by_image=False
            )
        outlets = self._bundles, *self._depths, self._colours, self._infos, self._clouds
        self._backlog: Backlog[partial[None]] = Backlog(self, lambda job: job(), outlets, WAITING_FRAMES)

    def _listen(self) -> None:
        settings = self.settings
        self._info: Message | None = None
        self._matcher: StampMatcher[Message, Message] = StampMatcher(tolerance=0, most_waiting=UNMATCHED)
        self._uncalibrated: deque[tuple[Message, Message | None]] = deque(maxlen=UNMATCHED)
        for name, types, callback in (
            (settings.supersampled_depth, IMAGE_TYPES, self._on_depth),
            (settings.supersampled_image, IMAGE_TYPES, partial(self._on_part, self._matcher.right)),
            (settings.supersampled_info, INFO_TYPES, self._on_info),
        ):
            if name:
                self.every(TICK, Inlet(self, name, types, callback, WAITING_FRAMES).refresh)

    def _on_info(self, topic: Topic, data: bytes) -> None:
        self._info = topic, data
        self._fold_when_calibrated([])

    def _on_depth(self, topic: Topic, data: bytes) -> None:
        if self.settings.supersampled_image:
            self._on_part(self._matcher.left, topic, data)
        else:
            self._fold_when_calibrated([((topic, data), None)])

    def _on_part(self, series: Series[Message], topic: Topic, data: bytes) -> None:
        now = time.monotonic()
        series.add(topic.stamp(data), (topic, data), now)
        self._fold_when_calibrated(self._matcher.take(now))
        if any(self._matcher.expire(now)):
            self.warn("A frame is dropped: the depth and the colour topic do not both have its stamp.")

    def _fold_when_calibrated(self, frames: Sequence[tuple[Message, Message | None]]) -> None:
        if len(self._uncalibrated) + len(frames) > UNMATCHED:
            self.warn("A frame is dropped: no CameraInfo has come.")
        self._uncalibrated.extend(frames)
        while self._uncalibrated and (self._info or not self.settings.supersampled_info):
            self._backlog.add(partial(self._fold, *self._uncalibrated.popleft()))

    def _fold(self, depth: Message, image: Message | None) -> None:
        settings, message, info = self.settings, depth[0].decode(depth[1]), self._info
        if hasattr(message, "format"):
            raise IpdError(f"{depth[0].name} is compressed. Folding needs the raw 32FC1 or 16UC1 topic.")
        camera: Camera | None = None
        if info:
            camera = camera_from(
                decode_calibration(info[0].decode(info[1]), info[0].name), np.eye(4), settings.rectified
            )
        colour = decode_image(image[0].decode(image[1]), image[0].name) if image else None
        frame = fold_frame(raw_pixels(message, depth[0].name), colour, camera, settings)
        self._publish(frame, convert.header(convert.stamp_of(message), message.header.frame_id))

    def _render(self, camera: Camera) -> None:
        assert self._twin
        camera = self._twin.corrected(camera)
        needs_picture = self._colours.get_subscription_count() or self._clouds.get_subscription_count()
        image = self._twin.render(camera, self.settings).image if needs_picture else None
        self._publish(
            DepthFrame(self._twin.render_bundle(camera, self.settings.factor), image, camera),
            convert.header(camera.stamp, self._follower.tracker.frame_id),
        )

    def _publish(self, frame: DepthFrame, head: Header) -> None:
        if frame.camera:
            self._infos.publish(convert.info_message(calibration_of(frame.camera), head))
        if frame.image is not None:
            self._colours.publish(convert.image_message(frame.image, head))
        depth = convert.image_message(frame.bundle.centre(), head)
        for outlet in self._depths:
            outlet.publish(depth)
        self._bundles.publish(DepthBundle(header=head, data=convert.byte_array(frame.bundle.to_bytes())))
        if self._clouds.get_subscription_count():
            if frame.camera:
                self._clouds.publish(convert.cloud_message(cloud_of(frame.bundle, frame.camera, frame.image), head))
            else:
                self.warn("depth/points needs the camera's calibration. Set supersampled_info.")

    def close(self) -> None:
        self._backlog.close()
        if self._twin:
            self._twin.close()


if __name__ == "__main__":
    main(BundledDepth)
