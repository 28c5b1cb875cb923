"""A data set from a folder of another simulator's high-resolution depth."""

from functools import partial
from pathlib import Path

import numpy as np
from tqdm import tqdm

from ros2_ipd.camera.calibrated import camera_from
from ros2_ipd.camera.calibration import read_calibration
from ros2_ipd.camera.pinhole import Camera
from ros2_ipd.datasets.data_set import PlannedFrame, claim_folder, write_missing_frames
from ros2_ipd.datasets.folding import fold_frame
from ros2_ipd.datasets.frame_files import CAMERA, FrameFiles, bundle_path, encode_frame, image_path
from ros2_ipd.datasets.recipe import Input, Recipe
from ros2_ipd.errors import IpdError
from ros2_ipd.fingerprint import file_fingerprint, fingerprint
from ros2_ipd.sources.images import SUFFIXES, decompress, read_image

DEPTH_SUFFIXES = (".npy", ".png", ".tif", ".tiff")


def fold_folder(folder: Path, out: Path, factor: int, along_rays: bool) -> None:
    """Fold each file of `folder`/depth that `out` lacks."""
    depths = _files_by_stem(folder / "depth", DEPTH_SUFFIXES)
    if not depths:
        raise IpdError(f"{folder / 'depth'} holds no .npy, .tif or .png depth images.")
    images = _files_by_stem(folder / "images", tuple(SUFFIXES))

    camera = None
    inputs, file_inputs = {}, {}
    if (folder / CAMERA).exists():
        calibration = read_calibration(folder / CAMERA)
        camera = camera_from(calibration, np.eye(4))
        file_inputs[CAMERA] = Input(str(folder / CAMERA), fingerprint([calibration.model_dump_json()]))
        if along_rays:  # only then do the bundles depend on it
            inputs["camera"] = file_inputs[CAMERA]

    frames = []
    for name, depth in tqdm(depths.items(), "Reading", unit="frame", disable=None, leave=False):
        sources = {bundle_path(name): depth}
        if name in images:
            sources[image_path(name)] = images[name]
        file_inputs |= {path: Input(str(file), file_fingerprint(file)) for path, file in sources.items()}
        make = partial(_fold, depth, images.get(name), camera, factor, along_rays)
        frames.append(PlannedFrame(name, make, [*sources, CAMERA] if camera else [*sources]))

    settings = {"factor": factor, "along_rays": along_rays}
    claim_folder(out, Recipe(settings, {"folder": str(folder)}, inputs, file_inputs), frames)
    write_missing_frames(out, frames, "Folding")


def _files_by_stem(folder: Path, suffixes: tuple[str, ...]) -> dict[str, Path]:
    """Of two files with one stem, the first by name."""
    files: dict[str, Path] = {}
    for file in sorted(folder.glob("[!.]*")):
        if file.suffix.lower() in suffixes:
            files.setdefault(file.stem, file)
    return files


def _fold(file: Path, image: Path | None, camera: Camera | None, factor: int, along_rays: bool) -> FrameFiles:
    try:
        is_array = file.suffix.lower() == ".npy"
        depth = np.load(file, mmap_mode="r") if is_array else decompress(file.read_bytes(), "It")
        colour = read_image(image) if image else None
        return encode_frame(file.stem, fold_frame(depth, colour, camera, factor, along_rays))
    except (IpdError, ValueError, EOFError) as error:
        raise IpdError(f"{file}: {error}") from None
