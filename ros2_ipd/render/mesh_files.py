"""Users' meshes, through trimesh."""

import json
import struct
from io import StringIO
from pathlib import Path

import numpy as np

from ros2_ipd.errors import IpdError
from ros2_ipd.fingerprint import file_fingerprint, fingerprint
from ros2_ipd.limits import MAX_MESH_BYTES
from ros2_ipd.render.mesh import Mesh, Surface

SUFFIXES = (".obj", ".ply", ".stl", ".glb", ".gltf")
GLB_HEADER = struct.Struct("<12xI4x")  # the length of the JSON that follows it


def read_mesh(path: Path, surface: Surface = Surface(), label: str | None = None) -> Mesh:  # noqa: B008 (frozen)
    """All of a file's triangles as one mesh. Its materials are not read."""
    import trimesh

    _check_file(path)
    source: Path | StringIO = path
    if path.suffix.lower() == ".obj":
        # trimesh silently passes over a vertex after a byte-order mark, a tab or an indent, which shifts every face.
        lines = path.read_text("utf-8-sig", errors="replace").splitlines()
        source = StringIO("\n".join(" ".join(line.split()) for line in lines))
    try:
        mesh = trimesh.load_mesh(source, file_type=path.suffix.lower()[1:], process=False, skip_materials=True)
        vertices, faces = np.array(mesh.vertices, np.float64), np.array(mesh.faces, np.int32)
    except Exception as error:  # each of trimesh's readers fails in its own ways
        raise _unreadable(path, error) from None
    has_triangles = len(faces) > 0 and vertices.shape[1:] == (3,)
    if not has_triangles or faces.max() >= len(vertices) or not np.isfinite(vertices).all():
        raise IpdError(f"{path} holds no triangles, or broken ones. A point cloud must be meshed first.")
    return Mesh(vertices, faces, surface, label)


def mesh_fingerprint(path: Path) -> str:
    """Of a mesh file, and of the buffers that a glTF file keeps beside it."""
    _check_file(path)
    buffers = _side_buffers(path) if path.suffix.lower() in (".gltf", ".glb") else []
    return fingerprint([file_fingerprint(path), *buffers])


def _check_file(path: Path) -> None:
    if not path.is_file() or path.suffix.lower() not in SUFFIXES:
        fault = "is not a mesh file" if path.exists() else "does not exist"
        raise IpdError(f"{path} {fault}: use {', '.join(SUFFIXES)}.")
    if path.stat().st_size > MAX_MESH_BYTES:
        raise IpdError(f"{path} is over the limit of {MAX_MESH_BYTES:,} bytes. Simplify it.")


def _side_buffers(path: Path) -> list[bytes]:
    """Found by trimesh's resolver, so that they are the files that `read_mesh` reads."""
    from trimesh.resolvers import FilePathResolver

    try:
        with path.open("rb") as stream:
            is_binary = path.suffix.lower() == ".glb"
            length = GLB_HEADER.unpack(stream.read(GLB_HEADER.size))[0] if is_binary else -1
            described = json.loads(stream.read(length).decode("utf-8-sig", errors="replace"))
        uris = [buffer["uri"] for buffer in described.get("buffers", []) if "uri" in buffer]
        resolver = FilePathResolver(str(path))
        return [resolver.get(uri) for uri in uris if "base64," not in uri]
    except (OSError, ValueError, TypeError, AttributeError, struct.error) as error:
        raise _unreadable(path, error) from None


def _unreadable(path: Path, error: Exception) -> IpdError:
    return IpdError(f"{path} cannot be read as a mesh ({type(error).__name__}: {error}).")
