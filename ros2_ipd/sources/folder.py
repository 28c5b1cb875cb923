"""Folders of images and labels, in the layouts that labelling tools write."""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from ros2_ipd.camera.calibration import read_calibration
from ros2_ipd.camera.pose_files import find_pose_file, read_poses_of
from ros2_ipd.errors import IpdError
from ros2_ipd.fingerprint import file_sample_fingerprint
from ros2_ipd.settings.scoring import BOX_PARTS, CONTACT_SHEET, Part
from ros2_ipd.sources.capture import Capture, ImageLoader, Message
from ros2_ipd.sources.file_names import ROBOFLOW_HASH, by_name, list_files, natural_order, plain_names, under
from ros2_ipd.sources.images import OTHER_PICTURES, SUFFIXES, declared_bits, read_image
from ros2_ipd.sources.labels.files import attach_labels, find_labels, unread_labels
from ros2_ipd.sources.labels.masks import INSTANCES
from ros2_ipd.sources.recording import Recording
from ros2_ipd.stamps import SECOND, stamp_in
from ros2_ipd.text import printable


def read_folder(folder: Path, wanted: Sequence[str] = BOX_PARTS) -> Recording:
    """Index a folder, with whichever it has of the `wanted` parts: truth, detections, and with info, the camera.

    Where its files are not named by stamp, they count as one frame a second.
    """
    root = folder.resolve().parent if folder.resolve().name.lower() == "images" else folder
    files = list_files(root)
    pictures = [file for file in files if file.suffix.lower() in SUFFIXES]
    pictures = sorted(
        set(pictures) - {*under(pictures, INSTANCES), *under(pictures, "predictions"), Path(CONTACT_SHEET)}
    )
    unread = [file for file in under(files, "images") or files if file.suffix.lower() in OTHER_PICTURES]
    images = by_name([(file, root / file) for file in under(pictures, "images") or pictures], root)
    others = (
        printable(f"{len(unread)} files, such as {root / unread[0]}, are of a format that is not read")
        if unread
        else ""
    )
    if others and not images:
        raise IpdError(f"{others}. Convert them to PNG.")
    if not images:
        raise IpdError(f"{folder} holds no images and no bag. A folder has images/ and labels/.")
    stamps = {name: stamp for name in images if (stamp := stamp_in(name)) is not None}
    timed = len(set(stamps.values())) == len(images)
    if not timed:
        stamps = {name: place * SECOND for place, name in enumerate(sorted(images, key=natural_order))}
    captures = [
        Capture(stamps[name], Message(stamps[name], _fetch, images[name], _fingerprint(images[name]), name=name))
        for name in sorted(stamps, key=stamps.__getitem__)
    ]
    recording = Recording(printable(folder), captures, timed, notes=[f"{others}."] if others else [])
    if copies := [name for name in images if ROBOFLOW_HASH.search(name)]:
        plain_names(copies, folder)  # refuses augmented copies
    with suppress(OSError):
        recording.bits = declared_bits(captures[0].image.key)
    for part in BOX_PARTS:
        if part in wanted:
            _attach(root, files, recording, part)
    if "info" in wanted and (poses := find_pose_file(root)):
        recording.poses = read_poses_of(poses, stamps, timed)
    if "info" in wanted and (root / "camera.yaml").exists():
        recording.calibration = read_calibration(root / "camera.yaml")
    return recording


def _attach(root: Path, files: Sequence[Path], recording: Recording, part: Part) -> None:
    labels = find_labels(root, files, part)
    if attach_labels(labels, recording, part, root):
        return
    if labels:
        recording.unattached[part] = (
            f"{recording.source} has {'labels' if part == 'truth' else 'predictions'} named like "
            f"{next(iter(labels))!r}, and images like {recording.captures[0].name!r}. Give them the same names."
        )
    elif why := unread_labels(root, files, part):
        recording.unattached[part] = why


def _fetch(path: Path) -> ImageLoader:
    return partial(read_image, path)


def _fingerprint(path: Path) -> str:
    try:
        return file_sample_fingerprint(path)
    except OSError:  # reading the image says why
        return ""
