"""What is asked of each rock. A simulator is faithful when the task goes as well, and as badly, on both sides."""

from typing import Protocol

from ros2_ipd.arrays import Floats
from ros2_ipd.view import View


class Task(Protocol):
    def __call__(self, view: View) -> Floats:
        """A score from 0 to 1 for each rock of `view.truth`."""
        ...
