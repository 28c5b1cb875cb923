"""The simulated camera: renders the twin of what the robot sees, under the real frame's stamp."""

from sensor_msgs.msg import CameraInfo, Image
from std_msgs.msg import String
from vision_msgs.msg import Detection2DArray

from ros2_ipd.camera.calibrated import calibration_of
from ros2_ipd.camera.pinhole import Camera
from ros2_ipd.errors import IpdError
from ros2_ipd.nodes import convert
from ros2_ipd.nodes.backlog import Backlog
from ros2_ipd.nodes.follower import CameraFollower
from ros2_ipd.nodes.shell import HISTORY, IpdNode, latched, main
from ros2_ipd.render.scene_file import scene_fingerprint
from ros2_ipd.run.spec import SimulatorSpec
from ros2_ipd.settings.nodes import SimCameraSettings
from ros2_ipd.settings.rendering import CameraSettings
from ros2_ipd.simulators.built_in import NAME, BuiltInSimulator
from ros2_ipd.text import printable

WAITING_FRAMES = 4


class SimCamera(IpdNode[SimCameraSettings]):
    def __init__(self) -> None:
        super().__init__("sim_camera", SimCameraSettings, changeable=list(BuiltInSimulator.parameters))
        settings = self.settings
        if not settings.scene:
            raise IpdError("sim_camera needs a scene: a scene YAML, a mesh, a folder of meshes, or lunar.")
        self._simulator = BuiltInSimulator(settings.scene, settings.colour, settings.effects_file)
        options = settings.model_dump(include={*CameraSettings.model_fields, "colour"})
        options["tuned_effects"] = self._simulator.effects
        self._spec = SimulatorSpec(
            name=NAME,
            scene=printable(settings.scene),
            scene_content=scene_fingerprint(settings.scene),
            options={name: str(value or "") for name, value in options.items()},
        )
        self._specs = self.create_publisher(String, "ipd/simulator", latched())
        self._simulator.warm_up(self._values())
        self._images = self.create_publisher(Image, settings.live_topic("sim", "image"), HISTORY)
        self._infos = self.create_publisher(CameraInfo, settings.live_topic("sim", "info"), HISTORY)
        self._truths = [self.create_publisher(Detection2DArray, settings.live_topic("sim", "truth"), HISTORY)]
        if settings.labels == "projected":
            self._truths.append(self.create_publisher(Detection2DArray, settings.live_topic("real", "truth"), HISTORY))
        self._follower = CameraFollower(self, settings, lambda camera: self._backlog.add(camera), by_image=True)
        self._backlog = Backlog(self, self._render, [self._images, *self._truths], WAITING_FRAMES)

    def _values(self) -> dict[str, float]:
        """The light and the sensor as they are now. The result records them, so a change is published."""
        values = self.settings.model_dump(include=set(self._simulator.parameters))
        if values != self._spec.values:
            self._spec = self._spec.model_copy(update={"values": values})
            self._specs.publish(String(data=self._spec.model_dump_json()))
        return values

    def _render(self, camera: Camera) -> None:
        view = self._simulator.render(camera, self._values())
        head = convert.header(camera.stamp, self._follower.tracker.frame_id)
        self._infos.publish(convert.info_message(calibration_of(camera), head))
        self._images.publish(convert.image_message(view.image, head))
        truth = convert.boxes_message(view.truth, head)
        for outlet in self._truths:
            outlet.publish(truth)

    def close(self) -> None:
        self._backlog.close()


if __name__ == "__main__":
    main(SimCamera)
