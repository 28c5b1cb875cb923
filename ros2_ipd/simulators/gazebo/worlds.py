"""An SDF world, of one of this package's scenes or from the user's file."""

from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

import numpy as np

from ros2_ipd.errors import IpdError
from ros2_ipd.fingerprint import fingerprint
from ros2_ipd.render.mesh import SMOOTH, Geometry
from ros2_ipd.render.scene import Scene
from ros2_ipd.settings.rendering import Sun
from ros2_ipd.simulators.gazebo.labels import LABELS, RockLabels
from ros2_ipd.simulators.gazebo.sdf import add, remove

SUFFIXES = (".sdf", ".world")
LARGEST_WORLD = 2**28  # bytes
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
    azimuth, elevation = np.radians([sun.sun_azimuth, sun.sun_elevation])
    towards = np.array([np.cos(azimuth) * np.cos(elevation), np.sin(azimuth) * np.cos(elevation), np.sin(elevation)])
    light = {"cast_shadows": True, "diffuse": (1, 1, 1, 1), "specular": (0, 0, 0, 1), "direction": -towards}
    add(world, "light", light, name="sun", type="directional")
    add(world, "scene", {"ambient": [*[min(sun.ambient, 1)] * 3, 1], "background": (0, 0, 0, 1), "shadows": True})


def read_world(file: Path, rocks: str) -> World:
    """The models whose names fit one of the comma-separated patterns `rocks` get boxes. The file is only read."""
    document = _parse(file)
    for element, path in _named_files(document, file):
        element.text = str(path)
    patterns = [pattern.strip().casefold() for pattern in rocks.split(",")]
    models = {model: _name_of(model) for model in document.iter() if model.tag in ("model", "include")}
    for parent in document.iter():
        remove(parent, [plugin for plugin in parent.findall("plugin") if plugin.get("name", "").endswith("::Label")])
    fitting = [model for model, name in models.items() if any(fnmatchcase(name.casefold(), each) for each in patterns)]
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


def world_fingerprint(file: Path) -> str:
    """Of the world, and of the files and model folders that it names by their path."""
    named = dict.fromkeys(path for _, path in _named_files(_parse(file), file))
    files = [
        each for path in named for each in (sorted(path.rglob("*")) if path.is_dir() else [path]) if each.is_file()
    ]
    return fingerprint(each.read_bytes() for each in (file, *files))


def _parse(file: Path) -> Element:
    if file.stat().st_size > LARGEST_WORLD:
        raise IpdError(f"{file} is larger than the limit of {LARGEST_WORLD >> 20} MiB.")
    try:
        # Without namespaces, as Gazebo reads it: few worlds declare the gz: that they use.
        builder, parser = TreeBuilder(), expat.ParserCreate()
        parser.StartElementHandler, parser.EndElementHandler = builder.start, builder.end
        parser.CharacterDataHandler = builder.data
        parser.Parse(file.read_bytes().lstrip(), True)
        document = builder.close()
    except (expat.ExpatError, ValueError, LookupError) as error:
        raise IpdError(f"{file} is not valid XML: {error}.") from None
    if document.tag != "sdf" or len(document.findall("world")) != 1:
        raise IpdError(f"{file} must be an <sdf> with one <world> in it.")
    return document


def _named_files(document: Element, file: Path) -> list[tuple[Element, Path]]:
    """The elements that name a file by a path, which holds only from the world's own folder."""
    named = []
    for element in document.iter():
        if element.tag in ("uri", "diffuse", "normal") or element.tag.endswith("_map"):
            text = (element.text or "").strip().removeprefix("file://")
            beside = file.parent / text.removeprefix("model://")
            if text and beside.exists():
                named.append((element, beside.resolve()))
    return named


def _name_of(model: Element) -> str:
    name = (
        model.get("name") or model.findtext("name") or (model.findtext("uri") or "").rstrip("/ \n").rpartition("/")[2]
    )
    return name.strip()


def _write_mesh(file: Path, geometry: Geometry, number: int) -> None:
    import trimesh

    used, faces = np.unique(geometry.faces[geometry.owner == number], return_inverse=True)
    vertices, normals = geometry.vertices[used], geometry.normals[used]
    if not geometry.surfaces[number, SMOOTH]:  # each face gets corners of its own
        vertices, faces = vertices[faces.ravel()], np.arange(faces.size)
        first, second, third = vertices.reshape(-1, 3, 3).transpose(1, 0, 2)
        normals = np.repeat(trimesh.unitize(np.cross(second - first, third - first)), 3, axis=0)
    trimesh.Trimesh(vertices, faces.reshape(-1, 3), vertex_normals=normals, process=False).export(file)
