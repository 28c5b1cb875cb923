"""The simulated camera: renders the twin of what the robot sees, under the real frame's stamp."""

from sensor_msgs.msg import CameraInfo, Image
from std_msgs.msg import String
from vision_msgs.msg import Detection2DArray

from ros2_ipd.camera.calibrated import calibration_of
from ros2_ipd.camera.pinhole import Camera
from ros2_ipd.nodes import convert
from ros2_ipd.nodes.backlog import Backlog
from ros2_ipd.nodes.follower import CameraFollower
from ros2_ipd.nodes.shell import HISTORY, IpdNode, latched, main
from ros2_ipd.run.describe import describe_twin
from ros2_ipd.settings.nodes import SimCameraSettings
from ros2_ipd.settings.rendering import BUILT_IN, Effects, Sun
from ros2_ipd.simulators.twin import Twin

WAITING_FRAMES = 4


class SimCamera(IpdNode[SimCameraSettings]):
    def __init__(self) -> None:
        super().__init__("sim_camera", SimCameraSettings, changeable=[*Sun.model_fields, *Effects.model_fields])
        settings = self.settings
        self._twin = Twin(settings)
        self._spec = describe_twin(self._twin, settings)
        self._specs = self.create_publisher(String, "ipd/simulator", latched())
        self._specs.publish(String(data=self._spec.model_dump_json()))
        self._twin.warm_up()
        self._images = self.create_publisher(Image, settings.live_topic("sim", "image"), HISTORY)
        self._infos = self.create_publisher(CameraInfo, settings.live_topic("sim", "info"), HISTORY)
        self._truths = [self.create_publisher(Detection2DArray, settings.live_topic("sim", "truth"), HISTORY)]
        if settings.labels == "projected":
            self._truths.append(self.create_publisher(Detection2DArray, settings.live_topic("real", "truth"), HISTORY))
        self._follower = CameraFollower(self, settings, lambda camera: self._backlog.add(camera), by_image=True)
        waiting = WAITING_FRAMES if settings.simulator == BUILT_IN else 1  # for a slow one, the newest pose wins
        self._backlog = Backlog(self, self._render, [self._images, *self._truths], waiting)

    def _render(self, camera: Camera) -> None:
        settings = self.settings
        if (values := self._twin.values(settings)) != self._spec.values:  # the result records them
            self._spec = self._spec.model_copy(update={"values": values})
            self._specs.publish(String(data=self._spec.model_dump_json()))
        camera = self._twin.corrected(camera)
        view = self._twin.render(camera, settings)
        head = convert.header(camera.stamp, self._follower.tracker.frame_id)
        self._infos.publish(convert.info_message(calibration_of(camera), head))
        self._images.publish(convert.image_message(view.image, head))
        truth = convert.boxes_message(view.truth, head)
        for outlet in self._truths:
            outlet.publish(truth)

    def close(self) -> None:
        self._backlog.close()
        self._twin.close()


if __name__ == "__main__":
    main(SimCamera)
