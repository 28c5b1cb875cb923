"""A model on OpenVINO, the fastest path on a CPU."""

import ast
import threading
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from ros2_ipd.arrays import Floats, Pixels
from ros2_ipd.cores import CORES, WORKERS
from ros2_ipd.detect.box_branch import BoxBranch
from ros2_ipd.detect.conversion import converted
from ros2_ipd.detect.network import Facts
from ros2_ipd.errors import IpdError
from ros2_ipd.files import read_yaml
from ros2_ipd.telemetry import stay_offline

stay_offline()
import openvino as ov  # noqa: E402 (it would report its own import)
import openvino.opset13 as ops  # noqa: E402

MOST_SHAPES = 8  # image shapes for which a compiled model is kept
LITERALS, WORDS = ("names", "imgsz", "stride", "end2end", "args"), ("task", "head")  # keys of an ONNX file


@cache
def _only_core() -> Any:
    """Each sets a signal stack and restores the one before. Freed out of order, they would make Ctrl-C a crash."""
    return ov.Core()


class OpenVinoNetwork:
    """Each worker has its own request and its own share of the cores. Boxes under `confidence` may be left out."""

    backend = "openvino"

    def __init__(self, path: Path, sha256: str, exact: bool, confidence: float) -> None:
        self._core = _only_core()
        self._path = path
        file, self._boxes = path, None
        if path.suffix.lower() == ".pt":
            file = converted(path, sha256)
            with np.load(file.with_suffix(".npz")) as weights:
                self._boxes = BoxBranch(weights, confidence) if weights else None
        try:
            # Left to guess the format, OpenVINO tries every reader, and some of them print.
            reader = ov.frontend.FrontEndManager().load_by_framework("onnx" if file.suffix.lower() == ".onnx" else "ir")
            self._model = reader.convert(reader.load(str(file)))
        except Exception:  # each reader has errors of its own
            raise IpdError(f"{path} is damaged, or is not an ONNX or OpenVINO model.") from None
        _protect_slices(self._model)
        shape = self._model.input(0).get_partial_shape()
        channels = next((count for count in (3, 1) if shape.compatible(ov.PartialShape([1, count, -1, -1]))), None)
        if len(self._model.inputs) != 1 or not channels:
            raise IpdError(f"{path} takes {shape}. A YOLO export takes [1,3,height,width]; export it with batch 1.")
        height, width = (side.get_length() if side.is_static else 0 for side in (shape[2], shape[3]))
        self.fixed_shape = (width, height) if width and height else None
        facts = Facts.of(_metadata(self._model, file))
        self.facts = facts._replace(image_size=max(width, height) or facts.image_size, channels=channels)
        has_bf16 = "BF16" in self._core.get_property("CPU", "OPTIMIZATION_CAPABILITIES")
        self.precision = "bf16" if has_bf16 and not exact else "f32"
        self.runtime = f"{ov.__version__} on {self._core.get_property('CPU', 'FULL_DEVICE_NAME')}"
        self._options = {
            "INFERENCE_PRECISION_HINT": self.precision,
            "NUM_STREAMS": WORKERS,
            "INFERENCE_NUM_THREADS": CORES,
            "ENABLE_CPU_PINNING": False,  # decoding and other nodes share these cores
        }
        self._compiled: dict[tuple[int, ...], Any] = {}
        self._compiling, self._per_thread = threading.Lock(), threading.local()
        self._first_call, self._has_run = threading.Lock(), False

    def __call__(self, image: Pixels) -> list[Floats]:
        # The bindings set up C++ statics in their first call, and deadlock with the GIL if two threads make it.
        with self._first_call:
            if not self._has_run:
                output, self._has_run = self._infer(image), True
                return output
        return self._infer(image)

    def _infer(self, image: Pixels) -> list[Floats]:
        request = self._request(image.shape)
        outputs = request.infer(np.atleast_3d(image)[None], share_inputs=True, share_outputs=True)
        first, *others = (output[0] for output in outputs.to_tuple())
        return [self._boxes(first, others)] if self._boxes else [np.array(output) for output in (first, *others)]

    def _request(self, shape: tuple[int, ...]) -> Any:
        """This thread's inference request for images of `shape`."""
        compiled = self._compile(shape)
        requests = vars(self._per_thread).setdefault("requests", {})
        made_for, request = requests.get(shape, (None, None))
        if made_for is not compiled:
            if len(requests) >= MOST_SHAPES:
                requests.clear()
            request = compiled.create_infer_request()
            requests[shape] = compiled, request
        return request

    def _compile(self, shape: tuple[int, ...]) -> Any:
        with self._compiling:
            if shape not in self._compiled:
                if len(self._compiled) >= MOST_SHAPES:
                    oldest = next(iter(self._compiled))
                    del self._compiled[oldest]
                try:
                    model = self._model.clone()
                    model.reshape([1, self.facts.channels, *shape[:2]])
                    if len(shape) == 2 and self.facts.channels == 3:
                        _take_grey(model)
                    steps = ov.preprocess.PrePostProcessor(model)
                    steps.input().tensor().set_element_type(ov.Type.u8).set_layout(ov.Layout("NHWC"))
                    steps.input().model().set_layout(ov.Layout("NCHW"))
                    steps.input().preprocess().convert_element_type(ov.Type.f32).scale(255.0)
                    for output in range(len(model.outputs)):
                        steps.output(output).tensor().set_element_type(ov.Type.f32)
                    self._compiled[shape] = self._core.compile_model(steps.build(), "CPU", self._options)
                except RuntimeError as error:
                    raise IpdError(
                        f"{self._path} cannot run at {shape[1]}x{shape[0]}: {str(error).strip().splitlines()[-1]}"
                    ) from None
            return self._compiled[shape]


def _protect_slices(model: Any) -> None:
    """OpenVINO drops a slice that comes before a gather, as in end-to-end exports, and then rejects the shapes."""
    for node in model.get_ops():
        if (
            node.get_type_name() == "GatherElements"
            and (table := node.input_value(0)).get_node().get_type_name() == "Slice"
        ):
            node.input(0).replace_source_output(ops.maximum(table, table).output(0))


def _take_grey(model: Any) -> None:
    """Three equal channels under a kernel are one channel under the kernel's sum."""
    (pixels,) = model.get_parameters()
    for use in pixels.output(0).get_target_inputs():
        node = use.get_node()
        if node.get_type_name() == "Convolution":
            node.input(1).replace_source_output(ops.reduce_sum(node.input_value(1), [1], keep_dims=True).output(0))
        else:  # as in the Focus layer of early YOLOv5
            use.replace_source_output(ops.concat([pixels] * 3, 1).output(0))
    pixels.set_partial_shape(ov.PartialShape([1, 1, *list(pixels.shape)[2:]]))
    model.validate_nodes_and_infer_types()


def _metadata(model: Any, file: Path) -> dict[str, Any]:
    """Class names and sizes: exporters put them inside an ONNX file, and beside an OpenVINO one."""
    for beside in (file.with_suffix(".yaml"), file.with_name("metadata.yaml")):
        if file.suffix.lower() == ".xml" and beside.exists():
            return read_yaml(beside)
    keys = [key for key in (*LITERALS, *WORDS) if model.has_rt_info(["framework", key])]
    texts = {key: model.get_rt_info(["framework", key]).astype(str) for key in keys}
    try:
        return {key: text if key in WORDS else ast.literal_eval(text) for key, text in texts.items()}
    except (ValueError, SyntaxError):
        raise IpdError(f"{file}: its class names or sizes are unreadable. Export it again.") from None
