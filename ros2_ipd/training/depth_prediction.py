"""Depth for a picture of any camera, from a network that knows one.

The picture is redrawn as the training camera would have seen it from the same place, which changes no depth.
"""

import math
from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np
import torch

from ros2_ipd.arrays import Floats, Pixels, Size, size_of
from ros2_ipd.camera.pinhole import Camera
from ros2_ipd.errors import IpdError
from ros2_ipd.training.depth_data import image_tensor
from ros2_ipd.training.depth_network import DepthNetwork, Design

MOST_PHASES = 4  # along each axis
WIDEST = 2  # times the training view, across and down; further out a network would only guess
NARROWEST = 0.4  # of what the network saw at once in training
PROBES = 65  # along each side of a picture, to find where it lies in the training view
WHITE = 255


class Window(NamedTuple):
    """The training camera's pixels that a picture covers. It may reach past that camera's own frame."""

    left: int
    top: int
    width: int
    height: int


def same_view(trained: Camera, size: Size) -> Camera:
    """The camera of a picture that has the training camera's field of view across, and its middle row."""
    width, height = size
    camera = trained.scaled(width / trained.width)
    return replace(camera, height=height, cy=camera.cy + (height - trained.height * width / trained.width) / 2)


def field_of_view(camera: Camera) -> float:
    """Across, in degrees, leaving the lens aside."""
    return math.degrees(2 * math.atan(camera.width / 2 / camera.fx))


def assumption(design: Design) -> str:
    """What `predict` takes for granted when it is given no camera."""
    if not design.camera:
        return "The network does not know its training camera. This assumes the same size and focal length."
    if not design.calibrated:
        return "This assumes that the pictures have the same field of view across as those of the training."
    return (
        "With no --camera, this assumes that the pictures have the training camera's field of view, "
        f"{field_of_view(design.camera):.0f}° across."
    )


def predict(network: DepthNetwork, image: Pixels, camera: Camera | None = None) -> Floats:
    """(H, W) metres along the optical axis; NaN too far outside the training view. `camera` is the picture's."""
    trained = network.design.camera
    if camera and not network.design.calibrated:
        raise IpdError(
            "The network does not know its training camera, so it cannot allow for another. "
            "Train it with this release, on a set with a camera.yaml or a bag with depth/camera_info."
        )
    if not trained:
        return _run(network, image, 0)
    camera = camera or same_view(trained, size_of(image))
    if _same_optics(camera, trained):  # which also spares a fisheye its rim, where pixels have no ray
        return _run(network, image, 0)
    window, zoom = (
        _window(trained, network.design.crop, camera),
        np.array([camera.fx / trained.fx, camera.fy / trained.fy]),
    )
    # A finer picture is drawn several times, a share of a pixel apart, so that edges keep their place.
    phases = int(np.clip(round(zoom.min()), 1, MOST_PHASES))
    box = np.maximum(zoom.round(), 1).astype(int)
    blurred = cv2.boxFilter(image, cv2.CV_32F, box.tolist(), borderType=cv2.BORDER_REPLICATE)
    blur_shift = (1 - box % 2) / 2  # a box of an even width has its middle between pixels
    fine = np.empty((window.height, phases, window.width, phases), np.float32)
    rows, columns = np.indices((window.height, window.width))
    for down, across in np.ndindex(phases, phases):
        u, v = window.left + columns + (across + 0.5) / phases, window.top + rows + (down + 0.5) / phases
        places = np.stack(camera.pixels(*trained.rays(u, v)), axis=-1) - 0.5 + blur_shift
        view = cv2.remap(
            blurred, np.nan_to_num(places).astype(np.float32), np.empty(0), cv2.INTER_CUBIC, None, cv2.BORDER_REPLICATE
        )
        fine[:, down, :, across] = _run(network, view.clip(0, WHITE), float(v[0, 0]) - 0.5)
    own_v, own_u = np.indices(image.shape[:2]) + 0.5
    u, v = trained.pixels(*camera.rays(own_u, own_v))
    depth = fine.reshape(window.height * phases, window.width * phases)
    return _nearest(depth, (u - window.left) * phases, (v - window.top) * phases, slack=phases)


def _same_optics(one: Camera, other: Camera) -> bool:
    is_alike = (one.width, one.height, one.lens) == (other.width, other.height, other.lens)
    return is_alike and np.allclose(one.intrinsics, other.intrinsics)


def _window(trained: Camera, crop: Size | None, camera: Camera) -> Window:
    """A network that has seen only whole frames relies on their borders, and so gets a whole one."""
    probes = np.meshgrid(np.linspace(0, camera.width, PROBES), np.linspace(0, camera.height, PROBES))
    places = np.stack(trained.pixels(*camera.rays(*probes)), axis=-1).reshape(-1, 2)
    places = places[np.isfinite(places).all(axis=1)]
    size = np.array([trained.width, trained.height])
    places = places.clip(-(WIDEST - 1) / 2 * size, (WIDEST + 1) / 2 * size)
    least = NARROWEST * np.array(crop or size)
    if not len(places) or (np.ptp(places if crop else places.clip(0, size), axis=0) < least).any():
        raise IpdError(
            f"The picture shows under {least[0]:.0f} columns or {least[1]:.0f} rows of the training camera's view, "
            f"which is too little to tell its depth. It is {field_of_view(camera):.0f}° across, and that view "
            f"{field_of_view(trained):.0f}°. Train on renders for this camera."
        )
    first, last = (places.min(axis=0).round(), places.max(axis=0).round()) if crop else (0 * size, size)
    return Window(*map(int, (*first, *(last - first))))


def _run(network: DepthNetwork, image: Pixels, top: float) -> Floats:
    device = next(network.parameters()).device
    with torch.inference_mode():
        depth: Floats = (
            network(image_tensor(image)[None].to(device), torch.tensor([top], device=device))[0].cpu().numpy()
        )
    return depth


def _nearest(depth: Floats, u: Floats, v: Floats, slack: int) -> Floats:
    """Any interpolation would put the pixels of an edge between its surfaces. NaN over `slack` pixels outside."""
    height, width = depth.shape
    inside = (u > -slack) & (u < width + slack) & (v > -slack) & (v < height + slack)
    picked = np.full(u.shape, np.nan, np.float32)
    picked[inside] = depth[v[inside].astype(int).clip(0, height - 1), u[inside].astype(int).clip(0, width - 1)]
    return picked
