"""The files of one frame of a data set."""

import json
from pathlib import Path

import cv2
import numpy as np

from ros2_ipd.camera.calibrated import calibration_of
from ros2_ipd.camera.calibration import format_calibration
from ros2_ipd.datasets.folding import DepthFrame
from ros2_ipd.depth.bundle import DepthBundle
from ros2_ipd.files import write_whole
from ros2_ipd.sources.images import decompress, encode_image

FrameFiles = dict[str, bytes]
"""Contents by path in the set."""

CAMERA, CLASSES = "camera.yaml", "classes.txt"  # the same for every frame
# Another processor or library may round the same frame otherwise, by this much.
GREY_LEVELS = 1
DEPTH_SHARE = 1e-3
POSE_ERROR = 1e-9


def bundle_path(name: str) -> str:
    return f"bundles/{name}.ipdb"


def image_path(name: str) -> str:
    return f"images/{name}.png"


def bundle_files(folder: Path) -> list[Path]:
    """One for each whole frame. Hidden files are drafts."""
    return sorted((folder / "bundles").glob("[!.]*.ipdb"))


def encode_frame(name: str, frame: DepthFrame) -> FrameFiles:
    files = {bundle_path(name): frame.bundle.to_bytes()}
    if frame.camera:
        files[CAMERA] = format_calibration(calibration_of(frame.camera)).encode()
    if frame.image is not None:
        files[image_path(name)] = encode_image(frame.image)
    return files


def write_frame(out: Path, name: str, files: FrameFiles) -> None:
    """The bundle goes last, and so marks the frame as whole. A whole frame only gains the files that it lacks."""
    bundle = bundle_path(name)
    is_whole = (out / bundle).exists()
    for path in sorted(files, key=lambda path: path == bundle):
        is_final = is_whole or path in (CAMERA, CLASSES)
        if not (is_final and (out / path).exists()):
            write_whole(out / path, files[path])


def differing_file(out: Path, name: str, files: FrameFiles) -> str | None:
    """The first of a frame's files in `out` that does not hold what `files` does."""
    for path in sorted({*files, CAMERA, image_path(name)}):
        file = out / path
        if file.exists() and (path not in files or not _holds(file, files[path])):
            return path
    return None


def _holds(file: Path, wanted: bytes) -> bool:
    found = file.read_bytes()
    if found == wanted:
        return True
    if file.suffix == ".png":
        old, new = decompress(found, str(file)), decompress(wanted, str(file))
        if (old.shape, old.dtype) != (new.shape, new.dtype):
            return False
        return bool(cv2.absdiff(old, new).max() <= GREY_LEVELS)
    if file.suffix == ".ipdb":
        return _same_depths(DepthBundle.from_bytes(found), DepthBundle.from_bytes(wanted))
    if file.suffix == ".json":
        try:
            return np.allclose(json.loads(found), json.loads(wanted), rtol=0, atol=POSE_ERROR)
        except (TypeError, ValueError):
            return False
    return False


def _same_depths(old: DepthBundle, new: DepthBundle) -> bool:
    """By each pixel's summaries, since the dense samples of a large frame take gigabytes."""
    summaries = (DepthBundle.nearest, DepthBundle.farthest, DepthBundle.centre, DepthBundle.mean)
    if old.shape != new.shape:
        return False
    return all(np.allclose(summary(old), summary(new), rtol=DEPTH_SHARE, atol=0) for summary in summaries)
