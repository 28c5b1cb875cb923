"""Bundled depth: many true samples in each pixel. The torch losses are in `ros2_ipd.depth.losses`."""

from ros2_ipd.depth.bundle import DepthBundle

__all__ = ["DepthBundle"]
