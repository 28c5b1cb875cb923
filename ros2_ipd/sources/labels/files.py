"""A folder's label files, and the frames that they belong to."""

import re
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path, PurePath

import numpy as np

from ros2_ipd.errors import IpdError
from ros2_ipd.fingerprint import fingerprint
from ros2_ipd.settings.scoring import Part
from ros2_ipd.skips import Skip
from ros2_ipd.sources.capture import BoxLoader, Message
from ros2_ipd.sources.file_names import by_name, list_files, of_one_frame, plain_names, under
from ros2_ipd.sources.images import SUFFIXES
from ros2_ipd.sources.labels.coco import read_coco
from ros2_ipd.sources.labels.data_set import describes_labels, read_data_set
from ros2_ipd.sources.labels.masks import INSTANCES, with_instances
from ros2_ipd.sources.labels.voc import is_voc, read_voc
from ros2_ipd.sources.labels.yolo import read_yolo
from ros2_ipd.sources.recording import Recording
from ros2_ipd.stamps import SECOND, match, stamp_in
from ros2_ipd.text import printable

NOT_LABELS = re.compile(
    r"_?classes|train|val|valid|test|default|readme.*|notes|licen[cs]e|labelmap|poses|groundtruth|times|rgb|depth",
    re.IGNORECASE,
)
MIGHT_BE_LABELS = {".json", ".xml", ".csv", ".ndjson", ".zip"}
OWN_FILES = {"dataset.json", "poses.csv", "notes.json", "label_studio.json", "cvat.zip"}
FORMATS = "YOLO text, COCO JSON or Pascal VOC"
PREDICTION_FORMATS = "YOLO text with confidences, or COCO JSON that lists its images and categories"
NAME_TOLERANCE = 1000  # nanoseconds between the stamp in a label's name and its image's
LabelFiles = dict[str, Message]
"""By the name of their frame."""


def find_labels(root: Path, files: Sequence[Path], part: Part) -> LabelFiles:
    """The ground truth or the predictions among `files`. A picture of instances gives the ground truth its outlines."""
    labels = _find_boxes(root, files, part)
    pictures = [file for file in under(files, INSTANCES) if file.suffix.lower() in SUFFIXES and part == "truth"]
    for name, path in by_name(((file, root / file) for file in pictures), root).items():
        if boxes := labels.get(name):
            load = partial(with_instances, boxes.key, path)
            labels[name] = Message(0, _itself, load, fingerprint([boxes.fingerprint, _file_fingerprint(path, [])]))
    return labels


def unread_labels(root: Path, files: Sequence[Path], part: Part) -> str:
    """For a folder in which none were found: a sentence on what it has in their place, if anything."""
    others = (file for file in _own_files(files, part) if file.name not in OWN_FILES and "poses" not in file.parts)
    if other := next((file for file in others if file.suffix.lower() in MIGHT_BE_LABELS), None):
        wanted = PREDICTION_FORMATS if part == "detections" else FORMATS
        return printable(f"{root / other} is not {wanted}, which are the formats that are read. Export one of those.")
    return ""


def _own_files(files: Sequence[Path], part: Part) -> list[Path]:
    predictions = under(files, "predictions")
    return predictions if part == "detections" else sorted(set(files) - set(predictions))


def _find_boxes(root: Path, files: Sequence[Path], part: Part) -> LabelFiles:
    own, scored = _own_files(files, part), part == "detections"
    texts = [file for file in own if file.suffix.lower() == ".txt"]
    texts = under(texts, "labels") or texts
    images = {file.stem for file in files if file.suffix.lower() in SUFFIXES}
    texts = [file for file in texts if file.stem in images or not NOT_LABELS.fullmatch(file.stem)]
    coco = [entry for file in own if file.suffix.lower() == ".json" for entry in read_coco(root / file, scored)]
    voc = [file for file in own if file.suffix.lower() == ".xml" and not scored and _is_voc_or_unreadable(root / file)]
    has_yolo = any(file.stem in images or stamp_in(file.stem) is not None for file in texts)
    formats = [name for name, found in (("YOLO text", has_yolo), ("COCO JSON", coco), ("Pascal VOC", voc)) if found]
    if len(formats) > 1:
        way_out = "Keep one" + ("" if scored else ", or name its file or folder with --real-labels or --sim-labels")
        raise IpdError(f"{root} holds both {formats[0]} and {formats[1]}. {way_out}.")
    entries: list[tuple[PurePath, BoxLoader, str]] = []
    if coco:
        entries = [(PurePath(name), shapes, shapes.fingerprint()) for name, shapes in coco]
    elif voc:
        entries = [(file, partial(read_voc, root / file), _file_fingerprint(root / file, [])) for file in voc]
    elif texts:
        loaders = read_yolo([root / file for file in texts], read_data_set(root, files), scored)
        entries = [
            (file, load, _file_fingerprint(load.path, load.names)) for file, load in zip(texts, loaders, strict=True)
        ]
    return by_name(((file, Message(0, _itself, load, content)) for file, load, content in entries), root)


def attach_labels(labels: LabelFiles, recording: Recording, part: Part, source: Path) -> set[str]:
    """Give each capture the labels of its name, of that less what tools add, or of its stamp.

    Returns the names that found a frame.
    """
    names, frames = list(labels), [capture.image.name for capture in recording.captures]
    chosen = [name if name in labels else None for name in frames]
    if labels and recording.is_folder and not any(chosen):
        by_plain_name = dict(zip(plain_names(names, source), names, strict=True))
        chosen = [by_plain_name.get(name) for name in plain_names(frames, recording.source)]
    if recording.timed and None in chosen:
        chosen = [own or by_stamp for own, by_stamp in zip(chosen, _by_stamp(names, recording, source), strict=True)]
    for capture, name in zip(recording.captures, chosen, strict=True):
        capture.parts[part] = labels[name] if name else None
    used = {name for name in chosen if name}
    if recording.is_folder and used and (strays := [name for name in names if name not in used]):
        recording.strays.add(part)
        what = "labels" if part == "truth" else "predictions"
        recording.notes.append(
            printable(f"{source}: the {what} of {len(strays)} frames, such as {strays[0]!r}, have no image.")
        )
    return used


def _by_stamp(names: Sequence[str], recording: Recording, source: Path) -> list[str | None]:
    stamps, first_named = [stamp_in(name) for name in names], dict[int, str]()
    for name, stamp in zip(names, stamps, strict=True):
        if stamp is not None and (first := first_named.setdefault(stamp, name)) != name:
            raise of_one_frame(first, name, source)
    known = np.array([-SECOND if stamp is None else stamp for stamp in stamps], np.int64)
    return [names[row] if row >= 0 else None for row in match(recording.stamps, known, NAME_TOLERANCE)]


def replace_truth(path: Path, recording: Recording) -> set[str]:
    """Take a recording's ground truth from a folder or a COCO file. Returns the names that found a frame."""
    labels = read_label_source(path)
    used = attach_labels(labels, recording, "truth", path)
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
    """The ground truth in a folder or a COCO file. A labels/ folder's list of classes may lie beside it."""
    if not path.exists():
        raise IpdError(f"{path} does not exist.")
    root, files = (path.parent, [Path(path.name)]) if path.is_file() else (path, list_files(path))
    if path.is_dir() and path.name.lower() == "labels":
        files += [Path("..", file.name) for file in sorted(path.parent.iterdir()) if describes_labels(file)]
    if not (labels := find_labels(root, files, "truth")):
        raise IpdError(unread_labels(root, files, "truth") or f"{path} holds no {FORMATS}.")
    return labels


def _itself(loader: BoxLoader) -> BoxLoader:
    return loader


def _is_voc_or_unreadable(path: Path) -> bool:
    """Reading an empty or a missing one then says so."""
    with suppress(OSError):
        return is_voc(path) or not path.stat().st_size
    return True


def _file_fingerprint(path: Path, names: Sequence[str]) -> str:
    try:
        return fingerprint([path.read_bytes(), *names])
    except OSError:  # reading the labels says why
        return ""
