"""Pictures in, boxes out: letterbox, network, threshold and non-maximum suppression."""

import hashlib
import math
import os
import shutil
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np

from ros2_ipd.arrays import Floats, Pixels
from ros2_ipd.boxes import Boxes
from ros2_ipd.detect.network import Network
from ros2_ipd.errors import FrameError, IpdError
from ros2_ipd.limits import MAX_BOXES
from ros2_ipd.settings.scoring import DetectorSettings
from ros2_ipd.skips import Skip

SHIPPED_MODEL = Path(__file__).with_name("lunar_rocks.pt")
PADDING = (114, 114, 114)  # the grey that YOLO is trained with
MOST_CANDIDATES = 20 * MAX_BOXES  # before suppression, whose time grows with their square
HEAD_STRIDES = (8, 16, 32, 64)  # pixels to a cell at each level of the head; only P6 models have the last
CLASSIC_ANCHORS = 3  # boxes to a cell
BOX_VALUES = 4  # centre and size


class _Letterbox(NamedTuple):
    """Where an image lies in the network's input. Both are x, y."""

    scale: Floats
    corner: Floats


class Detector:
    """Gives what stock `YOLO.predict` gives, without its cap of 300 boxes. Threads may share it."""

    def __init__(self, settings: DetectorSettings = DetectorSettings()) -> None:  # noqa: B008 (frozen)
        self._settings = settings
        self._path = _model_file(settings.model or SHIPPED_MODEL)
        weights = self._path.with_suffix(".bin") if self._path.suffix.lower() == ".xml" else self._path
        if not weights.is_file():
            raise IpdError(f"{self._path} lacks its weights, {weights.name}.")
        self._sha256 = hashlib.sha256(weights.read_bytes()).hexdigest()
        self._network = network = _load(self._path, self._sha256, settings)
        image_size = settings.image_size or network.image_size
        self._side = math.ceil(image_size / network.stride) * network.stride
        if network.fixed_shape and self._side != network.image_size:
            raise IpdError(f"{self._path} was exported for image size {network.image_size}, not {self._side}.")
        self.names = list(network.names)
        if not self.names or self._path.suffix.lower() != ".pt":  # find out now if it is no detector
            _, scores, _ = self._run(np.zeros((1, self._side), np.uint8))
            classes = scores.shape[1]
            if self.names and len(self.names) != classes:
                raise IpdError(
                    f"{self._path} names {len(self.names)} classes and scores {classes}: it is no box detector."
                )
            self.names = self.names or list(map(str, range(classes)))

    def describe(self) -> dict[str, Any]:
        """Everything about the detector that changes a result."""
        return {
            "model": str(self._path),
            "model_sha256": self._sha256,
            "image_size": self._side,
            "confidence": self._settings.confidence,
            "nms_iou": self._settings.nms_iou,
            "backend": self._network.backend,
            "precision": self._network.precision,
        }

    def __call__(self, image: Pixels) -> Boxes:
        """Detections in the image's own pixels, the most confident first."""
        boxes, scores, letterbox = self._run(image)
        confidence = scores.max(axis=1)
        if not np.isfinite(confidence).all():
            raise IpdError(f"{self._path} gives scores that are not numbers. Are its weights damaged?")
        found = np.flatnonzero(confidence > self._settings.confidence)
        if len(found) > MOST_CANDIDATES:
            raise FrameError(Skip.TOO_MANY_BOXES, f"The detector proposes {len(found)} boxes. Raise the confidence.")
        boxes, confidence, classes = boxes[found].astype(np.float64), confidence[found], scores[found].argmax(axis=1)
        boxes[:, :2] -= boxes[:, 2:] / 2
        suppress: Any = cv2.dnn.NMSBoxesBatched
        kept = np.empty(0, np.intp)
        if len(found):
            kept = np.array(suppress(boxes, confidence, classes, 0, self._settings.nms_iou), np.intp)
        corners = np.stack([boxes[kept, :2], boxes[kept, :2] + boxes[kept, 2:]], axis=1)
        height, width = image.shape[:2]
        corners = ((corners - letterbox.corner) / letterbox.scale).clip(0, (width, height))
        return Boxes.of(corners, np.array(self.names)[classes[kept]], confidence[kept])

    def _run(self, image: Pixels) -> tuple[Floats, Floats, _Letterbox]:
        """Each cell's box (centre and size) and class scores."""
        network = self._network
        height, width = image.shape[:2]
        size, room = np.array((width, height)), np.array(network.fixed_shape or (self._side, self._side))
        inner = np.maximum(np.rint(size * (room / size).min()), 1).astype(int)
        padding = room - inner if network.fixed_shape else (room - inner) % network.stride
        (left, top), (right, bottom) = padding // 2, padding - padding // 2
        fitted = _grey_or_red_first(cv2.resize(image, inner.tolist()))
        padded: Any = cv2.copyMakeBorder(fitted, top, bottom, left, right, cv2.BORDER_CONSTANT, value=PADDING)
        output, letterbox = network(padded), _Letterbox(inner / size, padding // 2)
        level_cells = [np.prod((inner + padding) // stride) for stride in HEAD_STRIDES]
        cell_counts = np.array([sum(level_cells[:-1]), sum(level_cells)])
        if output.ndim == 2:
            rows, columns = output.shape
            if columns in cell_counts and rows > BOX_VALUES:  # anchor-free
                boxes, scores = output[:BOX_VALUES].T, output[BOX_VALUES:].T
                return boxes, scores, letterbox
            if rows in CLASSIC_ANCHORS * cell_counts and columns > BOX_VALUES + 1:
                boxes, objectness, scores = np.hsplit(output, [BOX_VALUES, BOX_VALUES + 1])
                return boxes, scores * objectness, letterbox
        raise IpdError(
            f"{self._path} gives an output of {output.shape}, which no YOLOv5 head does. Export it without NMS."
        )


def _grey_or_red_first(image: Pixels) -> Pixels:
    """A grey picture takes the quicker path however it was stored, and so always gives the same boxes."""
    if image.ndim == 2:
        return image
    blue, green, red = cv2.split(image)
    return green if np.array_equal(blue, green) and np.array_equal(red, green) else cv2.merge([red, green, blue])


def _model_file(path: Path) -> Path:
    path = Path(os.path.abspath(path.expanduser()))
    if path.is_dir():
        graphs = list(path.glob("*.xml"))
        if len(graphs) == 1:
            return graphs[0]
    if not path.exists():
        raise IpdError(f"The model {path} does not exist. Nothing is ever downloaded.")
    if path.is_dir() or path.suffix.lower() not in (".pt", ".onnx", ".xml"):
        raise IpdError(f"{path} is not a model: expected a .pt or .onnx file, or an OpenVINO .xml or its folder.")
    return path


def _load(path: Path, sha256: str, settings: DetectorSettings) -> Network:
    checkpoint, has_openvino = path.suffix.lower() == ".pt", find_spec("openvino") is not None
    if checkpoint and settings.backend != "openvino":
        cuda = _has_cuda()
        if cuda or settings.backend == "torch" or not has_openvino:
            from ros2_ipd.detect.torch_network import TorchNetwork

            return TorchNetwork(path, "cuda" if cuda else "cpu", half=cuda and settings.precision == "auto")
    if settings.backend == "torch":
        raise IpdError(f"The torch back end runs .pt files only, and {path} is none.")
    if not has_openvino:
        raise IpdError(f"Running {path} this way needs OpenVINO: pip install openvino.")
    from ros2_ipd.detect.openvino_network import OpenVinoNetwork

    return OpenVinoNetwork(path, sha256, settings.precision == "f32", settings.confidence)


def _has_cuda() -> bool:
    """Importing torch takes over a second, so first look for a driver (a Jetson may lack nvidia-smi)."""
    if not shutil.which("nvidia-smi") and not Path("/etc/nv_tegra_release").exists():
        return False
    import torch

    return torch.cuda.is_available()
