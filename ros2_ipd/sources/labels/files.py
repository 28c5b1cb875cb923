"""A folder's label files, and the frames that they belong to."""

import re
from collections.abc import Sequence
from functools import partial
from pathlib import Path, PurePath

import numpy as np

from ros2_ipd.errors import IpdError
from ros2_ipd.files import read_yaml
from ros2_ipd.fingerprint import fingerprint
from ros2_ipd.settings.scoring import Part
from ros2_ipd.skips import Skip
from ros2_ipd.sources.capture import BoxLoader, Message
from ros2_ipd.sources.file_names import by_name, list_files, under
from ros2_ipd.sources.images import SUFFIXES
from ros2_ipd.sources.labels.coco import read_coco
from ros2_ipd.sources.labels.masks import INSTANCES, with_instances
from ros2_ipd.sources.labels.yolo import read_yolo
from ros2_ipd.sources.recording import Recording
from ros2_ipd.stamps import SECOND, match, stamp_in
from ros2_ipd.text import printable

NAME_LISTS = {"classes.txt", "obj.names", "classes.names"}
DATA_SET_FILES = {"data.yaml", "dataset.yaml", "data.yml"}
NOT_LABELS = re.compile(r"classes|train|val|valid|test|readme.*|notes|licen[cs]e", re.IGNORECASE)
MOST_NAMED_CLASSES = 10_000
NAME_TOLERANCE = 1000  # nanoseconds between the stamp in a label's name and its image's
LabelFiles = dict[str, Message]
"""By the name of their frame."""


def find_labels(root: Path, files: Sequence[Path], part: Part) -> LabelFiles:
    """The ground truth or the predictions among `files`. A picture of instances gives the ground truth its outlines."""
    labels = _find_boxes(root, files, part)
    pictures = [file for file in under(files, INSTANCES) if file.suffix.lower() in SUFFIXES and part == "truth"]
    for name, path in by_name(((file, root / file) for file in pictures), root).items():
        if boxes := labels.get(name):
            load = partial(with_instances, boxes.fetch(boxes.key), path)
            labels[name] = Message(0, _itself, load, fingerprint([boxes.fingerprint, _file_fingerprint(path, [])]))
    return labels


def _find_boxes(root: Path, files: Sequence[Path], part: Part) -> LabelFiles:
    """As YOLO text or as COCO JSON."""
    predictions = under(files, "predictions")
    own = predictions if part == "detections" else sorted(set(files) - set(predictions))
    texts = [file for file in own if file.suffix.lower() == ".txt"]
    texts = under(texts, "labels") or texts
    images = {file.stem for file in files if file.suffix.lower() in SUFFIXES}
    texts = [file for file in texts if file.stem in images or not NOT_LABELS.fullmatch(file.stem)]
    coco = [entry for file in own if file.suffix.lower() == ".json" for entry in read_coco(root / file)]
    if coco and any(file.stem in images or stamp_in(file.stem) is not None for file in texts):
        raise IpdError(f"{root} holds both YOLO text and COCO JSON. Keep one, or name the JSON with --real-labels.")
    if coco:
        entries = [(PurePath(name), Message(0, _itself, labels, labels.fingerprint())) for name, labels in coco]
        return by_name(entries, root)
    names = _class_names(root, files) if texts else []

    def fetch(file: Path) -> BoxLoader:
        return partial(read_yolo, root / file, names=names, scored=part == "detections")

    return by_name(((file, Message(0, fetch, file, _file_fingerprint(root / file, names))) for file in texts), root)


def attach_labels(labels: LabelFiles, recording: Recording, part: Part) -> set[str]:
    """Give each capture the labels of its name, or else of its stamp. Returns the names that found a frame."""
    names = list(labels)
    chosen = [capture.image.name if capture.image.name in labels else None for capture in recording.captures]
    if recording.timed and not any(chosen):
        stamps = [stamp_in(name) for name in names]
        known = np.array([-SECOND if stamp is None else stamp for stamp in stamps], np.int64)
        chosen = [names[row] if row >= 0 else None for row in match(recording.stamps, known, NAME_TOLERANCE)]
    for capture, name in zip(recording.captures, chosen, strict=True):
        capture.parts[part] = labels[name] if name else None
    return {name for name in chosen if name}


def replace_truth(path: Path, recording: Recording) -> set[str]:
    """Take a recording's ground truth from a folder or a COCO file. Returns the names that found a frame."""
    labels = read_label_source(path)
    used = attach_labels(labels, recording, "truth")
    if not used:
        raise IpdError(
            f"No label in {path} belongs to a frame of {recording.source}: they have names like "
            f"{next(iter(labels))!r}, and the frames like {recording.captures[0].name!r}. "
            "Keep the names that `ipd extract` gave."
        )
    recording.labels = printable(path)
    # In a folder, a label file without an image is a stray copy. Against a bag, it is a lost frame.
    if not recording.is_folder:
        recording.skipped[Skip.LABELS_WITHOUT_IMAGE] += len(labels) - len(used)
    return used


def read_label_source(path: Path) -> LabelFiles:
    """The ground truth in a folder or a COCO file."""
    if not path.exists():
        raise IpdError(f"{path} does not exist.")
    root, files = (path.parent, [Path(path.name)]) if path.is_file() else (path, list_files(path))
    if not (labels := find_labels(root, files, "truth")):
        raise IpdError(f"{path} holds no YOLO text and no COCO JSON.")
    return labels


def _itself(loader: BoxLoader) -> BoxLoader:
    return loader


def _file_fingerprint(path: Path, names: Sequence[str]) -> str:
    try:
        return fingerprint([path.read_bytes(), *names])
    except OSError:  # reading the labels says why
        return ""


def _class_names(root: Path, files: Sequence[Path]) -> list[str]:
    for file in files:
        if file.name.lower() in NAME_LISTS:
            lines = (root / file).read_text("utf-8-sig", errors="replace").splitlines()
            return [line.strip() for line in lines if line.strip()]
        if file.name.lower() in DATA_SET_FILES:
            names = read_yaml(root / file).get("names") or []
            if isinstance(names, dict):
                named = {int(key): name for key, name in names.items() if str(key).isdecimal()}
                count = 1 + max((index for index in named if index < MOST_NAMED_CLASSES), default=-1)
                names = [named.get(index) or index for index in range(count)]
            return [str(name).strip() for name in (names if isinstance(names, list) else [names])]
    return []
