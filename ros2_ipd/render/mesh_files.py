"""Users' meshes, through trimesh."""

from io import StringIO
from pathlib import Path

import numpy as np

from ros2_ipd.errors import IpdError
from ros2_ipd.limits import MAX_MESH_BYTES
from ros2_ipd.render.mesh import Mesh, Surface

SUFFIXES = (".obj", ".ply", ".stl", ".glb", ".gltf")


def read_mesh(path: Path, surface: Surface = Surface(), label: str | None = None) -> Mesh:  # noqa: B008 (frozen)
    """All of a file's triangles as one mesh. Its materials are not read."""
    import trimesh

    if not path.is_file() or path.suffix.lower() not in SUFFIXES:
        raise IpdError(
            f"{path} {'is not a mesh file' if path.exists() else 'does not exist'}: use {', '.join(SUFFIXES)}."
        )
    if path.stat().st_size > MAX_MESH_BYTES:
        raise IpdError(f"{path} is over the limit of {MAX_MESH_BYTES:,} bytes. Simplify it.")
    source: Path | StringIO = path
    if path.suffix.lower() == ".obj":
        # trimesh silently passes over a vertex after a byte-order mark, a tab or an indent, which shifts every face.
        lines = path.read_text("utf-8-sig", errors="replace").splitlines()
        source = StringIO("\n".join(" ".join(line.split()) for line in lines))
    try:
        mesh = trimesh.load_mesh(source, file_type=path.suffix.lower()[1:], process=False, skip_materials=True)
        vertices, faces = np.array(mesh.vertices, np.float64), np.array(mesh.faces, np.int32)
    except Exception as error:  # each of trimesh's readers fails in its own ways
        raise IpdError(f"{path} cannot be read as a mesh ({type(error).__name__}: {error}).") from None
    if not len(faces) or vertices.shape[1:] != (3,) or faces.max() >= len(vertices) or not np.isfinite(vertices).all():
        raise IpdError(f"{path} holds no triangles, or broken ones. A point cloud must be meshed first.")
    return Mesh(vertices, faces, surface, label)
