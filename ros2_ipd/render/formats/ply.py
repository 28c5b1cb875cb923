"""PLY, through plyfile."""

from pathlib import Path
from typing import Any

import numpy as np
from plyfile import PlyData, PlyElementParseError

from ros2_ipd.arrays import Array, Floats, Ints
from ros2_ipd.render.formats.parts import Material, Part, albedos_of, part_of
from ros2_ipd.render.formats.side_files import SideFiles

CORNERS = ("vertex_indices", "vertex_index")
COLOURS = (("red", "green", "blue"), ("diffuse_red", "diffuse_green", "diffuse_blue"), ("r", "g", "b"))
PLACES = (("s", "t"), ("u", "v"), ("texture_u", "texture_v"), ("texture_s", "texture_t"))


def read_ply(path: Path, side_files: SideFiles, painted: bool) -> list[Part]:
    try:  # a file of triangles alone is mapped, which is a hundred times as quick
        ply = PlyData.read(path, known_list_len={"face": {**dict.fromkeys(CORNERS, 3), "texcoord": 6}})
    except PlyElementParseError:
        ply = PlyData.read(path)
    if "tristrips" in ply:
        raise ValueError("it has triangle strips, which are not read")
    if "face" not in ply or not len(faces := ply["face"].data):
        return []
    points = ply["vertex"].data
    vertices = np.column_stack([points[axis] for axis in "xyz"]).astype(np.float64)
    comments = [line.split(None, 1) for line in ply.comments if line.lower().startswith("texturefile ")]
    images = [side_files.picture(name) for _, name in comments] if painted else []
    textures = faces["texnumber"] if "texnumber" in faces.dtype.names else np.zeros(len(faces), int)
    by_vertex, by_face = (_columns(table, COLOURS) if painted else None for table in (points, faces))
    parts = []
    for texture in np.unique(textures).tolist():
        own = textures == texture
        corners, counts = _lists(next(faces[name] for name in CORNERS if name in faces.dtype.names)[own])
        corners, colours, uv = corners.astype(np.int64), None, _columns(points, PLACES)
        uv = None if uv is None else uv.take(corners, axis=0, mode="clip")
        if "texcoord" in faces.dtype.names and len(listed := _lists(faces["texcoord"][own])[0]) == 2 * len(corners):
            uv = listed.reshape(-1, 2)
        if by_vertex is not None:
            colours = albedos_of(by_vertex).take(corners, axis=0, mode="clip")
        elif by_face is not None:
            colours = albedos_of(by_face)[own].repeat(counts, axis=0)
        material = Material(image=images[texture] if 0 <= texture < len(images) else None)
        parts.append(part_of(vertices, corners, counts, material, uv, colours))
    return parts


def _columns(table: Any, spellings: tuple[tuple[str, ...], ...]) -> Floats | None:
    names = next((names for names in spellings if set(names) <= set(table.dtype.names)), None)
    return np.column_stack([table[name] for name in names]) if names else None


def _lists(column: Array) -> tuple[Array, Ints]:
    """End to end, and each one's length."""
    if column.ndim == 2:
        return column.ravel(), np.full(len(column), column.shape[1])
    return np.concatenate(column.tolist()), np.array([len(each) for each in column])
