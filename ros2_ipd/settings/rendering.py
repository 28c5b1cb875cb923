"""The settings of light, sensors and camera placement."""

from pathlib import Path
from typing import Literal

from pydantic import Field

from ros2_ipd.settings.base import Settings

BUILT_IN, GAZEBO = "builtin", "gazebo"


class Sun(Settings):
    """One hard light, in a world whose z is up."""

    sun_azimuth: float = Field(135.0, description="Degrees from +x towards +y, to where the sun is.")
    sun_elevation: float = Field(25.0, ge=-90, le=90, description="Degrees above the horizon.")
    sun_distance: float = Field(
        1000.0, gt=0, le=1e4, description="Metres. A few make it a lamp, whose light falls off."
    )
    ambient: float = Field(0.03, ge=0, description="The light in shadows, as a share of direct light.")
    lunar_reflectance: float = Field(
        0.0,
        ge=0,
        le=1,
        description="0 is Lambert's law, 1 is Lommel and Seeliger's for regolith, and between is a mix.",
    )


class Effects(Settings):
    """What a lens and a sensor do, in the order in which they act. Levels are shares of full scale."""

    exposure: float = Field(1.0, gt=0, le=1e6, description="A factor on the light.")
    vignetting: float = Field(0.0, ge=0, le=1, description="The share of light lost in the corners.")
    blur: float = Field(0.0, ge=0, le=100, description="A Gaussian's sigma, in pixels.")
    shot_noise: float = Field(0.0, ge=0, le=1, description="Sigma at full scale; it falls with the root of the signal.")
    read_noise: float = Field(0.0, ge=0, le=1, description="Sigma, whatever the signal.")
    black_level: float = Field(0.0, ge=-1, le=1, description="Added to every pixel.")
    gamma: float = Field(1.0, ge=0.1, le=10, description="Levels are raised to one over this.")


class SceneSettings(Settings):
    scene: str | None = Field(
        None, description="Render this: a scene YAML, a mesh, a folder of meshes, an SDF world, lunar:SEED or cubes."
    )


class SimulatorSettings(Settings):
    simulator: str = Field(BUILT_IN, description="What renders the scene: builtin, gazebo, or your own MODULE:CLASS.")
    rocks: str = Field(
        "rock*", description="In an SDF world, the names of the models that are rocks, as 'rock*,stone?'."
    )
    patience: float = Field(
        60.0, gt=0, le=1e5, description="Seconds to wait for a frame from Gazebo, and five times that for its first."
    )


class TwinSettings(Effects, Sun, SimulatorSettings, SceneSettings):
    colour: bool = Field(False, description="Render bgr8 in place of mono8.")
    effects_file: Path | None = Field(
        None, description="An effects.yaml of `ipd tune`, to apply to each rendered image."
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
