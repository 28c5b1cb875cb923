"""Pictures in, boxes and masks out: letterbox, network, threshold and non-maximum suppression."""

import hashlib
import logging
import math
import os
import shutil
from functools import cached_property, partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from ros2_ipd.arrays import Ints, Pixels, size_of
from ros2_ipd.boxes import Boxes, sides_of
from ros2_ipd.detect.detection_cache import ROW, DetectionCache, key_of
from ros2_ipd.detect.heads import Proposals, read_proposals
from ros2_ipd.detect.letterbox import Letterbox
from ros2_ipd.detect.network import Network
from ros2_ipd.errors import FrameError, IpdError
from ros2_ipd.fingerprint import file_fingerprint
from ros2_ipd.limits import MAX_BOXES
from ros2_ipd.outlines import Outline, is_outlined, with_outlines
from ros2_ipd.settings.scoring import DetectorSettings
from ros2_ipd.skips import Skip

SHIPPED_MODEL = Path(__file__).with_name("lunar_rocks.pt")
MOST_CANDIDATES = 20 * MAX_BOXES  # before suppression, whose time grows with their square
THINNEST = 1e-3  # pixels
TASKS_WITH_BOXES = ("", "detect", "segment", "pose")
logger = logging.getLogger(__name__)


class Detector:
    """Gives what stock `YOLO.predict` gives, without its cap of 300 boxes. Threads may share it.

    `candidates` go down to the confidence `faintest`, if that is the lower.
    """

    def __init__(self, settings: DetectorSettings = DetectorSettings(), faintest: float = 1.0) -> None:  # noqa: B008
        settings.require_one_model()
        self._settings, self._least = settings, min(faintest, settings.confidence)
        self.path = _model_file(settings.model[0] if settings.model else SHIPPED_MODEL)
        weights = self.path.with_suffix(".bin") if self.path.suffix.lower() == ".xml" else self.path
        if not weights.is_file():
            raise IpdError(f"{self.path} lacks its weights, {weights.name}.")
        self._sha256 = hashlib.sha256(weights.read_bytes()).hexdigest()
        self._network = network = _load(self.path, self._sha256, settings, self._least)
        facts = network.facts
        if facts.task not in TASKS_WITH_BOXES:
            raise IpdError(f"{self.path} is a model for the task {facts.task!r}, which gives no upright boxes.")
        self._side = math.ceil((settings.image_size or facts.image_size) / facts.stride) * facts.stride
        if network.fixed_shape and self._side != facts.image_size:
            raise IpdError(f"{self.path} was made for image size {facts.image_size}, not {self._side}.")
        self.names, self.segments = list(facts.names), facts.task == "segment"
        if not self.names or self.path.suffix.lower() != ".pt":
            self._probe()

    def describe(self) -> dict[str, Any]:
        """Everything about the detector that changes a result."""
        return {
            "model": str(self.path),
            "model_sha256": self._sha256,
            "image_size": self._side,
            "confidence": self._settings.confidence,
            "nms_iou": self._settings.nms_iou,
            "backend": self._network.backend,
            "precision": self._network.precision,
        }

    def __call__(self, image: Pixels) -> Boxes:
        """Detections in the image's own pixels, the most confident first."""
        found = self.candidates(image)
        return found[found.scores > self._settings.confidence]

    def candidates(self, image: Pixels, cache: DetectionCache | None = None) -> Boxes:
        """A box never suppresses a more confident one, so those above any threshold are what it alone would give.

        Masks are too large for the `cache`.
        """
        letterbox, picture = self._fit(image)
        if cache is None or self.segments:
            return self._detect(letterbox, picture)
        key = key_of(picture, [self._identity, letterbox.size])
        if (rows := cache.get(key)) is not None:
            return Boxes.of(rows["xyxy"], np.array(self.names)[rows["class"]], rows["confidence"])
        boxes = self._detect(letterbox, picture)
        rows = np.empty(len(boxes), ROW)
        rows["xyxy"], rows["confidence"] = boxes.xyxy, boxes.scores
        rows["class"] = [self.names.index(name) for name in boxes.classes.tolist()]
        cache.put(key, rows)
        return boxes

    @cached_property
    def _identity(self) -> str:
        """All that decides its boxes. That includes this package's code, which may change within a version."""
        facts = self.describe() | {"model": file_fingerprint(self.path), "least": self._least}
        code = [file_fingerprint(file) for file in sorted(Path(__file__).parent.glob("*.py"))]
        return repr([facts, self._network.facts, self._network.runtime, code])

    def _detect(self, letterbox: Letterbox, picture: Pixels) -> Boxes:
        proposals = self._propose(letterbox, picture)
        if not np.isfinite(proposals.confidences).all():
            raise IpdError(f"{self.path} gives scores that are not numbers. Are its weights damaged?")
        kept = self._distinct(proposals)
        xyxy = letterbox.boxes(proposals.xyxy[kept])
        boxes = Boxes.of(xyxy, np.array(self.names)[proposals.classes[kept]], proposals.confidences[kept])
        if proposals.prototypes is None:
            return boxes
        draw = partial(letterbox.mask, proposals.prototypes)
        masks = zip(proposals.coefficients[kept], xyxy, strict=True)
        boxes = with_outlines(boxes, (Outline(partial(draw, *each)) for each in masks))
        return boxes[is_outlined(boxes)]  # as ultralytics drops a box whose mask is empty

    def _distinct(self, proposals: Proposals) -> Ints:
        confidences = proposals.confidences
        if (count := np.count_nonzero(confidences > self._settings.confidence)) > MOST_CANDIDATES:
            raise FrameError(Skip.TOO_MANY_BOXES, f"The detector proposes {count} boxes. Raise the confidence.")
        rows = np.argsort(-confidences, kind="stable")[:MOST_CANDIDATES]
        if proposals.class_count is None or not len(rows):
            return rows
        suppress: Any = cv2.dnn.NMSBoxesBatched
        # To OpenCV, a box that is inside out would overlap every smaller one.
        boxes = np.hstack([proposals.xyxy[rows, :2], sides_of(proposals.xyxy[rows]).clip(THINNEST, None)])
        return rows[list(suppress(boxes, confidences[rows], proposals.classes[rows], 0, self._settings.nms_iou))]

    def _fit(self, image: Pixels) -> tuple[Letterbox, Pixels]:
        letterbox = Letterbox.of(size_of(image), self._side, self._network)
        return letterbox, letterbox.picture(image, self._network.facts.channels)

    def _propose(self, letterbox: Letterbox, picture: Pixels) -> Proposals:
        network = self._network
        outputs = network(picture)
        if (proposals := read_proposals(outputs, letterbox.outer, network.facts, self._least)) is None:
            raise IpdError(f"{self.path} gives an output of {outputs[0].shape}, which no YOLO detector's head does.")
        return proposals

    def _probe(self) -> None:
        """Find out now what an export is, and whether it is a detector."""
        proposals = self._propose(*self._fit(np.zeros((1, self._side), np.uint8)))
        count = proposals.class_count or len(self.names)
        if not count:
            raise IpdError(f"{self.path} does not say what its classes are. Export it with ultralytics.")
        if self.names and len(self.names) != count:
            raise IpdError(f"{self.path} names {len(self.names)} classes and scores {count}: it is no box detector.")
        self.names, self.segments = self.names or list(map(str, range(count))), proposals.prototypes is not None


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


def _load(path: Path, sha256: str, settings: DetectorSettings, least: float) -> Network:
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

    return OpenVinoNetwork(path, sha256, settings.precision == "f32", least)


def _has_cuda() -> bool:
    """Importing torch takes over a second, so first look for a driver (a Jetson may lack nvidia-smi)."""
    if not shutil.which("nvidia-smi") and not Path("/etc/nv_tegra_release").exists():
        return False
    import torch

    if not torch.cuda.is_available():
        return False
    try:
        torch.conv2d(*torch.ones(2, 1, 1, 1, 1, device="cuda")).cpu()
    except RuntimeError as error:  # as on a GPU that is too old for this torch's kernels
        logger.warning("The GPU cannot run this torch, so the detector runs on the CPU: %s", str(error).splitlines()[0])
        return False
    return True
