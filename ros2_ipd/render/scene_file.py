"""Scenes by name: a built-in world, a scene YAML, a mesh, or a folder of meshes."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import Field
from scipy.spatial.transform import Rotation

from ros2_ipd.errors import IpdError
from ros2_ipd.files import read_yaml
from ros2_ipd.fingerprint import fingerprint
from ros2_ipd.render.cubes import cube_scene
from ros2_ipd.render.lunar.relief import soil_texture, stone_texture
from ros2_ipd.render.lunar.world import lunar_world
from ros2_ipd.render.mesh import Mesh, Surface, grid_faces
from ros2_ipd.render.mesh_files import SUFFIXES, mesh_fingerprint, read_mesh
from ros2_ipd.render.scene import Scene
from ros2_ipd.settings.base import Settings, parse

Triple = tuple[float, float, float]
GROUND_REACH = 1000.0  # metres
SOIL, STONE = 0, 1  # places among the scene's textures
SOIL_TEXEL, STONE_TEXEL = 0.006, 0.005  # metres
SHADOW_REACH = 0.6  # of the meshes' diagonal: a little past their bounding sphere
LUNAR = re.compile(r"lunar(?::(?P<seed>\d+))?")


class _Placement(Settings):
    file: str
    label: str | None = None
    scale: float = Field(1.0, gt=0)
    rpy_degrees: Triple = (0, 0, 0)
    position: Triple = (0, 0, 0)
    colour: Triple = (0.5, 0.5, 0.5)
    roughness: float = Field(0.0, ge=0, le=1)
    smooth: bool = False


class _Ground(Settings):
    height: float = 0.0
    colour: Triple = (0.3, 0.3, 0.3)
    roughness: float = Field(0.15, ge=0, le=1)


class _SceneFile(Settings):
    format: int = Field(1, ge=1, le=1)
    meshes: list[dict[str, Any]] = Field(min_length=1)
    ground: dict[str, Any] | None = None


def is_built_in(name: str) -> bool:
    return name == "cubes" or LUNAR.fullmatch(name) is not None


def load_scene(name: str) -> Scene:
    """`name` is "lunar", "lunar:SEED", "cubes", or a path."""
    if lunar := LUNAR.fullmatch(name):
        return lunar_world(int(lunar["seed"] or 0), clutter=False).scene
    if name == "cubes":
        return cube_scene(background=60.0, turn=0.0)
    path = _existing_path(name)
    if _is_scene_file(path):
        return _build_scene(*_read_scene_file(path))
    return Scene.from_files(_mesh_files(path))


def scene_fingerprint(name: str) -> str:
    """Changes with all that `load_scene` reads, and not with where the files lie or with a YAML's comments."""
    if is_built_in(name):
        return fingerprint(["built-in", name])
    path = _existing_path(name)
    if not _is_scene_file(path):
        return fingerprint(["meshes", *map(mesh_fingerprint, _mesh_files(path))])
    placed, ground = _read_scene_file(path)
    pieces = ["scene file", ground.model_dump_json(exclude_defaults=True) if ground else "no ground"]
    for file, placement in placed:
        pieces += [mesh_fingerprint(file), placement.model_dump_json(exclude={"file"}, exclude_defaults=True)]
    return fingerprint(pieces)


def _existing_path(name: str) -> Path:
    path = Path(name).expanduser()
    if not path.exists():
        raise IpdError(
            f"The scene {name} does not exist. Give a scene YAML, a mesh, a folder of meshes, lunar or cubes."
        )
    return path


def _is_scene_file(path: Path) -> bool:
    return not path.is_dir() and path.suffix.lower() in (".yaml", ".yml")


def _mesh_files(path: Path) -> list[Path]:
    """The meshes in a folder, or else the one file."""
    if not path.is_dir():
        return [path]
    files = sorted(file for file in path.iterdir() if file.suffix.lower() in SUFFIXES)
    if not files:
        raise IpdError(f"{path} holds no mesh: use {', '.join(SUFFIXES)}.")
    return files


def _read_scene_file(path: Path) -> tuple[list[tuple[Path, _Placement]], _Ground | None]:
    """Each mesh file with its placement, and the ground."""
    described = parse(_SceneFile, read_yaml(path), path)
    placed = []
    for number, entry in enumerate(described.meshes, 1):
        placement = parse(_Placement, entry, f"{path}, mesh {number}")
        pattern = path.parent / Path(placement.file.replace("\\", "/")).expanduser()
        placed += [(file, placement) for file in _matching_files(pattern)]
    if described.ground is None:
        return placed, None
    return placed, parse(_Ground, described.ground, f"{path}, ground")


def _matching_files(pattern: Path) -> list[Path]:
    """With no match, the pattern itself, for the mesh reader to report."""
    if pattern.exists():
        return [pattern]
    return sorted(pattern.parent.glob(pattern.name)) or [pattern]


def _build_scene(placed: list[tuple[Path, _Placement]], ground: _Ground | None) -> Scene:
    meshes = [_place(file, placement) for file, placement in placed]
    corners = np.concatenate([mesh.vertices for mesh in meshes])
    low, high = corners.min(axis=0), corners.max(axis=0)
    centre = (low + high) / 2
    if ground:
        meshes.append(_ground_mesh(ground, centre[0], centre[1]))
    rng = np.random.default_rng(1)
    textures = np.stack([soil_texture(rng), stone_texture(rng)])
    return Scene(meshes, textures, reach=(centre, SHADOW_REACH * float(np.linalg.norm(high - low))))


def _ground_mesh(ground: _Ground, centre_x: float, centre_y: float) -> Mesh:
    ends = (-GROUND_REACH, GROUND_REACH)
    square = np.array([(centre_x + x, centre_y + y, ground.height) for y in ends for x in ends])
    surface = Surface(ground.colour, texture=SOIL, texel=SOIL_TEXEL, bump=ground.roughness, mottle=ground.roughness / 2)
    return Mesh(square, grid_faces(2, 2), surface)


def _place(file: Path, placement: _Placement) -> Mesh:
    roughness = placement.roughness
    surface = Surface(placement.colour, placement.smooth, STONE, STONE_TEXEL, bump=roughness, mottle=roughness / 2)
    mesh = read_mesh(file, surface, placement.label)
    turn = Rotation.from_euler("xyz", placement.rpy_degrees, degrees=True)
    return replace(mesh, vertices=turn.apply(mesh.vertices * placement.scale) + placement.position)
