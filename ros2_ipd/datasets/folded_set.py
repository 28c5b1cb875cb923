"""A data set from a folder of another simulator's high-resolution depth."""

from functools import partial
from pathlib import Path

import numpy as np
from tqdm import tqdm

from ros2_ipd.camera.calibrated import camera_from
from ros2_ipd.camera.calibration import read_calibration
from ros2_ipd.camera.pinhole import Camera
from ros2_ipd.datasets.data_set import PlannedFrame, claim_folder, write_missing_frames
from ros2_ipd.datasets.depth_files import find_frames, read_depth
from ros2_ipd.datasets.folding import fold_frame
from ros2_ipd.datasets.frame_files import CAMERA, FrameFiles, bundle_path, encode_frame, image_path
from ros2_ipd.datasets.recipe import Input, Recipe
from ros2_ipd.errors import IpdError
from ros2_ipd.fingerprint import file_fingerprint, fingerprint
from ros2_ipd.settings.rendering import FoldSettings
from ros2_ipd.sources.images import read_image


def fold_folder(folder: Path, out: Path, settings: FoldSettings) -> None:
    """Fold each of `folder`'s depth files that `out` lacks."""
    found = find_frames(folder, settings.along_rays)
    camera = None
    inputs, file_inputs = {}, {}
    if (folder / CAMERA).exists():
        calibration = read_calibration(folder / CAMERA)
        camera = camera_from(calibration, np.eye(4))
        file_inputs[CAMERA] = Input(str(folder / CAMERA), fingerprint([calibration.model_dump_json()]))
        if settings.along_rays:  # only then do the bundles depend on it
            inputs["camera"] = file_inputs[CAMERA]

    frames = []
    for name, (depth, image) in tqdm(found.items(), "Reading", unit="frame", disable=None, leave=False):
        sources = {bundle_path(name): depth}
        if image:
            sources[image_path(name)] = image
        file_inputs |= {path: Input(str(file), file_fingerprint(file)) for path, file in sources.items()}
        make = partial(_fold, depth, image, camera, settings)
        frames.append(PlannedFrame(name, make, [*sources, CAMERA] if camera else [*sources]))

    defaults = {name: field.default for name, field in FoldSettings.model_fields.items()}
    del defaults["keep_anti_aliased"]  # it changes no bundle
    recipe = Recipe(
        settings.model_dump(include=set(defaults)), {"folder": str(folder)}, inputs, file_inputs, defaults=defaults
    )
    claim_folder(out, recipe, frames)
    write_missing_frames(out, frames, "Folding")


def _fold(file: Path, image: Path | None, camera: Camera | None, settings: FoldSettings) -> FrameFiles:
    try:
        frame = fold_frame(read_depth(file), read_image(image) if image else None, camera, settings)
    except (IpdError, ValueError, EOFError) as error:
        raise IpdError(f"{file}: {error}") from None
    return encode_frame(file.stem, frame)
