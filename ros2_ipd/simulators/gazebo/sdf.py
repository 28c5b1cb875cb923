"""The parts of an SDF world that this package adds: its systems, its camera, and the rocks' labels."""

import copy
from collections.abc import Iterable, Sequence
from typing import NamedTuple
from xml.etree.ElementTree import Element, SubElement

import numpy as np

from ros2_ipd.camera.pinhole import Camera
from ros2_ipd.simulators.gazebo.bridge import CAMERA, STEP_NANOSECONDS, WORLD

IDLE_SECONDS = 0.002  # between a paused server's looks at its commands
FARTHEST = 5000  # metres
ANTI_ALIASING = 4  # samples
SENSOR_TYPES = {"colour": "camera", "rocks": "segmentation", "depth": "depth_camera"}


class Optics(NamedTuple):
    """What a sensor cannot change once Gazebo has started."""

    width: int
    height: int
    fx: float
    fy: float
    cx: float
    cy: float
    near: float

    @classmethod
    def of(cls, camera: Camera) -> "Optics":
        return cls(*(getattr(camera, name) for name in cls._fields))


def add(parent: Element, tag: str, content: object = None, **attributes: str) -> Element:
    """`content` is text, a number, several numbers, or a dict of more elements."""
    element = SubElement(parent, tag, attributes)
    if isinstance(content, dict):
        for name, value in content.items():
            add(element, name, value)
    elif isinstance(content, Iterable) and not isinstance(content, str):
        element.text = " ".join(str(float(number)) for number in content)
    elif content is not None:
        element.text = str(content).lower() if isinstance(content, bool) else str(content)
    return element


def add_system(parent: Element, name: str, content: dict[str, object] | None = None) -> Element:
    library = "".join(f"-{letter.lower()}" if letter.isupper() else letter for letter in name)
    return add(parent, "plugin", content, filename=f"gz-sim{library}-system", name=f"gz::sim::systems::{name}")


def with_camera(document: Element, sensors: dict[str, Optics], labels_are_shared: bool) -> Element:
    """A copy that is ready to run. Of the world's own systems, only the settings of its renderer are kept."""
    document = copy.deepcopy(document)
    world = document.find("world")
    assert world is not None
    world.set("name", WORLD)
    plugins = world.findall("plugin")
    rendering = [part for plugin in plugins if plugin.get("name", "").endswith("::Sensors") for part in plugin]
    remove(world, [*plugins, *world.findall("physics"), *world.findall("gui")])
    step = STEP_NANOSECONDS / 1e9
    add(world, "physics", {"max_step_size": step, "real_time_factor": step / IDLE_SECONDS}, name="ipd", type="ignored")
    add_system(world, "Physics")
    add_system(world, "UserCommands")
    renderer = add_system(world, "Sensors", {"render_engine": "ogre2"})
    renderer.extend(part for part in rendering if part.tag != "render_engine")
    link = add(add(world, "model", {"static": True}, name=CAMERA), "link", name="link")
    for name, optics in sensors.items():
        _add_sensor(link, name, optics, labels_are_shared)
    return document


def remove(parent: Element, children: Sequence[Element]) -> None:
    for child in children:
        parent.remove(child)


def _add_sensor(link: Element, name: str, optics: Optics, labels_are_shared: bool) -> None:
    image: dict[str, object] = {"width": optics.width, "height": optics.height}
    image["anti_aliasing"] = ANTI_ALIASING if name == "colour" else 0
    # CameraInfo has the first pixel's centre at 0, and Gazebo its corner.
    intrinsics = {"fx": optics.fx, "fy": optics.fy, "cx": optics.cx + 0.5, "cy": optics.cy + 0.5, "s": 0}
    # What lies outside this angle is culled, so it must reach the farthest edge on both axes.
    across = max(optics.cx + 0.5, optics.width - optics.cx) / optics.fx
    down = max(optics.cy + 0.5, optics.height - optics.cy) / optics.fy
    camera: dict[str, object] = {
        "horizontal_fov": 2 * np.arctan(max(across, down * optics.width / optics.height)),
        "image": image,
        "clip": {"near": optics.near, "far": FARTHEST},
        "lens": {"intrinsics": intrinsics},
        "triggered": True,
        "trigger_topic": f"/ipd/{name}/trigger",
    }
    if name == "rocks":
        camera["segmentation_type"] = "panoptic" if labels_are_shared else "semantic"
    add(link, "sensor", {"topic": f"/ipd/{name}", "camera": camera}, name=name, type=SENSOR_TYPES[name])
