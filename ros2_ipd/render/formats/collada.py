"""COLLADA, through pycollada. Its unit is honoured, and its axes are taken as they are, whichever is said to be up."""

import math
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np
from collada import Collada

from ros2_ipd.render.formats.parts import Material, Part, part_of
from ros2_ipd.render.formats.side_files import SideFiles

FAR = 10_000  # metres, where the 32 bits that pycollada keeps no longer hold a millimetre


def read_collada(path: Path, side_files: SideFiles, painted: bool) -> list[Part]:
    with path.open("rb") as stream:
        document = Collada(stream)
    if not (scene := document.scene or next(iter(document.scenes), None)):
        return []
    if any(scene.objects("controller")):
        raise ValueError("it has skinned or morphed meshes, which must be made static first")
    if document.xmlnode.find(".//{*}ph") is not None:
        raise ValueError("it has faces with holes, which must be triangulated first")
    if any(abs(math.hypot(*map(float, turn.text.split()[:3])) - 1) > 0.01 for turn in _turns(document)):
        raise ValueError("it has a <rotate> whose axis is not of length 1")
    metres, parts = document.assetInfo.unitmeter or 1.0, []
    for primitive in (primitive for geometry in scene.objects("geometry") for primitive in geometry.primitives()):
        if not len(primitive) or type(primitive).__name__ == "BoundLineSet":
            continue
        corners = primitive.vertex_index.ravel().astype(np.int64)
        counts = getattr(primitive.original, "vcounts", np.full(len(primitive), 3))
        if counts.sum() != len(corners):
            raise ValueError("its faces' counts of corners do not add up")
        uv = primitive.texcoordset[0][primitive.texcoord_indexset[0].ravel()] if primitive.texcoordset else None
        material = _material(primitive.material, side_files) if painted and primitive.material else Material()
        parts.append(part_of(primitive.vertex.astype(np.float64) * metres, corners, counts, material, uv, None))
    vertices = np.vstack([np.zeros((0, 3)), *(part.vertices for part in parts)])
    if len(vertices) and np.abs(vertices).min(axis=0).max() > max(FAR, np.ptp(vertices, axis=0).max()):
        raise ValueError("it is too far from its origin to keep its shape; move it there, or export OBJ or PLY")
    return parts


def _turns(document: Any) -> list[Any]:
    return [turn for turn in document.xmlnode.iterfind(".//{*}node/{*}rotate") if float(turn.text.split()[3])]


def _material(material: Any, side_files: SideFiles) -> Material:
    diffuse = material.effect.diffuse
    if hasattr(diffuse, "sampler"):
        return Material(image=side_files.picture(unquote(diffuse.sampler.surface.image.path)))
    return Material(None if diffuse is None else np.clip(diffuse[:3], 0, 1))
