"""Scenes by name: a built-in world, a scene YAML, a mesh, or a folder of meshes."""

import logging
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

import numpy as np
from pydantic import Field
from scipy.spatial.transform import Rotation

from ros2_ipd.arrays import Floats
from ros2_ipd.errors import IpdError
from ros2_ipd.files import read_yaml
from ros2_ipd.fingerprint import fingerprint
from ros2_ipd.render.cubes import cube_scene
from ros2_ipd.render.ground import ground_through_feet, level_ground
from ros2_ipd.render.lunar.relief import soil_texture, stone_texture
from ros2_ipd.render.lunar.world import lunar_world
from ros2_ipd.render.mesh import Mesh, Surface
from ros2_ipd.render.mesh_files import OTHER_MESHES, SUFFIXES, mesh_fingerprint, read_mesh
from ros2_ipd.render.scene import SMALLEST_REACH, Scene
from ros2_ipd.settings.base import Settings, parse
from ros2_ipd.text import printable

Triple = tuple[float, float, float]
FEET = "feet"
STAIN = 0.5  # of a roughness: how much it varies the albedo
SOIL, STONE = 0, 1  # places among the scene's textures
SOIL_TEXEL, STONE_TEXEL = 0.006, 0.005  # metres
BOUNDING_SPHERE, SHADOW_REACH = 0.5, 0.6  # radii, in diagonals of the meshes; shadows on a ground reach further
LUNAR = re.compile(r"lunar(?::(?P<seed>\d+))?")
logger = logging.getLogger(__name__)


class _Placement(Settings):
    file: str
    label: str | None = None
    scale: float = Field(1.0, gt=0)
    rpy_degrees: Triple = (0, 0, 0)
    position: Triple = (0, 0, 0)
    colour: Triple | None = None
    roughness: float = Field(0.0, ge=0, le=1)
    smooth: bool = False


class _Ground(Settings):
    height: float | Literal["feet"] = 0.0
    colour: Triple = (0.3, 0.3, 0.3)
    roughness: float = Field(0.15, ge=0, le=1)


class _SceneFile(Settings):
    format: int = Field(1, ge=1, le=1)
    meshes: list[dict[str, Any]] = Field(min_length=1)
    ground: dict[str, Any] | None = None


def is_built_in(name: str) -> bool:
    return name == "cubes" or LUNAR.fullmatch(name) is not None


def load_scene(name: str, ground_at_feet: bool = False) -> Scene:
    """`name` is "lunar", "lunar:SEED", "cubes", or a path. `ground_at_feet` replaces a path's own ground."""
    if lunar := LUNAR.fullmatch(name):
        return lunar_world(int(lunar["seed"] or 0), clutter=False).scene
    if name == "cubes":
        return cube_scene(background=60.0, turn=0.0)
    placed, ground = _describe(path := _existing_path(name))
    if ground_at_feet:
        ground = (ground or _Ground()).model_copy(update={"height": FEET})
    return _build_scene(placed, ground, SHADOW_REACH if ground or _is_scene_file(path) else BOUNDING_SPHERE)


def has_ground_at_feet(name: str) -> bool:
    ground = _describe(_existing_path(name))[1]
    return ground is not None and ground.height == FEET


def scene_fingerprint(name: str) -> str:
    """Changes with all that `load_scene` reads, and not with where the files lie or with a YAML's comments."""
    if is_built_in(name):
        return fingerprint(["built-in", name])
    placed, ground = _describe(_existing_path(name))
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


def _describe(path: Path) -> tuple[list[tuple[Path, _Placement]], _Ground | None]:
    """Each mesh file with its placement, and the ground."""
    if _is_scene_file(path):
        return _read_scene_file(path)
    return [(file, _Placement(file=file.name, label="rock")) for file in _mesh_files(path)], None


def _mesh_files(path: Path) -> list[Path]:
    """The meshes in a folder, or else the one file."""
    if not path.is_dir():
        return [path]
    visible = sorted(path.glob("[!.]*"))
    files = [file for file in visible if file.suffix.lower() in SUFFIXES]
    stems = {file.stem for file in files}
    if others := [file for file in visible if file.suffix.lower() in OTHER_MESHES and file.stem not in stems]:
        raise IpdError(f"{others[0]} is of a format that is not read. Export it as one of {', '.join(SUFFIXES)}.")
    below = (file for folder in visible if folder.is_dir() for file in sorted(folder.rglob("[!.]*")))
    if files and (nested := next((file for file in below if file.suffix.lower() in SUFFIXES), None)):
        logger.warning(printable(f"Meshes in subfolders, such as {nested}, are left out. A scene YAML can list them."))
    if not files:
        raise IpdError(f"{path} holds no mesh: use {', '.join(SUFFIXES)}.")
    return files


def _read_scene_file(path: Path) -> tuple[list[tuple[Path, _Placement]], _Ground | None]:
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
    return sorted(file for file in pattern.parent.glob(pattern.name) if not file.name.startswith(".")) or [pattern]


def _build_scene(placed: list[tuple[Path, _Placement]], ground: _Ground | None, reach: float) -> Scene:
    meshes = [_place(file, placement) for file, placement in placed]
    corners = np.concatenate([mesh.vertices for mesh in meshes])
    low, high = corners.min(axis=0), corners.max(axis=0)
    centre = (low + high) / 2
    if ground:
        meshes.append(_ground_mesh(ground, meshes, centre))
    rng = np.random.default_rng(1)
    textures = np.stack([soil_texture(rng), stone_texture(rng)])
    return Scene(meshes, textures, reach=(centre, max(reach * float(np.linalg.norm(high - low)), SMALLEST_REACH)))


def _ground_mesh(ground: _Ground, meshes: Sequence[Mesh], centre: Floats) -> Mesh:
    if isinstance(ground.height, float):
        mesh = level_ground(centre, ground.height)
    else:
        mesh = ground_through_feet([mesh for mesh in meshes if mesh.label])
    relief = ground.roughness, ground.roughness * STAIN
    return replace(mesh, surface=Surface(ground.colour, ground.height == FEET, SOIL, SOIL_TEXEL, *relief))


def _place(file: Path, placement: _Placement) -> Mesh:
    relief = placement.roughness, placement.roughness * STAIN
    surface = Surface(placement.colour or Surface.colour, placement.smooth, STONE, STONE_TEXEL, *relief)
    mesh = read_mesh(file, surface, placement.label, painted=placement.colour is None)
    turn = Rotation.from_euler("xyz", placement.rpy_degrees, degrees=True)
    return replace(mesh, vertices=turn.apply(mesh.vertices * placement.scale) + placement.position)
