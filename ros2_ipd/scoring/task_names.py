"""Which tasks a run has, and what they are called in its result."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from ros2_ipd.errors import IpdError
from ros2_ipd.table import GIVEN_DETECTIONS, TaskKind
from ros2_ipd.tasks import Task
from ros2_ipd.tasks.box_iou import box_iou
from ros2_ipd.tasks.mask_iou import mask_iou
from ros2_ipd.text import printable


class TaskChoice(NamedTuple):
    name: str
    kind: TaskKind
    detector: int
    """The place of the one whose detections it gets."""
    score: Task


def choose_tasks(models: Sequence[Path | None], masks: Sequence[bool], own: Mapping[str, Task]) -> list[TaskChoice]:
    """Each model's boxes, then the `masks` of those that have them, then the user's `own` on the first model."""
    names = [_name(number, models) for number in range(len(models))]
    tasks = [TaskChoice(name, "boxes", number, box_iou) for number, name in enumerate(names)]
    tasks += [TaskChoice(f"{name} masks", "masks", at, mask_iou) for at, name in enumerate(names) if masks[at]]
    for name, score in own.items():
        if name in (task.name for task in tasks):
            raise IpdError(f"There is a task named {name!r} already. Give yours another name.")
        tasks.append(TaskChoice(printable(name), "own", 0, score))
    return tasks


def _name(number: int, models: Sequence[Path | None]) -> str:
    """The file's name, and as many of its folders as tell it from the others, since training calls them all best.pt."""
    if (path := models[number]) is None:
        return GIVEN_DETECTIONS
    others = [other.parts for other in models if other and other != path]
    length = next(n for n in range(1, len(path.parts) + 1) if all(other[-n:] != path.parts[-n:] for other in others))
    repeats = models[:number].count(path)
    return printable(Path(*path.parts[-length:])) + (f" ({repeats + 1})" if repeats else "")
