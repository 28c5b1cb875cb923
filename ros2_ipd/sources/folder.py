"""Folders of images and labels, in the layouts that labelling tools write."""

import os
import re
import unicodedata
from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path, PurePath
from typing import TypeVar

import numpy as np

from ros2_ipd.camera.calibration import read_calibration
from ros2_ipd.camera.poses import read_poses
from ros2_ipd.errors import IpdError
from ros2_ipd.files import read_yaml
from ros2_ipd.sources.images import SUFFIXES, read_image
from ros2_ipd.sources.labels.coco import read_coco
from ros2_ipd.sources.labels.yolo import read_yolo
from ros2_ipd.sources.recording import BoxLoader, Labels, Recording
from ros2_ipd.stamps import SECOND, match, stamp_in

NAME_LISTS = {"classes.txt", "obj.names", "classes.names"}
NOT_LABELS = re.compile(r"classes|train|val|valid|test|readme.*|notes|licen[cs]e", re.IGNORECASE)
ROLES = {"images", "labels", "predictions"}
Value = TypeVar("Value")


def read_folder(folder: Path, with_camera: bool = False) -> Recording:
    """Index a folder. Where its files are not named by stamp, they count as one frame a second."""
    root = folder.resolve().parent if folder.resolve().name.lower() == "images" else folder
    files = _files(root)
    pictures = [file for file in files if file.suffix.lower() in SUFFIXES]
    images = _by_name([(file, file) for file in _under(pictures, "images") or pictures], root)
    if not images:
        raise IpdError(f"{folder} holds no images and no bag. A folder has images/ and labels/.")
    stamps = [stamp_in(name) for name in images]
    timed = None not in stamps and len(set(stamps)) == len(stamps)
    names = sorted(images, key=(lambda name: stamp_in(name) or 0) if timed else natural_order)
    recording = Recording(
        source=str(folder),
        stamps=np.array(
            [stamp_in(name) for name in names] if timed else range(0, len(names) * SECOND, SECOND), np.int64
        ),
        fetch=lambda frame: partial(read_image, root / images[names[frame]]),
        names=names,
        timed=timed,
    )
    recording.truth = _attach(_labels(root, files, predicted=False), recording)
    recording.detections = _attach(_labels(root, files, predicted=True), recording)
    if with_camera and (root / "poses.csv").exists():
        recording.poses = read_poses(root / "poses.csv")
    if with_camera and (root / "camera.yaml").exists():
        recording.calibration = read_calibration(root / "camera.yaml")
    return recording


def read_labels(path: Path, recording: Recording) -> Labels:
    """Ground truth for a recording's frames from a folder or a COCO file, matched by name or by stamp."""
    if not path.exists():
        raise IpdError(f"{path} does not exist.")
    if path.is_file():
        root, files = path.parent, [Path(path.name)]
    else:
        root, files = path, _files(path)
    found = _labels(root, files, predicted=False)
    labels = _attach(found, recording)
    if labels is None:
        raise IpdError(f"{path} holds no YOLO text and no COCO JSON.")
    if labels.index.max() < 0:
        raise IpdError(
            f"No label in {path} belongs to a frame of {recording.source}: they have names like {next(iter(found))!r}, "
            f"and the frames like {recording.name(0)!r}. Keep the names that `ipd extract` gave."
        )
    return labels


def natural_order(name: str) -> list[object]:
    """A sort key that puts frame2 before frame10."""
    return [int(part) if index % 2 else part for index, part in enumerate(re.split(r"(\d{1,30})", name))]


def _files(root: Path) -> list[Path]:
    found = []
    for parent, folders, names in os.walk(root, followlinks=True):
        folders[:] = [name for name in folders if not name.startswith((".", "__MACOSX"))]
        inside = Path(parent).relative_to(root)
        found += [inside / name for name in names if not name.startswith(".")]
    return sorted(found)


def _under(files: Sequence[Path], role: str) -> list[Path]:
    return [file for file in files if role in (part.lower() for part in file.parts[:-1])]


def _by_name(entries: Iterable[tuple[PurePath, Value]], root: Path) -> dict[str, Value]:
    """Key by stem; where stems repeat, by the stem and the subfolders that tell them apart."""
    listed = list(entries)
    repeated = len({file.stem for file, _ in listed}) < len(listed)
    named: dict[str, Value] = {}
    for file, value in listed:
        folders = [part for part in file.parts[:-1] if repeated and part.lower() not in ROLES]
        name = unicodedata.normalize("NFC", "/".join([*folders, file.stem])).replace("\N{NO-BREAK SPACE}", " ")
        if name in named:
            raise IpdError(f"{root}: {file} and another file are both named {name!r}. Remove one.")
        named[name] = value
    return named


def _labels(root: Path, files: Sequence[Path], predicted: bool) -> dict[str, BoxLoader]:
    predictions = _under(files, "predictions")
    mine = predictions if predicted else sorted(set(files) - set(predictions))
    texts = [file for file in mine if file.suffix.lower() == ".txt"]
    texts = _under(texts, "labels") or texts
    images = {file.stem for file in files if file.suffix.lower() in SUFFIXES}
    texts = [file for file in texts if file.stem in images or not NOT_LABELS.fullmatch(file.stem)]
    coco = [entry for file in mine if file.suffix.lower() == ".json" for entry in read_coco(root / file)]
    if coco and any(file.stem in images or stamp_in(file.stem) is not None for file in texts):
        raise IpdError(f"{root} holds both YOLO text and COCO JSON. Keep one, or name the JSON with --real-labels.")
    if coco:
        return _by_name(((PurePath(name), labels) for name, labels in coco), root)
    names = _class_names(root, files) if texts else []
    return _by_name(((file, partial(read_yolo, root / file, names=names, scored=predicted)) for file in texts), root)


def _class_names(root: Path, files: Sequence[Path]) -> list[str]:
    for file in files:
        if file.name.lower() in NAME_LISTS:
            lines = (root / file).read_text("utf-8-sig", errors="replace").splitlines()
            return [line.strip() for line in lines if line.strip()]
        if file.name.lower() in ("data.yaml", "dataset.yaml", "data.yml"):
            names = read_yaml(root / file).get("names") or []
            if isinstance(names, dict):
                named = {int(key): name for key, name in names.items() if str(key).isdecimal() and int(key) < 10**4}
                names = [named.get(index) or index for index in range(max(named, default=-1) + 1)]
            return [str(name).strip() for name in (names if isinstance(names, list) else [names])]
    return []


def _attach(found: dict[str, BoxLoader], recording: Recording) -> Labels | None:
    if not found:
        return None
    numbers = {name: number for number, name in enumerate(found)}
    index = np.array([numbers.get(name, -1) for name in recording.names or ()], np.int64)
    if recording.timed and index.max(initial=-1) < 0:
        stamps = np.array([-SECOND if (stamp := stamp_in(name)) is None else stamp for name in found], np.int64)
        index = match(recording.stamps, stamps, tolerance=1000)
    # In a folder, a label file without an image is a stray copy. Against a bag, it is a lost frame.
    orphans = 0 if recording.names else len(found) - int((index >= 0).sum())
    return Labels(index, list(found.values()).__getitem__, orphans)
