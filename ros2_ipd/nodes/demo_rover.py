"""The demo's "real" side: a second render of the twin's scene, through a noisier sensor."""

import time

from geometry_msgs.msg import PoseStamped
from sensor_msgs.msg import CameraInfo, Image
from vision_msgs.msg import Detection2DArray

from ros2_ipd.camera.calibrated import calibration_of
from ros2_ipd.camera.poses import pose_row
from ros2_ipd.msg import RunState
from ros2_ipd.nodes import convert
from ros2_ipd.nodes.shell import HISTORY, IpdNode, latched, main
from ros2_ipd.render.demo import DARKENS_AT, FRAMES, HERTZ, SCENE, rover_frame
from ros2_ipd.render.photograph import warm_up
from ros2_ipd.render.scene_file import load_scene
from ros2_ipd.settings.rendering import BUILT_IN, SimulatorSettings, Sun
from ros2_ipd.stamps import SECOND

AHEAD = 2  # frames that may be unanswered: a slow machine makes the rover slower, and loses nothing


class DemoRover(IpdNode[SimulatorSettings]):
    def __init__(self) -> None:
        super().__init__("demo_rover", SimulatorSettings)
        self._scene = load_scene(SCENE)
        warm_up(self._scene, Sun())
        # Images first, so that the twin knows of them by the time a pose comes, and renders each frame once.
        kinds = {"image_raw": Image, "camera_info": CameraInfo, "pose": PoseStamped, "ground_truth": Detection2DArray}
        self._outlets = [self.create_publisher(kind, f"real/{name}", HISTORY) for name, kind in kinds.items()]
        self._listening, self._answered = False, 0
        self.create_subscription(RunState, "ipd/run", self._on_scorer, latched())
        self._thread = self.in_background(self._drive)

    def _on_scorer(self, run: RunState) -> None:
        self._listening, self._answered = run.listening, run.sequence + sum(skip.count for skip in run.skipped)

    def _await(self, answered: int) -> bool:
        while not (
            self._listening and self._answered >= answered and all(o.get_subscription_count() for o in self._outlets)
        ):
            if self.done.wait(0.01):
                return False
        return True

    def _drive(self) -> None:
        if not self._await(0):
            return
        self.get_logger().info("Driving. The twin follows.")
        start = time.time_ns()
        for frame in range(FRAMES):
            stamp = start + frame * SECOND // HERTZ
            camera, image, boxes = rover_frame(self._scene, frame)
            if not self._await(frame - (AHEAD if self.settings.simulator == BUILT_IN else 0)) or self.done.wait(
                max(0, stamp - time.time_ns()) / SECOND
            ):
                return
            if frame == DARKENS_AT:
                self.get_logger().info("The sun sinks for the rover, and not for the twin. Watch the window.")
            head = convert.header(stamp, "camera_optical")
            messages = (
                convert.image_message(image, head),
                convert.info_message(calibration_of(camera), head),
                convert.pose_message(pose_row(camera.pose), convert.header(stamp, "map")),
                convert.boxes_message(boxes, head),
            )
            for outlet, message in zip(self._outlets, messages, strict=True):
                outlet.publish(message)
        self._await(FRAMES)
        self.done.set()

    def close(self) -> None:
        self._thread.join()


if __name__ == "__main__":
    main(DemoRover)
