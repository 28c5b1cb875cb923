"""glTF and STL, through trimesh, which passes in silence over what it does not know."""

import json
import logging
import struct
from pathlib import Path
from typing import Any

import numpy as np
import trimesh

from ros2_ipd.arrays import Floats
from ros2_ipd.render.formats.parts import Part
from ros2_ipd.render.formats.side_files import SideFiles, texture_of

GLB_HEADER = struct.Struct("<12xI4x")  # with the length of the JSON that follows
OF_LOOKS = ("KHR_materials_", "KHR_lights_", "KHR_texture_", "EXT_texture_")  # extensions that move no vertex
COPIES, MOVED_TEXTURE = "EXT_mesh_gpu_instancing", "KHR_texture_transform"
TRIANGLE_FAN = 6


def read_gltf(path: Path, side_files: SideFiles, painted: bool) -> list[Part]:
    content = path.read_bytes()
    if content.startswith(b"glTF"):
        content = content[GLB_HEADER.size :][: GLB_HEADER.unpack_from(content)[0]]
    document = json.loads(content)
    used = document.get("extensionsUsed", [])
    unknown = [name for name in document.get("extensionsRequired", []) if not name.startswith(OF_LOOKS)]
    unknown += [COPIES] if COPIES in used else []
    unknown += ["sparse accessors"] if any("sparse" in accessor for accessor in document.get("accessors", [])) else []
    for mesh in document.get("meshes", []):
        unknown += ["triangle fans"] if any(each.get("mode") == TRIANGLE_FAN for each in mesh["primitives"]) else []
        unknown += ["morph targets"] if any(mesh.get("weights", [])) else []
    for node in (nodes := document.get("nodes", [])):
        unknown += ["morph targets"] if any(node.get("weights", [])) else []
        unknown += ["skins"] if "skin" in node else []
        unknown += ["a camera that carries a mesh"] if "camera" in node and _has_a_mesh(node, nodes) else []
    if unknown:
        raise ValueError(f"it needs {unknown[0]}, which is not read; export it again without")
    side_files.unread += [name for name in used if painted and name in (MOVED_TEXTURE, "KHR_texture_basisu")]
    return read_with_trimesh(path, side_files, painted)


def read_with_trimesh(path: Path, side_files: Any, painted: bool) -> list[Part]:
    logging.getLogger("trimesh").setLevel(logging.ERROR)  # it would print a traceback for a missing texture
    kind = path.suffix.lower()[1:]
    scene = trimesh.load_scene(path, kind, side_files, process=False, skip_materials=not painted)
    placed = [scene.graph[node] for node in scene.graph.nodes_geometry]
    meshes = [(scene.geometry[name], pose) for pose, name in placed if len(getattr(scene.geometry[name], "faces", ()))]
    return [_part(mesh, pose, painted and kind != "stl") for mesh, pose in meshes]


def _has_a_mesh(node: dict[str, Any], nodes: list[dict[str, Any]]) -> bool:
    return "mesh" in node or any(_has_a_mesh(nodes[child], nodes) for child in node.get("children", []))


def _part(mesh: Any, pose: Floats, painted: bool) -> Part:
    """glTF's colours are linear, and multiply each other."""
    part = Part(np.asarray(mesh.vertices, np.float64) @ pose[:3, :3].T + pose[:3, 3], np.asarray(mesh.faces))
    visual = mesh.visual
    if not painted or visual.kind is None:
        return part
    if visual.kind == "vertex":
        return part._replace(colours=visual.vertex_colors[:, :3] / 255)
    picture, factor = (getattr(visual.material, name, None) for name in ("baseColorTexture", "baseColorFactor"))
    colour = None if factor is None else factor[:3] / 255
    if picture is not None and visual.uv is not None and len(visual.uv) == len(part.vertices):
        part = part._replace(uv=np.nan_to_num(np.asarray(visual.uv)[:, :2]), image=texture_of(picture))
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
