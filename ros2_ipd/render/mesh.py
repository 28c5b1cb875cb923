"""Triangle meshes with a surface, and the same meshes packed into flat arrays."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ros2_ipd.arrays import Floats, Ints
from ros2_ipd.compiled import compiled
from ros2_ipd.errors import IpdError
from ros2_ipd.limits import MAX_TRIANGLES
from ros2_ipd.render.paint import Paint, Painted, Paints, pack_paints
from ros2_ipd.render.vectors import face_normal, row, unit

SMOOTH, TEXTURE, TEXEL, BUMP, MOTTLE = range(3, 8)
"""The columns of `Geometry.surfaces` after red, green and blue."""


@dataclass(frozen=True)
class Surface:
    """How a mesh reflects light."""

    colour: tuple[float, float, float] = (0.5, 0.5, 0.5)
    """Albedo: red, green, blue."""
    smooth: bool = False
    """Interpolate normals across faces."""
    texture: int = 0
    """Which of the scene's detail textures it wears."""
    texel: float = 0.005
    """Metres per texel."""
    bump: float = 0.0
    """How strongly the texture tilts the normal."""
    mottle: float = 0.0
    """How strongly the texture varies the albedo."""


@dataclass(frozen=True, eq=False)
class Mesh:
    """One object, in world coordinates. It gets a ground-truth box if it has a `label`."""

    vertices: Floats
    faces: Ints
    surface: Surface = Surface()
    label: str | None = None
    paint: Paint | None = None
    """It varies the surface's colour, which is its mean."""


class Geometry(NamedTuple):
    """All meshes of a scene, as compiled code reads them."""

    vertices: Floats
    normals: Floats
    faces: Ints
    owner: Ints
    """Each face's mesh."""
    patch: Ints
    """Equal for faces that shade as one."""
    surfaces: Floats
    """One row per mesh: red, green, blue, smooth, texture, texel, bump, mottle."""


def pack(meshes: Sequence[Mesh]) -> Geometry:
    """Join meshes into one set of arrays."""
    if not meshes:
        raise IpdError("A scene needs at least one mesh.")
    if (triangles := sum(len(mesh.faces) for mesh in meshes)) > MAX_TRIANGLES:
        raise IpdError(
            f"The scene has {triangles:,} triangles, and the limit is {MAX_TRIANGLES:,}. Simplify its meshes."
        )
    for mesh in meshes:
        names_its_vertices = mesh.faces.min(initial=0) >= 0 and mesh.faces.max(initial=0) < len(mesh.vertices)
        if not names_its_vertices or not np.isfinite(mesh.vertices).all():
            raise IpdError("A mesh has a vertex that is not a number, or a face that names no vertex.")
    offsets = np.cumsum([0, *(len(mesh.vertices) for mesh in meshes[:-1])])
    vertices = np.concatenate([mesh.vertices for mesh in meshes], dtype=np.float64)
    faces = np.concatenate([mesh.faces + offset for mesh, offset in zip(meshes, offsets, strict=True)], dtype=np.int32)
    owner = np.repeat(np.arange(len(meshes), dtype=np.int32), [len(mesh.faces) for mesh in meshes])
    surfaces = np.array([_surface_row(mesh.surface) for mesh in meshes], float)
    # A flat face is a patch of its own. A smooth mesh is one patch, numbered below 0 to keep it apart from them.
    patch = np.where(surfaces[owner, SMOOTH] > 0, -1 - owner, np.arange(len(faces))).astype(np.int32)
    return Geometry(vertices, _vertex_normals(vertices, faces), faces, owner, patch, surfaces)


def _surface_row(surface: Surface) -> tuple[float, ...]:
    return (*surface.colour, surface.smooth, surface.texture, surface.texel, surface.bump, surface.mottle)


def paints_of(meshes: Sequence[Mesh]) -> Paints:
    return pack_paints([Painted(mesh.vertices, mesh.faces, mesh.paint) for mesh in meshes])


def grid_faces(rows: int, columns: int) -> Ints:
    """Two triangles for each cell of a row-major grid of vertices."""
    index = np.arange(rows * columns, dtype=np.int32).reshape(rows, columns)
    top_left, top_right, bottom_left, bottom_right = index[:-1, :-1], index[:-1, 1:], index[1:, :-1], index[1:, 1:]
    return np.stack([top_left, top_right, bottom_right, top_left, bottom_right, bottom_left], axis=-1).reshape(-1, 3)


@compiled
def _vertex_normals(vertices: Floats, faces: Ints) -> Floats:
    normals = np.zeros_like(vertices)
    for f in range(len(faces)):
        area = face_normal(vertices, faces, f)
        for corner in range(3):
            for axis in range(3):
                normals[faces[f, corner], axis] += area[axis]
    for v in range(len(normals)):
        normals[v, 0], normals[v, 1], normals[v, 2] = unit(row(normals, v))
    return normals
