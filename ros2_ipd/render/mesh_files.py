"""Users' meshes."""

import logging
import re
from collections.abc import Sequence
from dataclasses import replace
from importlib import import_module
from pathlib import Path

import numpy as np

from ros2_ipd.arrays import Pixels
from ros2_ipd.errors import IpdError
from ros2_ipd.fingerprint import file_fingerprint, fingerprint
from ros2_ipd.limits import MAX_MESH_BYTES
from ros2_ipd.render.formats.parts import Part
from ros2_ipd.render.formats.side_files import SideFiles
from ros2_ipd.render.mesh import Mesh, Surface
from ros2_ipd.render.paint import UNTEXTURED, Paint, Painted, mean_colour
from ros2_ipd.text import printable

READERS = {
    ".obj": ("obj", "read_obj"),
    ".ply": ("ply", "read_ply"),
    ".dae": ("collada", "read_collada"),
    ".stl": ("gltf", "read_with_trimesh"),
    ".glb": ("gltf", "read_gltf"),
    ".gltf": ("gltf", "read_gltf"),
}
"""A module of `formats` and its function, which is imported only when it is needed."""
SUFFIXES = tuple(READERS)
OTHER_MESHES = (
    ".fbx",
    ".usd",
    ".usda",
    ".usdc",
    ".usdz",
    ".3ds",
    ".off",
    ".3mf",
    ".x3d",
    ".wrl",
    ".step",
    ".stp",
    ".abc",
    ".blend",
)
NAMES_A_SIDE_FILE = re.compile(rb'mtllib|(?i:texturefile)|"uri"|init_from')
logger = logging.getLogger(__name__)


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


def _read_parts(path: Path, side_files: SideFiles, painted: bool) -> list[Part]:
    _check_file(path)
    module, function = READERS[path.suffix.lower()]
    read = getattr(import_module(f"ros2_ipd.render.formats.{module}"), function)
    try:
        parts: list[Part] = [part for part in read(path, side_files, painted) if len(part.faces)]
    except MemoryError:
        raise
    except Exception as error:  # each library fails in its own ways
        raise IpdError(f"{path} cannot be read as a mesh: {str(error).rstrip('.') or type(error).__name__}.") from None
    if not parts or any(
        part.faces.max() >= len(part.vertices) or not np.isfinite(part.vertices).all() for part in parts
    ):
        raise IpdError(f"{path} holds no triangles, or broken ones. A point cloud must be meshed first.")
    return parts


def _joined_paint(parts: Sequence[Part], surface: Surface) -> Paint:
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
