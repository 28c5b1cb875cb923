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
from ros2_ipd.render.cubes import cube_scene
from ros2_ipd.render.lunar.relief import soil_texture, stone_texture
from ros2_ipd.render.lunar.world import lunar_world
from ros2_ipd.render.mesh import Mesh, Surface, grid_faces
from ros2_ipd.render.mesh_files import SUFFIXES, read_mesh
from ros2_ipd.render.scene import Scene
from ros2_ipd.settings.base import Settings, parse

Triple = tuple[float, float, float]
GROUND_REACH = 1000.0  # metres
SOIL, STONE = 0, 1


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


def load_scene(name: str) -> Scene:
    """`name` is "lunar", "lunar:SEED", "cubes", or a path."""
    if lunar := re.fullmatch(r"lunar(?::(\d+))?", name):
        return lunar_world(int(lunar[1] or 0), clutter=False).scene
    if name == "cubes":
        return cube_scene(background=60.0, turn=0.0)
    path = Path(name).expanduser()
    if path.is_dir():
        if not (files := sorted(file for file in path.iterdir() if file.suffix.lower() in SUFFIXES)):
            raise IpdError(f"{path} holds no mesh: use {', '.join(SUFFIXES)}.")
        return Scene.from_files(files)
    if not path.exists():
        raise IpdError(
            f"The scene {name} does not exist. Give a scene YAML, a mesh, a folder of meshes, lunar or cubes."
        )
    return _read_scene(path) if path.suffix.lower() in (".yaml", ".yml") else Scene.from_files([path])


def _read_scene(path: Path) -> Scene:
    described = parse(_SceneFile, read_yaml(path), path)
    meshes = []
    for number, entry in enumerate(described.meshes, 1):
        placement = parse(_Placement, entry, f"{path}, mesh {number}")
        named = path.parent / Path(placement.file.replace("\\", "/")).expanduser()
        files = [named] if named.exists() else sorted(named.parent.glob(named.name)) or [named]
        meshes += [_place(file, placement) for file in files]
    corners = np.concatenate([mesh.vertices for mesh in meshes])
    low, high = corners.min(axis=0), corners.max(axis=0)
    if described.ground is not None:
        ground = parse(_Ground, described.ground, f"{path}, ground")
        square = [(x, y, ground.height) for y in (-GROUND_REACH, GROUND_REACH) for x in (-GROUND_REACH, GROUND_REACH)]
        surface = Surface(ground.colour, False, SOIL, 0.006, ground.roughness, ground.roughness / 2)
        meshes.append(Mesh(np.array(square) + np.array([*(low + high)[:2] / 2, 0]), grid_faces(2, 2), surface))
    rng = np.random.default_rng(1)
    reach = (low + high) / 2, 0.6 * float(np.linalg.norm(high - low))
    return Scene(meshes, np.stack([soil_texture(rng), stone_texture(rng)]), reach)


def _place(file: Path, placement: _Placement) -> Mesh:
    surface = Surface(placement.colour, placement.smooth, STONE, 0.005, placement.roughness, placement.roughness / 2)
    mesh = read_mesh(file, surface, placement.label)
    turn = Rotation.from_euler("xyz", placement.rpy_degrees, degrees=True)
    return replace(mesh, vertices=turn.apply(mesh.vertices * placement.scale) + placement.position)
