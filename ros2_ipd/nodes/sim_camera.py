"""The simulated camera: renders the twin of what the robot sees, under the real frame's stamp."""

from sensor_msgs.msg import CameraInfo, Image
from vision_msgs.msg import Detection2DArray

from ros2_ipd.camera.calibrated import calibration_of
from ros2_ipd.camera.sensor import apply_effects, read_effects
from ros2_ipd.errors import IpdError
from ros2_ipd.nodes import convert
from ros2_ipd.nodes.backlog import Backlog
from ros2_ipd.nodes.follower import CameraFollower, Sighting
from ros2_ipd.nodes.shell import IpdNode, main
from ros2_ipd.render.photograph import photograph, warm_up
from ros2_ipd.render.scene_file import load_scene
from ros2_ipd.settings.nodes import SimCameraSettings
from ros2_ipd.settings.rendering import Effects, Sun


class SimCamera(IpdNode[SimCameraSettings]):
    def __init__(self) -> None:
        super().__init__("sim_camera", SimCameraSettings, changeable=[*Sun.model_fields, *Effects.model_fields])
        settings = self.settings
        if not settings.scene:
            raise IpdError("sim_camera needs a scene: a scene YAML, a mesh, a folder of meshes, or lunar.")
        self._scene = load_scene(settings.scene)
        self._tuned = read_effects(settings.effects_file) if settings.effects_file else None
        warm_up(self._scene, settings)
        self._images = self.create_publisher(Image, settings.live_topic("sim", "image"), 10)
        self._infos = self.create_publisher(CameraInfo, settings.live_topic("sim", "info"), 10)
        self._truths = [self.create_publisher(Detection2DArray, settings.live_topic("sim", "truth"), 10)]
        if settings.labels == "projected":
            self._truths.append(self.create_publisher(Detection2DArray, settings.live_topic("real", "truth"), 10))
        self._follower = CameraFollower(self, settings, lambda sighting: self._backlog.add(sighting), by_image=True)
        self._backlog = Backlog(self, self._render, [self._images, *self._truths], depth=4)

    def _render(self, sighting: Sighting) -> None:
        settings, head = self.settings, convert.header(sighting.stamp, sighting.frame_id)
        image, boxes = photograph(self._scene, sighting.camera, settings, settings, sighting.stamp, settings.colour)
        if self._tuned:
            image = apply_effects(image, self._tuned, sighting.stamp)
        self._infos.publish(convert.info_message(calibration_of(sighting.camera), head))
        self._images.publish(convert.image_message(image, head))
        truth = convert.boxes_message(boxes, head)
        for outlet in self._truths:
            outlet.publish(truth)

    def close(self) -> None:
        self._backlog.close()


if __name__ == "__main__":
    main(SimCamera)
