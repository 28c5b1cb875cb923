"""What a lens and textures add to the time of a picture, and a lens to that of a bundle."""

from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from measure import row, seconds, shown

from ros2_ipd.camera.lens import Lens
from ros2_ipd.render import Scene, Sun
from ros2_ipd.render.demo import rover_camera
from ros2_ipd.render.paint import Paint
from ros2_ipd.render.photograph import photograph
from ros2_ipd.render.scene_file import load_scene
from ros2_ipd.settings.rendering import Effects

LENSES = {"plumb_bob": (-0.28, 0.07, 2e-4, 2e-5), "equidistant": (0.01, 0, 0, 0)}


def run(_scratch: Path) -> None:
    bare, rng = load_scene("lunar:3"), np.random.default_rng(0)
    meshes = []
    for mesh in bare.meshes:
        side = 128 if mesh.label else 2048
        image = rng.integers(0, 256, (side, side, 3), np.uint8)
        paint = Paint(np.ones_like(mesh.vertices), mesh.vertices[:, :2] / 3, np.zeros(len(mesh.faces), int), [image])
        meshes.append(replace(mesh, paint=paint))
    textured = Scene(meshes, bare.textures, bare.reach)
    pinhole = replace(rover_camera(3, 1280, 720), fx=800.0, fy=800.0)
    for model, coefficients in LENSES.items():
        camera = replace(pinhole, lens=Lens.of(model, coefficients))
        for what, work, scene in (
            (
                "a 1280×720 picture with textures",
                lambda scene, own: photograph(scene, own, Sun(), Effects(), 0),
                textured,
            ),
            ("a 640×360×100 bundle", lambda scene, own: scene.render_bundle(own.scaled(0.5)), bare),
        ):
            turns = [
                [seconds(partial(work, *each), 1) for each in ((scene, camera), (bare, pinhole))] for _ in range(9)
            ]
            ours, plain = np.median(turns, axis=0)
            row(f"{what}, through {model}", f"{shown(ours)}, {ours / plain - 1:+.0%}", f"without: {shown(plain)}")
