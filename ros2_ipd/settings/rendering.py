"""The settings of light, sensors and camera placement."""

import math
from collections.abc import Sequence
from typing import Literal

from pydantic import Field, model_validator

from ros2_ipd.errors import IpdError
from ros2_ipd.settings.base import Settings, numbers_in

BUILT_IN, GAZEBO = "builtin", "gazebo"
SUN_PLACE = ("sun_azimuth", "sun_elevation", "sun_distance")
NEAREST_LAMP = 0.1  # metres from the scene's middle, where its light is 1


class Sun(Settings):
    """One hard light, in a world whose z is up."""

    sun_azimuth: float = Field(135.0, description="Degrees from +x towards +y, to where the sun is.")
    sun_elevation: float = Field(25.0, ge=-90, le=90, description="Degrees above the horizon.")
    sun_distance: float = Field(
        1000.0, gt=0, le=1e4, description="Metres. A few make it a lamp, whose light falls off."
    )
    lamp: str = Field("", description="A lamp's 'x y z' in the scene, in metres. It takes the sun's place.")
    ambient: float = Field(0.03, ge=0, description="The light in shadows, as a share of direct light.")
    bounce: float = Field(0.0, ge=0, le=10, description="The share of its light that the ground throws onto rocks.")
    lunar_reflectance: float = Field(
        0.0,
        ge=0,
        le=1,
        description="0 is Lambert's law, 1 is Lommel and Seeliger's for regolith, and between is a mix.",
    )
    hapke: float = Field(0.0, ge=0, le=1, description="1 is Hapke's law in place of that, and between is a mix.")
    hapke_w: float = Field(0.32, gt=0, lt=1, description="Its single-scattering albedo.")
    hapke_b: float = Field(0.24, ge=0, lt=1, description="How narrow its two Henyey-Greenstein lobes are.")
    hapke_c: float = Field(0.3, ge=-1, le=1, description="How they share the light: 1 is all backwards.")
    hapke_b0: float = Field(1.8, ge=0, le=100, description="The height of its opposition surge.")
    hapke_h: float = Field(0.07, gt=0, le=100, description="The width of that surge.")
    hapke_theta: float = Field(23.4, ge=0, le=60, description="The mean slope of its unseen relief, in degrees.")

    @model_validator(mode="after")
    def _is_in_one_place(self) -> "Sun":
        if self.lamp:
            numbers_in(self.lamp, "lamp", "x y z")
            for name in SUN_PLACE:
                if getattr(self, name) != Sun.model_fields[name].default:
                    raise IpdError(f"The light is a lamp at {self.lamp}, so {name} cannot be set too.")
        return self

    @property
    def direction(self) -> tuple[float, float, float]:
        """Towards the sun."""
        azimuth, elevation = math.radians(self.sun_azimuth), math.radians(self.sun_elevation)
        return math.cos(azimuth) * math.cos(elevation), math.sin(azimuth) * math.cos(elevation), math.sin(elevation)

    def place(self, centre: Sequence[float]) -> list[float]:
        """Of a sun whose angles and distance are measured from `centre`."""
        return [middle + self.sun_distance * along for middle, along in zip(centre, self.direction, strict=True)]

    def around(self, centre: Sequence[float]) -> "Sun":
        """The same light, with a lamp's place given as the sun's angles and distance from `centre`."""
        if not self.lamp:
            return self
        x, y, z = (own - middle for own, middle in zip(numbers_in(self.lamp, "lamp", "x y z"), centre, strict=True))
        place = {
            "sun_azimuth": math.degrees(math.atan2(y, x)) % 360,
            "sun_elevation": math.degrees(math.atan2(z, math.hypot(x, y))),
            "sun_distance": max(math.hypot(x, y, z), NEAREST_LAMP),
        }
        return self.model_copy(update={"lamp": "", **place})


class Effects(Settings):
    """What a lens and a sensor do, in about the order in which they act. Levels are shares of full scale."""

    exposure: float = Field(1.0, gt=0, le=1e6, description="A factor on the light.")
    vignetting: float = Field(0.0, ge=0, le=1, description="The share of light lost in the corners.")
    red_gain: float = Field(1.0, gt=0, le=100, description="White balance: a factor on red.")
    blue_gain: float = Field(1.0, gt=0, le=100, description="White balance: a factor on blue.")
    auto_white_balance: float = Field(
        0.0,
        ge=0,
        le=1,
        description="1 makes each picture grey on average before those, and between goes part of the way.",
    )
    auto_exposure: float = Field(
        0.0, ge=0, le=1, description="Above 0, each picture is brought to this mean level, whatever the exposure."
    )
    blur: float = Field(0.0, ge=0, le=100, description="A Gaussian's sigma, in pixels.")
    shot_noise: float = Field(0.0, ge=0, le=1, description="Sigma at full scale; it falls with the root of the signal.")
    read_noise: float = Field(0.0, ge=0, le=1, description="Sigma, whatever the signal.")
    black_level: float = Field(0.0, ge=-1, le=1, description="Added to every pixel.")
    gamma: float = Field(1.0, ge=0.1, le=10, description="Levels are raised to one over this.")


class SimulatorSettings(Settings):
    simulator: str = Field(BUILT_IN, description="What renders the scene: builtin, gazebo, or your own MODULE:CLASS.")
    rocks: str = Field(
        "rock*", description="In an SDF world, the names of the models that are rocks, as 'rock*,stone?'."
    )
    patience: float = Field(
        60.0, gt=0, le=1e5, description="Seconds to wait for a frame from Gazebo, and five times that for its first."
    )


class CameraSettings(Settings):
    """How to place a rendered camera where the real one is."""

    rectified: bool = Field(False, description="The real images are rectified: use CameraInfo's P, not K and D.")
    world_frame: str | None = Field(None, description="Take poses from /tf, with the scene in this frame.")
    camera_axes: Literal["optical", "body"] = Field(
        "optical", description="The pose's axes: optical has z forward and y down, body has x forward and z up."
    )
    mount: str = Field(
        "", description="If the pose is the robot's: the camera's 'x y z roll pitch yaw' on it, in metres and radians."
    )


class BundleSettings(Settings):
    factor: int = Field(10, ge=1, le=16, description="Depth samples along each side of a pixel.")


class FoldSettings(BundleSettings):
    along_rays: bool = Field(False, description="The input holds distance along each ray, not along the optical axis.")
    depth_unit: Literal["auto", "m", "cm", "mm"] = Field(
        "auto", description="Of the input. auto: floats in m, and uint16 in mm."
    )
    max_depth: float | None = Field(None, gt=0, description="Metres at and beyond which the input shows the sky.")
    keep_anti_aliased: bool = Field(False, description="Fold depth though its edges look blended.")
