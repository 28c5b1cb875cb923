"""Where a camera or a robot was, over time."""

from __future__ import annotations

import csv
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np

from ros2_ipd.arrays import Floats, Ints
from ros2_ipd.errors import IpdError
from ros2_ipd.stamps import SECOND, stamp_in, stamp_name

COLUMNS = ("frame", "x", "y", "z", "qx", "qy", "qz", "qw")
LONGEST_GAP = SECOND  # nanoseconds between two poses that may be bridged
QUATERNION_TOLERANCE = 0.1  # of its length from 1: rounding passes, and an unset one does not
Row = tuple[float, ...]


@dataclass(frozen=True, eq=False)
class Poses:
    """Sorted stamps, and rows of x, y, z, qx, qy, qz, qw."""

    stamps: Ints
    values: Floats
    timed: bool = True
    """False where the stamps only count the frames, so that nothing lies between two."""

    @classmethod
    def of(cls, rows: Mapping[int, Any]) -> Poses | None:
        """From rows by stamp, less those that are None."""
        stamps = sorted(stamp for stamp, row in rows.items() if row is not None)
        return cls(np.array(stamps, np.int64), np.array([rows[stamp] for stamp in stamps])) if stamps else None

    def at(self, stamp: int) -> Floats | None:
        """The row at `stamp`, interpolated and never extrapolated."""
        after = int(np.searchsorted(self.stamps, stamp))
        if after < len(self.stamps) and self.stamps[after] == stamp:
            return np.array(self.values[after])
        if (
            not (self.timed and 0 < after < len(self.stamps))
            or self.stamps[after] - self.stamps[after - 1] > LONGEST_GAP
        ):
            return None
        from scipy.spatial.transform import Rotation, Slerp

        start, end = self.values[after - 1 : after + 1]
        share = (stamp - self.stamps[after - 1]) / (self.stamps[after] - self.stamps[after - 1])
        rotation = Slerp([0, 1], Rotation.from_quat([start[3:], end[3:]]))(share)
        return np.concatenate([start[:3] + share * (end[:3] - start[:3]), rotation.as_quat()])


def decode_pose(message: Any) -> tuple[float, ...] | None:
    """The row of a PoseStamped, PoseWithCovarianceStamped, Odometry or TransformStamped, if it is a pose."""
    if hasattr(message, "transform"):
        position, rotation = message.transform.translation, message.transform.rotation
    else:
        pose = getattr(message.pose, "pose", message.pose)
        position, rotation = pose.position, pose.orientation
    return _checked((position.x, position.y, position.z, rotation.x, rotation.y, rotation.z, rotation.w))


def pose_matrix(row: Floats) -> Floats:
    """4x4, from x, y, z, qx, qy, qz, qw."""
    from scipy.spatial.transform import Rotation

    matrix = np.eye(4)
    matrix[:3, :3], matrix[:3, 3] = Rotation.from_quat(row[3:]).as_matrix(), row[:3]
    return matrix


def pose_row(matrix: Floats) -> Floats:
    """The reverse of `pose_matrix`."""
    from scipy.spatial.transform import Rotation

    return np.concatenate([matrix[:3, 3], Rotation.from_matrix(matrix[:3, :3]).as_quat()])


def format_poses(poses: Poses) -> str:
    """The text of poses.csv."""
    rows = (
        f"{stamp_name(stamp)},{','.join(f'{value:.12g}' for value in row)}"
        for stamp, row in zip(poses.stamps.tolist(), poses.values, strict=True)
    )
    return "\n".join([",".join(COLUMNS), *rows]) + "\n"


def read_poses(path: Path) -> Poses:
    """Read poses.csv. A frame's name gives its stamp; without one, frames count as one a second."""
    rows = _read_rows(path)
    stamps = (stamp_in(name) for name, _ in rows)
    return _poses(
        path, [(place * SECOND if stamp is None else stamp, rows[place][1]) for place, stamp in enumerate(stamps)]
    )


def read_poses_of(path: Path, frames: Mapping[str, int], timed: bool) -> Poses:
    """Read poses.csv for a folder's `frames`, by name. If those are `timed`, any stamp will do for a name."""
    rows = _read_rows(path)
    if not any(name for name, _ in rows):
        if len(rows) != len(frames):
            raise IpdError(f"{path} names no frames, and has {len(rows)} poses for {len(frames)} images.")
        return _poses(path, list(zip(sorted(frames.values()), (row for _, row in rows), strict=True)), timed)
    placed = []
    for name, row in rows:
        stamp = frames.get(name, frames.get(PureWindowsPath(name).stem, stamp_in(name) if timed else None))
        if stamp is not None:
            placed.append((stamp, row))
    if not placed:
        raise IpdError(
            f"{path} names frames like {rows[0][0]!r}, and the images are named like {next(iter(frames))!r}."
        )
    return _poses(path, placed, timed)


def _poses(path: Path, rows: Sequence[tuple[int, Row]], timed: bool = True) -> Poses:
    poses = Poses.of(dict(rows))
    if poses is None or len(poses.stamps) < len(rows):
        raise IpdError(f"{path} has two poses for one frame.")
    return replace(poses, timed=timed)


def _read_rows(path: Path) -> list[tuple[str, Row]]:
    text = path.read_text("utf-8-sig", errors="replace").strip()
    delimiter = max(",;\t", key=text.partition("\n")[0].count)  # spreadsheets save with any of them
    reader = csv.DictReader(text.splitlines(), delimiter=delimiter, skipinitialspace=True)
    reader.fieldnames = [name.strip().lower() for name in reader.fieldnames or ()]
    if not set(COLUMNS[1:]) <= set(reader.fieldnames):
        raise IpdError(f"{path}, line 1: expected the header {','.join(COLUMNS)}.")
    rows, names = [], set()
    for line in reader:
        if not any(str(cell or "").strip() for cell in line.values()):
            continue
        name = (line.get("frame") or "").strip()
        try:
            row = _checked(tuple(float(line[column]) for column in COLUMNS[1:]))
        except (TypeError, ValueError):
            row = None
        has_extra_cells = None in line  # the key under which DictReader puts them
        if row is None or has_extra_cells or (name and name in names):
            raise IpdError(f"{path}, line {reader.line_num}: expected a new frame, a position and a unit quaternion.")
        rows.append((name, row))
        names.add(name)
    if not rows:
        raise IpdError(f"{path} holds no poses.")
    return rows


def _checked(row: tuple[float, ...]) -> tuple[float, ...] | None:
    is_pose = np.isfinite(row).all() and abs(np.linalg.norm(row[3:]) - 1) < QUATERNION_TOLERANCE
    return row if is_pose else None
