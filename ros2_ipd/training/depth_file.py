"""depth.pt: a trained depth network."""

from pathlib import Path
from typing import Any

import numpy as np
import torch

from ros2_ipd.camera.calibrated import calibration_of, camera_from
from ros2_ipd.camera.calibration import Calibration
from ros2_ipd.errors import IpdError
from ros2_ipd.training.checkpoint import save_whole
from ros2_ipd.training.depth_network import DepthNetwork, Design
from ros2_ipd.training.monodepth2 import Monodepth2
from ros2_ipd.training.unet import UNet

FORMAT = 2
FORMAT_WITHOUT_CAMERA = 1
NETWORKS: dict[str, type[DepthNetwork]] = {kind.name: kind for kind in (UNet, Monodepth2)}


def save_network(network: DepthNetwork, path: Path) -> None:
    design = network.design
    saved = {
        "format": FORMAT,
        "network": network.name,
        "depths": [design.near, design.far],
        "head": design.head,
        "camera": calibration_of(design.camera).model_dump() if design.camera else None,
        "calibrated": design.calibrated,
        "crop": design.crop,
        "weights": network.state_dict(),
    }
    save_whole(path, saved)


def load_network(path: str | Path) -> DepthNetwork:
    """On the CPU, and ready to predict."""
    try:
        saved = torch.load(path, map_location="cpu", weights_only=True)
        if saved["format"] > FORMAT and "recipe" not in saved:  # a checkpoint has a format of its own
            raise IpdError(
                f"{path} has format {saved['format']}, and this release reads up to {FORMAT}. Upgrade ros2_ipd."
            )
        network = _untrained(saved)
        network.load_state_dict(saved["weights"])
    except (OSError, IpdError):
        raise
    except Exception:  # torch and pickle each fail in their own ways
        raise IpdError(f"{path} is not a depth.pt of `ipd train depth`.") from None
    return network.eval()


def _untrained(saved: dict[str, Any]) -> DepthNetwork:
    if saved["format"] == FORMAT_WITHOUT_CAMERA:
        near, far, two_layers = saved["shape"]
        return Monodepth2(Design(near, far, "two_layers" if two_layers else "single"))
    near, far = saved["depths"]
    camera = camera_from(Calibration(**saved["camera"]), np.eye(4)) if saved["camera"] else None
    return NETWORKS[saved["network"]](Design(near, far, saved["head"], camera, saved["calibrated"], saved["crop"]))
