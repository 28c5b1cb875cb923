"""COLLADA, through pycollada. Its unit is honoured, and its axes are taken as they are, whichever is said to be up."""

from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np
from collada import Collada

from ros2_ipd.render.formats.parts import Material, Part, part_of
from ros2_ipd.render.formats.side_files import SideFiles


def read_collada(path: Path, side_files: SideFiles, painted: bool) -> list[Part]:
    with path.open("rb") as stream:
        document = Collada(stream)
    if not (scene := document.scene or next(iter(document.scenes), None)):
        return []
    if any(scene.objects("controller")):
        raise ValueError("it has skinned or morphed meshes, which must be made static first")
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
    return parts


def _material(material: Any, side_files: SideFiles) -> Material:
    diffuse = material.effect.diffuse
    if hasattr(diffuse, "sampler"):
        return Material(image=side_files.picture(unquote(diffuse.sampler.surface.image.path)))
    return Material(None if diffuse is None else np.clip(diffuse[:3], 0, 1))
