"""Poses as files hold them: this package's poses.csv, and the files of TUM, EuRoC and KITTI."""

import csv
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from decimal import Decimal
from pathlib import Path, PureWindowsPath
from typing import NamedTuple

import numpy as np

from ros2_ipd.camera.poses import Poses, Row, checked_pose, pose_row
from ros2_ipd.errors import IpdError
from ros2_ipd.stamps import SECOND, stamp_in, stamp_name
from ros2_ipd.text import printable

FILE_NAMES = ("poses.csv", "poses.txt", "groundtruth.txt")
COLUMNS = ("frame", "x", "y", "z", "qx", "qy", "qz", "qw")
TUM = ("timestamp", *COLUMNS[1:])
KITTI_VALUES = 12
RIGID = 0.01  # how far a rotation matrix may be from one
ALIASES = {
    "timestamp": r"t|(\S*[._%])?(timestamp|time|stamp|sec(ond)?s?)",
    "nanoseconds": r"(\S*[._])?n(ano)?sec(ond)?s?",
    "frame": "frame|name|path|(file|image|img)[_ ]?(name|path|file)?",
    **{axis: f"[tp]?_?{axis}|p_rs_r_{axis}|pos(ition)?[._]{axis}" for axis in "xyz"},
    **{f"q{axis}": f"q_?{axis}|q_rs_{axis}|orientation[._]{axis}" for axis in "xyzw"},
}
UNIT = re.compile(r"\s*[\[(](.*)[\])]$|_([mun]?s|[cm]?m)$")
COMMENT_MARK = re.compile(r"^[#\s]*([a-z ]+:\s)?", re.IGNORECASE)  # with a lead-in, such as "format: "
NAMES_A_QUATERNION = re.compile(r"\bq(uat)?[._]?[0-3wxyz]\b", re.IGNORECASE)
NANOSECONDS = {"s": SECOND, "ms": 10**6, "us": 10**3, "ns": 1}
METRES = {"": 1, "m": 1, "cm": 0.01, "mm": 0.001}
LATEST_SECOND, EARLIEST_NANOSECOND = 10**10, 10**17  # of a time with no unit; between these, it is asked for


class _Pose(NamedTuple):
    name: str
    stamp: int | None
    row: Row


class _Column(NamedTuple):
    place: int
    unit: str
    title: str = ""


def format_poses(poses: Poses) -> str:
    """The text of poses.csv."""
    rows = (
        f"{stamp_name(stamp)},{','.join(f'{value:.12g}' for value in row)}"
        for stamp, row in zip(poses.stamps.tolist(), poses.values, strict=True)
    )
    return "\n".join([",".join(COLUMNS), *rows]) + "\n"


def find_pose_file(folder: Path) -> Path | None:
    found = [folder / name for name in FILE_NAMES if (folder / name).exists()]
    return found[0] if found else None


def read_poses(path: Path) -> Poses:
    """Without stamps, frames count as one a second."""
    listed = _read(path)
    return _poses(
        path, [(place * SECOND if stamp is None else stamp, row) for place, (_, stamp, row) in enumerate(listed)]
    )


def read_poses_of(path: Path, frames: Mapping[str, int], timed: bool) -> Poses:
    """For a folder's `frames`, by name. If those are `timed`, any stamp will do for a name."""
    listed = _read(path)
    if not any(pose.name for pose in listed):
        if len(listed) != len(frames):
            raise IpdError(f"{path} names no frames, and has {len(listed)} poses for {len(frames)} images.")
        return _poses(path, list(zip(sorted(frames.values()), (pose.row for pose in listed), strict=True)), timed)
    placed = []
    for name, own, row in listed:
        stamp = frames.get(name, own if timed and own is not None else frames.get(PureWindowsPath(name).stem))
        if stamp is not None:
            placed.append((stamp, row))
    if not placed:
        raise IpdError(
            f"{path} names frames like {listed[0].name!r}, and the images are named like {next(iter(frames))!r}."
        )
    return _poses(path, placed, timed)


def _poses(path: Path, rows: Sequence[tuple[int, Row]], timed: bool = True) -> Poses:
    poses = Poses.of(dict(rows))
    if poses is None or len(poses.stamps) < len(rows):
        raise IpdError(f"{path} has two poses for one frame.")
    return replace(poses, timed=timed)


def _read(path: Path) -> list[_Pose]:
    lines = path.read_text("utf-8-sig", errors="replace").splitlines()
    start, delimiter, columns = _header(lines)
    if doubt := _doubt_about(columns, lines):
        raise IpdError(printable(f"{path}: {doubt}."))
    poses, names = [], set()
    for number, line in enumerate(lines[start:], start + 1):
        cells = _cells(line, delimiter if delimiter in line else " ")
        if not any(cells) or line.lstrip().startswith("#"):
            continue
        try:
            pose = _with_columns(cells, columns) if columns else _without_a_header(cells)
            if pose.name and pose.name in names:
                raise ValueError(f"{pose.name!r} has a pose already")
        except (ValueError, ArithmeticError) as error:
            raise IpdError(f"{path}, line {number}: {error}.") from None
        poses.append(pose)
        names.add(pose.name)
    if not poses:
        raise IpdError(f"{path} holds no poses.")
    return poses


def _header(lines: Sequence[str]) -> tuple[int, str, dict[str, _Column]]:
    """How many lines it ends, what parts the cells, and the columns. Titles and comments may stand above it."""
    for number, line in enumerate(lines, 1):
        for delimiter in ",;\t| " if "q" in line.lower() or "orientation" in line.lower() else ():
            columns = {}
            for place, cell in enumerate(_cells(COMMENT_MARK.sub("", line), delimiter)):
                unit, title = UNIT.search(cell), UNIT.sub("", cell).lower()
                name = next((name for name, spelling in ALIASES.items() if re.fullmatch(spelling, title)), f"{place}")
                column = _Column(place, (unit[1] or unit[2] or "").lower() if unit else "", cell)
                columns[name if name not in columns else f"{place}"] = column
            if set(COLUMNS[1:]) <= columns.keys():
                return number, delimiter, columns
    return 0, " ", {}


def _doubt_about(columns: Mapping[str, _Column], lines: Sequence[str]) -> str:
    """Taking TUM's order, or matching by row, would be a guess where the header seems to say otherwise."""
    if not columns:
        comments = (line for line in lines if line.lstrip().startswith("#"))
        header = next(filter(NAMES_A_QUATERNION.search, comments), "")
        return header and f"the header {header[:80]!r} is not understood. Name the columns {' '.join(TUM)}"
    titles = [column.title for column in columns.values()]
    times = [title for title in titles if re.fullmatch(ALIASES["timestamp"], UNIT.sub("", title).lower())]
    if len(times) > 1 and "frame" not in columns:
        return f"both {times[0]!r} and {times[1]!r} are times. Keep the one that the images are stamped with"
    others = [column.title for name, column in columns.items() if column.title and name not in COLUMNS[1:]]
    if others and not {"frame", "timestamp"} & columns.keys():
        return f"the column {others[0][:40]!r} is not read. Call it frame or timestamp, or remove it to match by row"
    return ""


def _cells(line: str, delimiter: str) -> list[str]:
    if delimiter == " ":
        return re.findall(r"\S+(?:\s[\[(][^\])]*[\])])?", line)  # a unit stays with its title
    return [cell.strip() for cell in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])]


def _without_a_header(cells: list[str]) -> _Pose:
    if len(cells) == len(TUM):
        return _with_columns(cells, {name: _Column(place, "") for place, name in enumerate(TUM)})
    if len(cells) != KITTI_VALUES:
        raise ValueError(f"expected the header {','.join(COLUMNS)}, or a line of a TUM or KITTI file")
    matrix = np.reshape([_number(cell) for cell in cells], (3, 4))
    if not np.allclose(matrix[:, :3] @ matrix[:, :3].T, np.eye(3), atol=RIGID) or np.linalg.det(matrix[:, :3]) < 0:
        raise ValueError("KITTI's twelve values are a rotation and a position, row by row, and these are not")
    return _Pose("", None, tuple(pose_row(matrix).tolist()))


def _with_columns(cells: list[str], columns: Mapping[str, _Column]) -> _Pose:
    if any(cells[len(columns) :]) or len(cells) <= max(columns[name].place for name in COLUMNS[1:]):
        raise ValueError(
            f"it has {len(cells)} cells for {len(columns)} columns. With decimal commas, part cells by semicolons"
        )
    cell = {name: cells[column.place] if column.place < len(cells) else "" for name, column in columns.items()}
    if unknown := [columns[axis].unit for axis in "xyz" if columns[axis].unit not in METRES]:
        raise ValueError(f"positions are in {unknown[0]}, and must be in m, cm or mm")
    position = [_number(cell[axis]) * METRES[columns[axis].unit] for axis in "xyz"]
    if not (row := checked_pose((*position, *(_number(cell[name]) for name in COLUMNS[4:])))):
        raise ValueError("expected a position and a unit quaternion")
    if "frame" in cell or "timestamp" not in cell:
        return _Pose(name := cell.get("frame", ""), stamp_in(name), row)
    stamp = _stamp(cell["timestamp"], columns["timestamp"].unit)
    if "nanoseconds" in cell:
        return _Pose(stamp_name(stamp := stamp + _stamp(cell["nanoseconds"], "ns")), stamp, row)
    return _Pose(cell["timestamp"], stamp, row)


def _number(cell: str) -> float:
    """A lone comma is a decimal one, since no pose's value comes in thousands that are marked."""
    try:
        return float(cell.replace("\N{MINUS SIGN}", "-").replace(",", "."))
    except ValueError:
        raise ValueError(f"{cell[:40]!r} is not a number. Write it without units or marks for thousands") from None


def _stamp(cell: str, unit: str) -> int:
    if "_" in cell and (stamp := stamp_in(cell)) is not None:
        return stamp
    _number(cell)
    time = Decimal(cell.replace(",", "."))
    unit = unit or ("s" if time < LATEST_SECOND else "ns" if time > EARLIEST_NANOSECOND else "")
    if unit not in NANOSECONDS or not 0 <= time * NANOSECONDS[unit] < 2**62:
        raise ValueError(f"the time {cell[:40]} needs its unit in the header, as in `timestamp [ms]`: s, ms, us or ns")
    return round(time * NANOSECONDS[unit])
