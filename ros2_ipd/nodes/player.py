"""The player: folders and bags onto the scorer's topics. It stays up after the last frame."""

from geometry_msgs.msg import PoseStamped
from sensor_msgs.msg import CameraInfo, Image
from vision_msgs.msg import Detection2DArray

from ros2_ipd.boxes import Boxes
from ros2_ipd.camera.poses import pose_matrix, pose_row
from ros2_ipd.camera.tf import mount_matrix
from ros2_ipd.errors import IpdError
from ros2_ipd.live.placement import SHARED_TOPICS
from ros2_ipd.live.progress import Progress
from ros2_ipd.live.replay import UNANSWERED, Contents, Replay
from ros2_ipd.msg import IpdFrame, RunState
from ros2_ipd.nodes import convert, results
from ros2_ipd.nodes.shell import HISTORY, IpdNode, latched, main
from ros2_ipd.settings.nodes import PlayerSettings
from ros2_ipd.sources.capture import FramePair


class Player(IpdNode[PlayerSettings]):
    """The `Outlets` of a `Replay`."""

    def __init__(self) -> None:
        super().__init__("player", PlayerSettings)
        settings = self.settings
        self._replay = replay = Replay(settings, self.done)
        self._camera, self._mount = replay.plans[0].real, mount_matrix(settings)
        types: dict[str, type] = {"image": Image, **dict.fromkeys(settings.recorded_parts, Detection2DArray)}
        if "sim" not in settings.replayed:
            types["pose"] = PoseStamped
            if self._camera.calibration:
                types["info"] = CameraInfo
        self._outlets = {
            (side, part): self.create_publisher(kind, settings.live_topic(side, part), 2 * UNANSWERED)
            for side in settings.replayed
            for part, kind in types.items()
        }
        self._replays = self.create_publisher(RunState, "ipd/replay", latched())
        self._scorer = self.create_subscription(RunState, "ipd/run", self._on_scorer, latched())
        self.create_subscription(IpdFrame, "ipd/frame", lambda frame: self._on_scorer(frame.run), HISTORY)
        if settings.renders_depth:
            self.create_subscription(
                CameraInfo, "depth/camera_info", lambda info: replay.on_depth(convert.stamp_of(info)), HISTORY
            )
        self._thread = self.in_background(lambda: replay.play(self))

    def _on_scorer(self, message: RunState) -> None:
        self._replay.on_scorer(results.progress_of(message))

    @property
    def connected(self) -> bool:
        renderers = sum(map(bool, (self.settings.scene, self.settings.renders_depth)))
        needed = {"info": renderers, "pose": max(1, renderers)}
        return all(
            outlet.get_subscription_count() >= needed.get(part, 1) for (_, part), outlet in self._outlets.items()
        )

    def announce(self, progress: Progress) -> None:
        self._replays.publish(results.progress_message(progress))

    def send(self, stamp: int, name: str, contents: Contents) -> None:
        if self.count_publishers(self._scorer.topic_name) > 1:  # another scorer would take these frames for a robot's
            raise IpdError(SHARED_TOPICS.format(topic=self._scorer.topic_name))
        head = convert.header(stamp, name)
        for key, content in contents.items():
            self._outlets[key].publish(
                convert.boxes_message(content, head)
                if isinstance(content, Boxes)
                else convert.image_message(content, head)
            )

    def ask_simulator(self, frame: FramePair) -> None:
        """The pose, which sets a simulator going, comes last."""
        calibration, poses = self._camera.calibration, self._camera.poses
        if calibration:
            self._outlets["real", "info"].publish(
                convert.info_message(calibration, convert.header(frame.stamp, "camera"))
            )
        row = poses.at(frame.stamp) if poses else None
        assert row is not None  # the plan has left out the frames that have no pose
        optical = pose_row(pose_matrix(row) @ self._mount)
        self._outlets["real", "pose"].publish(convert.pose_message(optical, convert.header(frame.stamp, "map")))

    def close(self) -> None:
        self._thread.join()


if __name__ == "__main__":
    main(Player)
