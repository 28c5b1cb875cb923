"""A .pt file as an OpenVINO model: converted once, and cached by its hash."""

import json
import warnings
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock

from ros2_ipd.detect.network import TRANSFORMER_HEAD
from ros2_ipd.errors import IpdError
from ros2_ipd.files import write_whole, writing_to
from ros2_ipd.telemetry import CACHE, stay_offline

stay_offline()
import openvino as ov  # noqa: E402 (it would report its own import)

CONVERSION = 4  # raise it when converted files change


def converted(path: Path, sha256: str) -> Path:
    """The model's .xml. Beside it are its box branch, in .npz, and its names and sizes, in .yaml."""
    file = CACHE / "models" / f"{sha256}-{CONVERSION}-{ov.__version__.partition('-')[0]}.xml"
    metadata = file.with_suffix(".yaml")  # written last, so it marks a finished conversion
    if not metadata.exists():  # a filled cache may be read-only
        file.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(file.with_suffix(".lock")), writing_to(file.parent):
            if not metadata.exists():
                write_whole(metadata, _convert(path, file))
    return file


def _convert(path: Path, file: Path) -> str:
    import torch

    from ros2_ipd.detect.checkpoint import detach_box_branch, load_checkpoint

    network, facts = load_checkpoint(path)
    np.savez(file.with_suffix(".npz"), **detach_box_branch(network))
    shape = [1, facts.channels, 8 * facts.stride, 9 * facts.stride]
    any_size: dict[int, Any] = dict.fromkeys((2, 3), torch.export.Dim.AUTO)
    if facts.head == TRANSFORMER_HEAD:  # its graph holds for one size alone
        shape, any_size = [1, facts.channels, facts.image_size, facts.image_size], {}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        program = torch.export.export(network, (torch.zeros(shape),), dynamic_shapes=(any_size,), strict=False)
        model = ov.convert_model(program, input=[-1 if axis in any_size else side for axis, side in enumerate(shape)])
    try:
        ov.save_model(model, file, compress_to_fp16=False)
    except RuntimeError:
        raise IpdError(f"Cannot write the converted model to {file.parent}. Is its disk full?") from None
    return json.dumps(facts._asdict() | {"imgsz": facts.image_size})
