"""Cameras, scenes and the rasteriser."""

from ros2_ipd.camera.pinhole import Camera, optical_pose
from ros2_ipd.render.mesh import Mesh, Surface
from ros2_ipd.render.scene import Scene
from ros2_ipd.settings.rendering import Sun

__all__ = ["Camera", "Mesh", "Scene", "Sun", "Surface", "optical_pose"]
