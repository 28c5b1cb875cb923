"""The topics onto which the player puts a recording's frames."""

from geometry_msgs.msg import PoseStamped
from rclpy.node import Node
from sensor_msgs.msg import CameraInfo, Image
from vision_msgs.msg import Detection2DArray

from ros2_ipd.camera.poses import pose_matrix, pose_row
from ros2_ipd.camera.tf import mount_matrix
from ros2_ipd.nodes import convert
from ros2_ipd.settings.nodes import PlayerSettings
from ros2_ipd.sources.images import size_of
from ros2_ipd.sources.live import Key
from ros2_ipd.sources.recording import FramePair, Recording

Messages = dict[Key, object]


class Outlets:
    """Both sides; or in lock step the real one, with the pose and calibration that `camera` has."""

    def __init__(self, node: Node, settings: PlayerSettings, camera: Recording, depth: int) -> None:
        self._settings, self._camera, self._mount = settings, camera, mount_matrix(settings)
        types = {"image": Image, **dict.fromkeys(settings.box_parts, Detection2DArray)}
        if "sim" not in settings.replayed:
            types |= {"info": CameraInfo, "pose": PoseStamped} if camera.calibration else {"pose": PoseStamped}
            if settings.labels == "projected":
                del types["truth"]
        self._publishers = {
            (side, part): node.create_publisher(kind, settings.live_topic(side, part), depth)
            for side in settings.replayed
            for part, kind in types.items()
        }

    @property
    def connected(self) -> bool:
        """Whether every node that needs these topics subscribes to them."""
        renderers = bool(self._settings.scene) + self._settings.renders_depth
        needed = {"info": renderers, "pose": max(1, renderers)}
        return all(out.get_subscription_count() >= needed.get(part, 1) for (_, part), out in self._publishers.items())

    def messages(self, frame: FramePair) -> Messages:
        """In the order in which to publish them: a pose, which sets a simulator going, comes last."""
        head, camera = convert.header(frame.stamp, frame.name), self._camera
        messages: Messages = {}
        for side, capture in zip(self._settings.replayed, (frame.real, frame.sim), strict=False):
            pixels = capture.image()
            messages[side, "image"] = convert.image_message(pixels, head)
            for part in self._settings.box_parts:
                if (side, part) in self._publishers:
                    messages[side, part] = convert.boxes_message(getattr(capture, part)(size_of(pixels)), head)
        if ("real", "info") in self._publishers and camera.calibration:
            messages["real", "info"] = convert.info_message(camera.calibration, head)
        if ("real", "pose") in self._publishers and camera.poses and (row := camera.poses.at(frame.stamp)) is not None:
            optical = pose_row(pose_matrix(row) @ self._mount)
            messages["real", "pose"] = convert.pose_message(optical, convert.header(frame.stamp, "map"))
        return messages

    def publish(self, messages: Messages) -> None:
        for key, message in messages.items():
            self._publishers[key].publish(message)
