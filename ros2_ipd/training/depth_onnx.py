"""A depth network as an ONNX model, which takes images of any size and says what else it expects."""

import io
import warnings
from pathlib import Path

import onnx
import torch
from torch import Tensor, nn

from ros2_ipd.camera.calibrated import calibration_of
from ros2_ipd.camera.calibration import format_calibration
from ros2_ipd.files import write_whole
from ros2_ipd.training.depth_network import DepthNetwork, Design
from ros2_ipd.training.depth_prediction import field_of_view

FORMAT = 2  # the first had no metadata, and did not resize
INPUT = "image: float32 (N, 3, H, W), RGB from 0 to 1."
OUTPUT = "depth: float32 (N, H, W), metres along the optical axis."
AXES = {"image": {0: "batch", 2: "height", 3: "width"}, "depth": {0: "batch", 1: "height", 2: "width"}}
EXAMPLE = (1, 3, 64, 96)


class _AtTrainingWidth(nn.Module):
    """Resizes by products and gathers, because runtimes differ in whether ONNX's Resize averages."""

    def __init__(self, network: DepthNetwork, width: int) -> None:
        super().__init__()
        self.network, self.width = network, width

    def forward(self, image: Tensor) -> Tensor:
        height, width = image.shape[2:]
        rows = (height * self.width + width // 2) // width
        depth: Tensor = self.network(_averaging(height, rows) @ image @ _averaging(width, self.width).T)
        return depth.index_select(1, _nearest(rows, height)).index_select(2, _nearest(self.width, width))


def export_onnx(network: DepthNetwork, path: Path) -> None:
    """`network` must be on the CPU."""
    design, traced = network.design, io.BytesIO()
    module = _AtTrainingWidth(network, design.camera.width) if design.camera else network
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        torch.onnx.export(
            module.eval(),
            (torch.zeros(EXAMPLE),),
            traced,  # type: ignore[arg-type]
            input_names=["image"],
            output_names=["depth"],
            dynamic_axes=AXES,
            dynamo=False,
        )
    model = onnx.load_from_string(traced.getvalue())
    model.doc_string = f"{INPUT} {expectation(design)} {OUTPUT}"
    properties = {"format": str(FORMAT), "input": INPUT, "output": OUTPUT, "expects": expectation(design)}
    properties |= {"near": str(design.near), "far": str(design.far)}
    if camera := design.camera:
        properties |= {"width": str(camera.width), "height": str(camera.height)}
        if design.calibrated:
            properties |= {name: str(getattr(camera, name)) for name in ("fx", "fy", "cx", "cy")}
            properties["camera"] = format_calibration(calibration_of(camera))
    onnx.helper.set_model_props(model, properties)
    write_whole(path, model.SerializeToString())


def expectation(design: Design) -> str:
    """Which images it gives right metres for."""
    camera = design.camera
    if not camera:
        return "It does not know its training camera: give it images of that camera's size and focal length."
    if not design.calibrated:
        return f"It expects the field of view of its {camera.width}x{camera.height} training images, at any size."
    return (
        f"It expects its training camera's field of view, {field_of_view(camera):.1f} degrees across"
        f"{', and its lens' if camera.lens else ''}: a focal length of {camera.fx:.6g} px at "
        f"{camera.width}x{camera.height}, or the same view at any size."
    )


def _averaging(source: int, target: int) -> Tensor:
    """(target, source): how much of each source pixel a target pixel covers. Enlarging, it interpolates."""
    step = torch.ones(1) * source / target
    middles, reach = (torch.arange(target)[:, None] + 0.5) * step, step.clamp(min=1) / 2
    starts = torch.arange(source).float()
    overlaps = (torch.minimum(middles + reach, starts + 1) - torch.maximum(middles - reach, starts)).clamp(min=0)
    return overlaps / overlaps.sum(dim=1, keepdim=True)


def _nearest(source: int, target: int) -> Tensor:
    return ((torch.arange(target) + 0.5) * source / target).long()
