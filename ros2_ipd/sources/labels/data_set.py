"""What a YOLO folder says of its labels: the classes' names, and the keypoints that follow each box."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from ros2_ipd.errors import IpdError
from ros2_ipd.files import read_yaml

NAME_LISTS = {"classes.txt", "obj.names", "classes.names", "_classes.txt", "_darknet.labels"}
DATA_SET_FILES = {"data.yaml", "dataset.yaml", "data.yml", "dataset.yml"}
MOST_NAMED_CLASSES = 10_000


class DataSet(NamedTuple):
    names: list[str]
    keypoint_values: int


def describes_labels(file: Path) -> bool:
    return file.name.lower() in NAME_LISTS | DATA_SET_FILES


def read_data_set(root: Path, files: Sequence[Path]) -> DataSet:
    lists: dict[Path, list[str]] = {}
    keypoints = 0
    for file in files:
        if file.name.lower() in NAME_LISTS:
            lines = (root / file).read_text("utf-8-sig", errors="replace").splitlines()
            lists[file] = [line.strip() for line in lines if line.strip()]
        elif file.name.lower() in DATA_SET_FILES:
            content = read_yaml(root / file)
            lists[file], keypoints = _names(content.get("names") or []), _keypoints(content, root / file) or keypoints
    first, names = max(lists.items(), key=lambda each: len(each[1]), default=(None, []))
    for file, others in lists.items():
        if [name.casefold() for name in others] != [name.casefold() for name in names[: len(others)]]:
            raise IpdError(f"{root}: {first} and {file} name the classes differently. Remove the one that is wrong.")
    return DataSet(names, keypoints)


def _names(names: Any) -> list[str]:
    if isinstance(names, dict):
        named = {int(key): name for key, name in names.items() if str(key).isdecimal()}
        count = 1 + max((index for index in named if index < MOST_NAMED_CLASSES), default=-1)
        names = [named.get(index, index) for index in range(count)]
    return [str(name).strip() for name in (names if isinstance(names, list) else [names])]


def _keypoints(content: dict[str, Any], path: Path) -> int:
    match content.get("kpt_shape"):
        case None:
            return 0
        case [int(count), 2 | 3 as dimensions] if count > 0:
            return count * int(dimensions)
    raise IpdError(f"{path}: kpt_shape must be the number of keypoints and 2 or 3, as in [17, 3].")
