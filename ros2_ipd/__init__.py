"""Tells whether a simulator's camera can stand in for the real one. Imports neither ROS nor torch."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ros2_ipd.api import score
    from ros2_ipd.errors import IpdError
    from ros2_ipd.outlines import Outline
    from ros2_ipd.pairing.ransac import pair_boxes
    from ros2_ipd.stats.accumulator import IpdAccumulator
    from ros2_ipd.tasks import Task
    from ros2_ipd.view import View

__version__ = "0.2.0"
__all__ = ["IpdAccumulator", "IpdError", "Outline", "Task", "View", "pair_boxes", "score"]
_HOMES = {
    "IpdAccumulator": "stats.accumulator",
    "IpdError": "errors",
    "Outline": "outlines",
    "Task": "tasks",
    "View": "view",
    "pair_boxes": "pairing.ransac",
    "score": "api",
}


def __getattr__(name: str) -> Any:
    """Import on first use, so that `ipd --help` and the generated messages need not wait for Numba."""
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
