"""Write a data set of pictures, labels and bundles."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from ros2_ipd.camera.calibrated import calibration_of, camera_from
from ros2_ipd.camera.calibration import format_calibration, read_calibration
from ros2_ipd.camera.sensor import capture
from ros2_ipd.datasets.folding import DepthFrame, fold_frame
from ros2_ipd.datasets.shots import Shot
from ros2_ipd.errors import IpdError
from ros2_ipd.files import read_yaml, write_whole
from ros2_ipd.settings.rendering import Effects
from ros2_ipd.sources.images import SUFFIXES, decompress, encode_image, read_image
from ros2_ipd.sources.labels.yolo import format_yolo

FORMAT = 1


def claim_folder(out: Path, recipe: Mapping[str, Any]) -> None:
    """Record how the set is made, and refuse to add to one that was made otherwise."""
    file, wanted = out / "dataset.json", json.loads(json.dumps({"format": FORMAT, **recipe}))
    if file.exists():
        found = read_yaml(file)
        if changed := [
            f"{key} is {found.get(key)}, not {value}" for key, value in wanted.items() if found.get(key) != value
        ]:
            raise IpdError(f"{out} holds another data set: its {changed[0]}. Choose another --out.")
    elif out.exists() and any(out.iterdir()):
        raise IpdError(f"{out} holds other files. Choose an empty --out.")
    write_whole(file, json.dumps(wanted, indent=2))


def is_written(out: Path, name: str) -> bool:
    return (out / "bundles" / f"{name}.ipdb").exists()


def write_frame(out: Path, name: str, frame: DepthFrame) -> None:
    """The bundle goes last, and so marks the frame as whole."""
    if frame.camera and not (out / "camera.yaml").exists():
        write_whole(out / "camera.yaml", format_calibration(calibration_of(frame.camera)))
    if frame.image is not None:
        write_whole(out / "images" / f"{name}.png", encode_image(frame.image))
    write_whole(out / "bundles" / f"{name}.ipdb", frame.bundle.to_bytes())


def render_shots(out: Path, shots: Sequence[Shot], factor: int, effects: Effects) -> None:
    """Render the shots that `out` lacks."""
    for number, shot in enumerate(tqdm(shots, "Rendering", unit="frame", disable=None)):
        if is_written(out, shot.name):
            continue
        scene, camera = shot.scene(), shot.camera()
        view, names = (
            scene.render(camera, shot.sun, factor),
            sorted({mesh.label for mesh in scene.meshes if mesh.label}),
        )
        smooth, aliased = (
            capture(light[..., ::-1], effects, np.random.default_rng(number))
            for light in (view.colour, view.aliased_colour)
        )
        write_whole(out / "classes.txt", "".join(f"{name}\n" for name in names))
        write_whole(out / "labels" / f"{shot.name}.txt", format_yolo(view.boxes, (camera.width, camera.height), names))
        write_whole(out / "aliased" / f"{shot.name}.png", encode_image(aliased))
        write_whole(out / "poses" / f"{shot.name}.json", json.dumps(camera.pose.tolist()))
        write_frame(out, shot.name, DepthFrame(scene.render_bundle(camera, factor), smooth, camera))


def fold_folder(folder: Path, out: Path, factor: int, along_rays: bool) -> int:
    """Fold each file of `folder`/depth that `out` lacks, and return how many there are."""
    files = sorted(
        file for file in (folder / "depth").glob("[!.]*") if file.suffix.lower() in (".npy", ".png", ".tif", ".tiff")
    )
    if not files:
        raise IpdError(f"{folder / 'depth'} holds no .npy, .tif or .png depth images.")
    colours = {file.stem: file for file in (folder / "images").glob("*") if file.suffix.lower() in SUFFIXES}
    camera = (
        camera_from(read_calibration(folder / "camera.yaml"), np.eye(4)) if (folder / "camera.yaml").exists() else None
    )
    for file in tqdm(files, "Folding", unit="frame", disable=None):
        if is_written(out, file.stem):
            continue
        try:
            depth = (
                np.load(file, mmap_mode="r") if file.suffix.lower() == ".npy" else decompress(file.read_bytes(), "It")
            )
            colour = read_image(colours[file.stem]) if file.stem in colours else None
            write_frame(out, file.stem, fold_frame(depth, colour, camera, factor, along_rays))
        except (IpdError, ValueError, EOFError) as error:
            raise IpdError(f"{file}: {error}") from None
    return len(files)
