"""Bundles against Embree, and the compact losses against the dense ones."""

from functools import partial
from pathlib import Path

import numpy as np
import torch
from measure import POLAR, row, seconds, shown, versus
from rays import RayCaster, polar_view, share_agreeing

from ros2_ipd.cores import CORES
from ros2_ipd.depth import DepthBundle
from ros2_ipd.depth.compact import CompactDepth
from ros2_ipd.depth.losses import closest_sample_loss, nearest_surface_loss
from ros2_ipd.render.demo import rover_camera
from ros2_ipd.render.scene_file import load_scene


def run(_scratch: Path) -> None:
    if POLAR.is_dir():
        name, (scene, camera) = "POLAR terrain 04", polar_view(POLAR, "04", 640, 480)
    else:
        name, scene, camera = "a lunar world", load_scene("lunar:3000"), rover_camera(0, 640, 480)
    caster = RayCaster(scene, camera, 10)
    embree = seconds(caster.cast, 2, warm=False)
    for threads in sorted({1, CORES}):
        ours = seconds(lambda threads=threads: scene.render_bundle(camera, threads=threads).to_bytes(), 10)
        versus(f"Render and encode 640×480×100 of {name}, threads: {threads}", ours, "embreex, casting only", embree)
    bundle = scene.render_bundle(camera)
    data, dense = bundle.to_bytes(), bundle.dense()
    row("… samples within 0.1 % of Embree's", f"{share_agreeing(dense, caster.depth()):.4%}")
    row("… size", f"{len(data) / 1e6:.2f} MB", f"dense float32: {dense.nbytes / 1e6:.0f} MB", dense.nbytes / len(data))
    grid = dense.reshape(480, 640, 10, 10).transpose(0, 2, 1, 3).reshape(4800, 6400)
    row("Fold 6400×4800 floats", shown(seconds(partial(DepthBundle.from_supersampled, grid))))

    torch.set_num_threads(CORES)
    crops = [bundle.cropped(top, left, 192, 256) for top in (60, 250) for left in (40, 330)]
    targets = (
        CompactDepth.join(list(map(CompactDepth.from_bundle, crops))),
        torch.tensor(np.stack([crop.dense() for crop in crops])),
    )
    predicted = (targets[0].nearest.clamp(max=20) * 1.03).requires_grad_()
    for loss in (closest_sample_loss, nearest_surface_loss):
        compact, full = (
            seconds(lambda loss=loss, target=target: loss(predicted, target).backward()) for target in targets
        )
        versus(f"`{loss.__name__}` and its gradient, 4×192×256×100", compact, "dense", full)
