"""Wavefront OBJ, and its MTL files."""

import re
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from ros2_ipd.arrays import Floats, Ints
from ros2_ipd.render.formats.parts import Material, Part, albedos_of, part_of
from ros2_ipd.render.formats.side_files import SideFiles

IDLE_OPTION = re.compile(
    r"\s-(?:(?:clamp|blendu|blendv|cc|bm)\s+\S+|s(?:\s+1(?:\.0*)?){1,3}|o(?:\s+0(?:\.0*)?){1,3})(?=\s+[^\d.\s])"
)
"""Of a texture, with no effect here. Any other stays in its name, so that the texture is reported as unread."""
Face = tuple[list[str], int, int]
"""Its corners, and how many vertices and places in a texture come before it, from which negative numbers count."""


def read_obj(path: Path, side_files: SideFiles, painted: bool) -> list[Part]:
    rows: dict[str, list[str]] = {"v": [], "vt": [], "mtllib": []}
    faces: dict[str, list[Face]] = defaultdict(list)
    material = ""
    for line in path.read_text("utf-8-sig", errors="replace").replace("\\\n", " ").splitlines():
        key, *rest = line.split(None, 1) or [""]
        if key == "f":
            faces[material].append(("".join(rest).partition("#")[0].split(), len(rows["v"]), len(rows["vt"])))
        elif key in rows:
            rows[key].append("".join(rest))
        elif key == "usemtl":
            material = "".join(rest).strip()
        elif key == "surf":
            raise ValueError("it has NURBS surfaces, which must be meshed first")
    if not faces:
        return []
    vertices, materials = _table(rows["v"], (0, 1, 2)), _materials(rows["mtllib"], side_files) if painted else {}
    places = _table([f"{row.partition('#')[0]} 0" for row in rows["vt"]], (0, 1)) if painted and rows["vt"] else None
    colours = _vertex_colours(rows["v"]) if painted else None
    parts = []
    for name, own in faces.items():
        chosen = materials.get(name, Material())
        if name and materials and name not in materials:
            side_files.unread.append(f"the material {name}")
        groups: list[tuple[list[Face], Floats | None]] = [(own, None)]
        if chosen.image is not None and places is not None:  # some of its faces may have no place in the texture
            groups = [
                ([face for face in own if _has_places(face) is placed], places if placed else None)
                for placed in (True, False)
            ]
        for group, uv in groups:
            if group:
                corners, counts = _indices(group, 0), np.array([len(face[0]) for face in group])
                by_corner = None if colours is None else colours.take(corners, axis=0, mode="clip")
                parts.append(
                    part_of(vertices, corners, counts, chosen, uv if uv is None else uv[_indices(group, 1)], by_corner)
                )
    return parts


def _table(rows: Sequence[str], columns: tuple[int, ...]) -> Floats:
    table = np.loadtxt(rows, usecols=columns, ndmin=2) if rows else np.empty((0, len(columns)))
    if len(table) < len(rows):
        raise ValueError("a vertex has no numbers")
    return table


def _vertex_colours(rows: Sequence[str]) -> Floats | None:
    """Those that have none are grey."""
    coloured = np.array([len(row.partition("#")[0].split()) >= 6 for row in rows], bool)
    if not coloured.any():
        return None
    colours = np.full((len(rows), 3), 0.5)
    colours[coloured] = albedos_of(_table([rows[row] for row in np.flatnonzero(coloured).tolist()], (3, 4, 5)))
    return colours


def _has_places(face: Face) -> bool:
    return all(corner.partition("/")[2].partition("/")[0] for corner in face[0])


def _indices(faces: Sequence[Face], field: int) -> Ints:
    """Of the vertices, or with a `field` of 1 of the places, from 0."""
    numbers = np.array([corner.split("/")[field] for face in faces for corner in face[0]], np.int64)
    before = np.repeat([face[2] if field else face[1] for face in faces], [len(face[0]) for face in faces])
    return np.where(numbers < 0, before + numbers, numbers - 1)


def _materials(libraries: Sequence[str], side_files: SideFiles) -> dict[str, Material]:
    """A line may name one file with spaces in its name, or several."""
    materials: dict[str, Material] = {}
    names = [
        name
        for line in libraries
        for name in ([line] if side_files.find(line) else re.split(r"(?i)(?<=\.mtl)\s+", line.strip()))
    ]
    for library in dict.fromkeys(names):
        name = ""
        for line in (side_files.read(library) or b"").decode("utf-8-sig", "replace").splitlines():
            key, *rest = IDLE_OPTION.sub("", line).split(None, 1) or [""]
            value, own = "".join(rest).strip(), materials.get(name, Material())
            if key.lower() == "newmtl":
                materials[name := value] = Material()
            elif key.lower() == "map_kd":
                materials[name] = own._replace(image=side_files.picture(value))
            elif key.lower() == "kd":
                materials[name] = own._replace(colour=_colour(value))
                if materials[name].colour is None:
                    side_files.unread.append(line.strip())
    return materials


def _colour(text: str) -> Floats | None:
    with suppress(ValueError):
        values = [float(word) for word in text.partition("#")[0].split()]
        if len(values) in (1, 3, 4) and all(0 <= value <= 1 for value in values):
            return np.array((values * 3)[:3])
    return None
