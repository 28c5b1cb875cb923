"""What the page's scripts read: a row for each rock and each frame, packed so that a long run stays one small file."""

import base64
import json
import math
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import Any

import numpy as np

from ros2_ipd.arrays import Array, Floats
from ros2_ipd.run.gallery import how_different, key_of
from ros2_ipd.run.result import Figures
from ros2_ipd.stamps import SECOND, frame_key, stamp_in
from ros2_ipd.stats.breakdown import GROUPS, DifferingRock, group_numbers
from ros2_ipd.stats.evidence import paired_rows, stacked
from ros2_ipd.table import CORNERS, UNPAIRED, Rocks, ScoredFrame

SCORE_STEPS, FRAME_STEPS = 10_000, 8192  # from 0 to 1, and across a frame
NONE = -(2**15)
LOOKS = ("correlation", "stops", "contrast", "blur", "real_noise", "sim_noise")


class Kind(IntEnum):
    PAIR = 0
    REAL_ONLY = 1
    SIM_ONLY = 2
    FALSE_REAL = 3
    FALSE_SIM = 4


@dataclass(frozen=True)
class Sheet:
    """One task of a run, or one of several runs."""

    name: str
    figures: Figures
    counted: Sequence[ScoredFrame]
    """All frames, or an even sample."""
    extra: Sequence[ScoredFrame]
    """Others, which are only shown."""
    close_ups: Sequence[DifferingRock]
    pictures: int
    """Which of the page's sets of pictures are its own."""


def sheet_data(sheet: Sheet) -> dict[str, Any]:
    """The frames are in the order of their streams and stamps, and the rocks in that of their frames."""
    extra = {id(frame) for frame in sheet.extra}
    frames = sorted([*sheet.counted, *sheet.extra], key=lambda frame: (frame.stream, frame.stamp))
    columns, counts, classes = _rock_columns(frames)
    timed = all(stamp_in(frame.name) is not None for frame in frames)
    starts: dict[tuple[int, str], int] = {}
    rows = []
    for frame, count in zip(frames, counts.tolist(), strict=True):
        start = starts.setdefault((frame.stream, frame.side if frame.alone else ""), frame.stamp)
        seconds = round((frame.stamp - start) / SECOND, 3)
        rows.append(
            _frame_row(frame) | {"rocks": count, "place": seconds + (not timed), "counted": id(frame) not in extra}
        )
    planes = np.stack(list(columns.values())).astype("<i2").view(np.uint8).reshape(-1, 2).T  # low bytes, then high
    about = {
        "name": sheet.name,
        "timed": timed,
        "classes": classes,
        "columns": list(columns),
        "frames": rows,
        "distributions": sheet.figures.distributions,
        "pictures": sheet.pictures,
        "closeUps": [_close_up(rock) for rock in sheet.close_ups],
    }
    return {"about": _packed(json.dumps(about, separators=(",", ":")).encode()), "rocks": _packed(planes.tobytes())}


def constants() -> Mapping[str, Any]:
    return {"groups": GROUPS, "scoreSteps": SCORE_STEPS, "frameSteps": FRAME_STEPS, "none": NONE, "looks": LOOKS}


def jpeg_address(jpeg: bytes) -> str:
    return f"data:image/jpeg;base64,{base64.b64encode(jpeg).decode()}" if jpeg else ""


def _frame_row(frame: ScoredFrame) -> dict[str, Any]:
    looks = (getattr(frame.look, name) for name in LOOKS)
    return {
        "key": key_of(frame),
        "name": frame.name,
        "same": f"{frame.stream} {frame_key(frame.name)}",
        "stream": frame.stream,
        "sides": [frame.side] if frame.alone else ["real"] if frame.is_lost else ["real", "sim"],
        "sizes": [_size(frame.real, frame.real_size), _size(frame.sim, frame.sim_size)],
        "transform": None if frame.transform is None else frame.transform.T.ravel().round(4).tolist(),
        "refusal": frame.refusal,
        "difference": how_different(frame),
        "look": [round(float(value), 2) if math.isfinite(value) else None for value in looks],
    }


def _size(rocks: Rocks, size: tuple[int, int]) -> tuple[int, int]:
    """Release 0.1.0 did not record it."""
    if all(size) or not len(rocks):
        return size
    width, height = np.ceil(np.nan_to_num(rocks.xyxy[:, 2:], nan=1).max(axis=0)).astype(int).tolist()
    return max(width, 1), max(height, 1)


def _rock_columns(frames: Sequence[ScoredFrame]) -> tuple[dict[str, Array], Array, list[str]]:
    """A pair is one row. Also how many rows each frame has, and the classes' names."""
    (real, real_frame), (sim, sim_frame) = stacked([f.real for f in frames]), stacked([f.sim for f in frames])
    twin, lone = np.full(len(real), -1), np.flatnonzero(sim.pair == UNPAIRED)
    twin[paired_rows(real, real_frame)] = paired_rows(sim, sim_frame)
    frame = np.concatenate([real_frame, sim_frame[lone]])
    order = frame.argsort(kind="stable")
    real_rows, sim_rows = np.append(np.arange(len(real)), np.full(len(lone), -1))[order], np.append(twin, lone)[order]
    frame, has_real = frame[order], real_rows >= 0
    own = Rocks.concatenate([real, sim[lone]])[order]
    real, sim = (Rocks.concatenate([side, Rocks.of(1)])[rows] for side, rows in ((real, real_rows), (sim, sim_rows)))
    sizes = np.reshape([(_size(f.real, f.real_size), _size(f.sim, f.sim_size)) for f in frames], (-1, 2, 2)).clip(1)
    real_sizes, sim_sizes = sizes[frame, 0], sizes[frame, 1]
    classes, class_numbers = np.unique(own.classes, return_inverse=True)
    kind = np.select(
        [own.pair != UNPAIRED, own.labelled & has_real, own.labelled, has_real],
        [Kind.PAIR, Kind.REAL_ONLY, Kind.SIM_ONLY, Kind.FALSE_REAL],
        Kind.FALSE_SIM,
    )
    columns = {"kind": kind, "class": class_numbers, "counts": own.in_view & ~own.excused}
    columns |= group_numbers(own, np.where(has_real[:, None], real_sizes, sim_sizes))
    for side, rocks, size in (("real", real, real_sizes), ("sim", sim, sim_sizes)):
        box, found = (np.rint(xyxy / np.tile(size, 2) * FRAME_STEPS) for xyxy in (rocks.xyxy, rocks.detection))
        columns[side] = _whole(np.where(rocks.labelled, rocks.score, np.nan) * SCORE_STEPS)
        # As differences, which are small and so compress well.
        parts = np.hstack([box[:, :2], box[:, 2:] - box[:, :2], found - box])
        names = ("x", "y", "width", "height", *CORNERS)
        columns |= {f"{side}_{name}": _whole(values) for name, values in zip(names, parts.T, strict=True)}
    return columns, np.bincount(frame, minlength=len(frames)), classes.tolist()


def _whole(values: Floats) -> Array:
    return np.asarray(np.nan_to_num(np.rint(values).clip(NONE + 1, -NONE - 1), nan=NONE), np.int16)


def _close_up(rock: DifferingRock) -> dict[str, Any]:
    return {"frame": rock.frame, "box": rock.box, "jpegs": [jpeg_address(rock.real_jpeg), jpeg_address(rock.sim_jpeg)]}


def _packed(content: bytes) -> str:
    return base64.b64encode(zlib.compress(content, 3)).decode()
