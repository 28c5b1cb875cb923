"""An SDF world, of one of this package's scenes or from the user's file."""

import re
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple
from xml.etree.ElementTree import Element

import numpy as np

from ros2_ipd.errors import IpdError
from ros2_ipd.render.mesh import SMOOTH, Geometry
from ros2_ipd.render.scene import Scene
from ros2_ipd.settings.rendering import Sun
from ros2_ipd.simulators.gazebo.bridge import SUN
from ros2_ipd.simulators.gazebo.labels import LABELS, RockLabels
from ros2_ipd.simulators.gazebo.sdf import add, remove
from ros2_ipd.simulators.gazebo.world_file import WorldFile, named_models

SUFFIXES = (".sdf", ".world")
INVISIBLE = re.compile(r"1(\.0*)?")  # a transparency
ROCK = "rock"
MOST_LISTED = 8


class World(NamedTuple):
    document: Element
    labels: RockLabels


def is_world_file(scene: str) -> bool:
    return Path(scene).suffix.lower() in SUFFIXES


def world_of_scene(scene: Scene, folder: Path) -> World:
    """It has no light yet. The meshes are written to `folder`, with their colours and without their fine relief."""
    document = Element("sdf", version="1.9")
    world, rocks, classes = add(document, "world"), [], []
    for number, mesh in enumerate(scene.meshes):
        _write_mesh(file := folder / f"{number}.glb", scene.geometry, number)
        model = add(world, "model", {"static": True}, name=f"mesh_{number}")
        colour = [*scene.geometry.surfaces[number, :3].clip(0, 1), 1]
        material = {"ambient": colour, "diffuse": colour, "specular": (0, 0, 0, 1), "double_sided": True}
        visual = {"geometry": {"mesh": {"uri": str(file)}}, "material": material}
        add(add(model, "link", name="link"), "visual", visual, name="visual")
        if mesh.label:
            rocks.append(model)
            classes.append(mesh.label)
    return World(document, RockLabels(rocks, classes))


def set_light(document: Element, sun: Sun) -> None:
    world = document.find("world")
    assert world is not None
    remove(world, [*world.findall("light"), *world.findall("scene")])
    light = {"cast_shadows": True, "diffuse": (1, 1, 1, 1), "specular": (0, 0, 0, 1), "direction": sunbeam(sun)}
    add(world, "light", light, name=SUN, type="directional")
    add(world, "scene", {"ambient": [*[min(sun.ambient, 1)] * 3, 1], "background": (0, 0, 0, 1), "shadows": True})


def sunbeam(sun: Sun) -> list[float]:
    """The direction in which its light travels."""
    return [-along for along in sun.direction]


def read_world(file: Path, rocks: str) -> World:
    """The models whose names fit one of the comma-separated patterns `rocks` get boxes. The file is only read."""
    document = WorldFile(file).document
    for parent in document.iter():
        remove(parent, [child for child in parent if _is_in_the_way(parent, child)])
    patterns, models = [pattern.strip().casefold() for pattern in rocks.split(",")], dict(named_models(document))
    fitting = {model: None for model, name in models.items() if any(fnmatchcase(name.casefold(), p) for p in patterns)}
    # A model such as rock_field only groups those that are the rocks.
    chosen = [model for model in fitting if not any(inner in fitting for inner in list(model.iter())[1:])]
    if not chosen:
        names = ", ".join(list(models.values())[:MOST_LISTED]) or "none"
        raise IpdError(
            f"No model in {file} has a name like {rocks!r}. Set rocks to a pattern; its models are: {names}."
        )
    labels = RockLabels(chosen, [ROCK] * len(chosen))
    if labels.are_shared and not set(chosen) <= set(document.findall("world/*")):
        raise IpdError(
            f"Gazebo tells over {len(LABELS)} rocks apart only if none is inside another model, as in {file}."
        )
    return World(document, labels)


def _is_in_the_way(parent: Element, child: Element) -> bool:
    """The world's own sensors, labels and robots' plugins; and what cannot be seen, yet hides a rock's box."""
    if child.tag == "plugin":
        return child.get("name", "").endswith("::Label") or parent.tag not in ("world", "visual")
    if child.tag == "visual":
        return INVISIBLE.fullmatch((child.findtext("transparency") or "").strip()) is not None
    return child.tag == "sensor"


def _write_mesh(file: Path, geometry: Geometry, number: int) -> None:
    import trimesh

    used, faces = np.unique(geometry.faces[geometry.owner == number], return_inverse=True)
    vertices, normals = geometry.vertices[used], geometry.normals[used]
    if not geometry.surfaces[number, SMOOTH]:  # each face gets corners of its own
        vertices, faces = vertices[faces.ravel()], np.arange(faces.size)
        first, second, third = vertices.reshape(-1, 3, 3).transpose(1, 0, 2)
        normals = np.repeat(trimesh.unitize(np.cross(second - first, third - first)), 3, axis=0)
    trimesh.Trimesh(vertices, faces.reshape(-1, 3), vertex_normals=normals, process=False).export(file)
