"""Another simulator's high-resolution frame, as a bundle with its picture and its camera."""

from typing import NamedTuple

import cv2
import numpy as np

from ros2_ipd.arrays import Array, Pixels
from ros2_ipd.camera.pinhole import Camera
from ros2_ipd.depth.bundle import DepthBundle
from ros2_ipd.depth.given import in_metres, is_anti_aliased
from ros2_ipd.errors import IpdError
from ros2_ipd.settings.rendering import FoldSettings

ANTI_ALIASED = (
    "The depth is anti-aliased: at edges it has samples between two surfaces, where nothing is, and bundles would keep "
    "them as truth. Render it with one sample a pixel and no filter. If those surfaces are real, set keep_anti_aliased."
)


class DepthFrame(NamedTuple):
    bundle: DepthBundle
    image: Pixels | None
    camera: Camera | None


def fold_frame(depth: Array, colour: Array | None, camera: Camera | None, settings: FoldSettings) -> DepthFrame:
    """`camera` is that of the large `depth` image. `colour` may be as large, or already of the bundle's size."""
    factor, along_rays = settings.factor, settings.along_rays
    if depth.ndim != 2:
        raise IpdError(f"Depth has a height and a width, and this has the shape {depth.shape}.")
    if camera and (camera.height, camera.width) != depth.shape:
        raise IpdError(
            f"The calibration is for {camera.width}x{camera.height}, and the depth image's shape is {depth.shape}."
        )
    if along_rays and not camera:
        raise IpdError("Turning distances along rays into depth needs the camera's calibration.")
    if along_rays and camera and camera.lens:
        raise IpdError("Distances along rays are turned into depth only for a camera without lens distortion.")
    intrinsics = camera.intrinsics.tolist() if camera and along_rays else None
    metres = in_metres(depth, settings)
    if not settings.keep_anti_aliased and is_anti_aliased(metres):
        raise IpdError(ANTI_ALIASED)
    bundle = DepthBundle.from_supersampled(metres, factor, intrinsics)
    if colour is not None:
        if colour.shape[:2] not in (depth.shape, bundle.shape) or colour.dtype != np.uint8:
            raise IpdError(
                f"The colour is {colour.shape[:2]} {colour.dtype}, and must be {depth.shape} or {bundle.shape} uint8."
            )
        colour = cv2.resize(colour, bundle.shape[::-1], interpolation=cv2.INTER_AREA)
    return DepthFrame(bundle, colour, camera.scaled(1 / factor) if camera else None)
