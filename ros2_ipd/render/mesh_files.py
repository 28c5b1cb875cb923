"""Users' meshes, through trimesh."""

import logging
import re
from collections.abc import Sequence
from dataclasses import replace
from io import StringIO
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ros2_ipd.arrays import Floats, Ints, Pixels
from ros2_ipd.errors import IpdError
from ros2_ipd.fingerprint import file_fingerprint, fingerprint
from ros2_ipd.limits import MAX_MESH_BYTES, MAX_PIXELS
from ros2_ipd.render.mesh import Mesh, Surface
from ros2_ipd.render.paint import LINEAR, UNTEXTURED, Paint, Painted, mean_colour
from ros2_ipd.render.side_files import SideFiles
from ros2_ipd.text import printable

SUFFIXES = (".obj", ".ply", ".stl", ".glb", ".gltf")
NAMES_A_SIDE_FILE = re.compile(rb'mtllib|(?i:texturefile)|"uri"')
logger = logging.getLogger(__name__)


class _Part(NamedTuple):
    """The faces of one material."""

    vertices: Floats
    faces: Ints
    colours: Floats | None = None
    uv: Floats | None = None
    image: Pixels | None = None


def read_mesh(path: Path, surface: Surface = Surface(), label: str | None = None, painted: bool = True) -> Mesh:  # noqa: B008
    """All of a file's triangles as one mesh. If it is `painted`, its own colours and textures replace the surface's."""
    side_files = SideFiles(path.parent)
    parts = _read_parts(path, side_files, painted)
    for name in dict.fromkeys(side_files.unread):
        logger.warning(printable(f"{path} is rendered without {name}, which is missing or cannot be read."))
    offsets = np.cumsum([0, *(len(part.vertices) for part in parts)])
    vertices = np.concatenate([part.vertices for part in parts])
    faces = np.concatenate([part.faces + offset for part, offset in zip(parts, offsets, strict=False)], dtype=np.int32)
    if all(part.colours is None for part in parts):
        return Mesh(vertices, faces, surface, label)
    paint = _joined_paint(parts, surface)
    is_plain = not paint.images and (paint.colours == paint.colours[0]).all()
    surface = replace(surface, colour=mean_colour(Painted(vertices, faces, paint)))
    return Mesh(vertices, faces, surface, label, None if is_plain else paint)


def mesh_fingerprint(path: Path) -> str:
    """Of a mesh file, and of the materials, textures and buffers that it keeps beside it."""
    _check_file(path)
    side_files = SideFiles(path.parent)
    if NAMES_A_SIDE_FILE.search(path.read_bytes()):
        _read_parts(path, side_files, painted=True)
    return fingerprint([file_fingerprint(path), *side_files.found])


def _check_file(path: Path) -> None:
    if not path.is_file() or path.suffix.lower() not in SUFFIXES:
        fault = "is not a mesh file" if path.exists() else "does not exist"
        raise IpdError(f"{path} {fault}: use {', '.join(SUFFIXES)}.")
    if path.stat().st_size > MAX_MESH_BYTES:
        raise IpdError(f"{path} is over the limit of {MAX_MESH_BYTES:,} bytes. Simplify it.")


def _read_parts(path: Path, side_files: SideFiles, painted: bool) -> list[_Part]:
    import trimesh

    logging.getLogger("trimesh").setLevel(logging.ERROR)  # it would print a traceback for a missing texture
    _check_file(path)
    kind = path.suffix.lower()[1:]
    source: Any = path
    if kind == "obj":
        # trimesh silently passes over a vertex after a byte-order mark, a tab or an indent, which shifts every face.
        lines = path.read_text("utf-8-sig", errors="replace").splitlines()
        source = StringIO("\n".join(" ".join(line.split()) for line in lines))
    try:
        resolver: Any = side_files
        scene = trimesh.load_scene(source, kind, resolver, process=False, skip_materials=not painted)
        placed = [scene.graph[node] for node in scene.graph.nodes_geometry]
        meshes = [
            (scene.geometry[name], pose) for pose, name in placed if len(getattr(scene.geometry[name], "faces", ()))
        ]
        parts = [_part(mesh, pose, painted, is_linear=kind in ("glb", "gltf")) for mesh, pose in meshes]
    except Exception as error:  # each of trimesh's readers fails in its own ways
        raise IpdError(f"{path} cannot be read as a mesh ({type(error).__name__}: {error}).") from None
    if not parts or any(
        part.faces.max() >= len(part.vertices) or not np.isfinite(part.vertices).all() for part in parts
    ):
        raise IpdError(f"{path} holds no triangles, or broken ones. A point cloud must be meshed first.")
    return parts


def _part(mesh: Any, pose: Floats, painted: bool, is_linear: bool) -> _Part:
    """glTF's vertex colours are linear, and a scanner's PLY and OBJ have sRGB."""
    part = _Part(np.asarray(mesh.vertices, np.float64) @ pose[:3, :3].T + pose[:3, 3], np.asarray(mesh.faces))
    visual, albedos = mesh.visual, np.arange(256) / 255 if is_linear else LINEAR
    if not painted or visual.kind is None:
        return part
    if visual.kind == "vertex":
        return part._replace(colours=albedos[visual.vertex_colors[:, :3]])
    if visual.kind == "face":  # each gets corners of its own
        colours = albedos[visual.face_colors[:, :3]].repeat(3, axis=0)
        return _Part(part.vertices[part.faces.ravel()], np.arange(part.faces.size).reshape(-1, 3), colours)
    has_places = visual.uv is not None and len(visual.uv) == len(part.vertices)
    colour, image = _material(visual.material, has_places)
    if image is not None:
        part = part._replace(uv=np.nan_to_num(np.asarray(visual.uv)[:, :2]), image=image)
    if "color" in visual.vertex_attributes:
        shades = np.asarray(visual.vertex_attributes["color"])[:, :3]
        colour = (
            (1.0 if colour is None else colour)
            * shades
            / (np.iinfo(shades.dtype).max if shades.dtype.kind == "u" else 1)
        )
    if colour is None and part.image is None:
        return part
    return part._replace(colours=np.broadcast_to(1.0 if colour is None else colour, part.vertices.shape))


def _material(material: Any, has_places: bool) -> tuple[Floats | None, Pixels | None]:
    """Its colour and its texture. An OBJ's texture stands in for its Kd, which exporters fill with anything."""
    if hasattr(material, "baseColorFactor"):
        picture, factor = material.baseColorTexture, material.baseColorFactor
        colour = None if factor is None else factor[:3] / 255
    else:
        # trimesh makes up an image for a mesh that has places in one and no material. That came from no file.
        picture = material.image if has_places and material.image and material.image.format else None
        colour = None if picture or "kd" not in material.kwargs else np.broadcast_to(material.kwargs["kd"], 3)
    if picture is None or not has_places:
        return colour, None
    if picture.width * picture.height > MAX_PIXELS:
        raise ValueError(f"a texture has over {MAX_PIXELS:,} pixels")
    if picture.mode.startswith("I"):  # Pillow would clip 16 bits to 8
        return colour, np.dstack([(np.asarray(picture) >> 8).astype(np.uint8)] * 3)
    return colour, np.asarray(picture.convert("RGB"))


def _joined_paint(parts: Sequence[_Part], surface: Surface) -> Paint:
    colours, places, image_of_face, images = [], [], [], list[Pixels]()
    for part in parts:
        colours.append(np.broadcast_to(surface.colour, part.vertices.shape) if part.colours is None else part.colours)
        places.append(np.zeros((len(part.vertices), 2)) if part.uv is None else part.uv)
        number = UNTEXTURED
        if part.image is not None:
            number = next((k for k, image in enumerate(images) if np.array_equal(image, part.image)), len(images))
            images[number : number + 1] = [part.image]
        image_of_face.append(np.full(len(part.faces), number))
    return Paint(np.concatenate(colours), np.concatenate(places), np.concatenate(image_of_face), images)
