"""The table on disk. frames.csv has a row for each frame, rocks.csv the frames' rocks, and pairs.csv their join."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice, product
from typing import Any, NamedTuple

import numpy as np

from ros2_ipd.arrays import Array
from ros2_ipd.settings.scoring import SIDES
from ros2_ipd.skips import Skip
from ros2_ipd.table import COLUMNS, CORNERS, FRAME_DECIMALS, Look, Rocks, ScoredFrame

FRAMES, ROCKS, PAIRS = "frames.csv", "rocks.csv", "pairs.csv"
TRANSFORM = ("xx", "xy", "x", "yx", "yy", "y")
_FORMULA = re.compile(r"'*(\s*[=+\-@]|[\t\r])")  # a spreadsheet would run such a cell


def _rock_headers() -> Iterator[str]:
    for name, column in COLUMNS.items():
        yield from column.parts or ["class" if name == "classes" else name]


_KEYS = ["stream", "frame", "stamp_ns"]
HEADERS = {
    FRAMES: [
        *_KEYS,
        "refusal",
        *(f"{side}_{name}" for side in SIDES for name in ("rows", "width", "height")),
        *(f"transform_{term}" for term in TRANSFORM),
        *("size_ratio", "agreed", *(f"look_{name}" for name in Look._fields)),
        *("detected", "stands_for", "unconfirmed", "alone"),
    ],
    ROCKS: [*_KEYS, "side", *_rock_headers()],
    PAIRS: [*_KEYS, "class", "real_iou", "sim_iou", *(f"{side}_{c}" for side in SIDES for c in CORNERS), "brightness"],
}


class FrameRow(NamedTuple):
    """A row of frames.csv, and where its rocks lie in rocks.csv."""

    number: int
    cells: dict[str, str]
    first_rock: int
    rocks: int

    @property
    def name(self) -> str:
        return _from_text(self.cells["frame"])


def file_name(name: str, task: int) -> str:
    """A further task has files of its own, such as rocks-2.csv."""
    return name.replace(".", f"-{task + 1}.") if task else name


def format_table(frames: Sequence[ScoredFrame], tasks: int, with_headers: bool) -> dict[str, bytes]:
    """What to append to each file."""
    texts = {}
    for task, (name, rows_of) in product(
        range(tasks), ((FRAMES, _frame_row), (ROCKS, _rock_rows), (PAIRS, _pair_rows))
    ):
        text = io.StringIO()
        writer = csv.writer(text)
        if with_headers:
            writer.writerow(HEADERS[name])
        for frame in frames:
            keys = frame.stream, _as_text(frame.name), frame.stamp
            writer.writerows((*keys, *row) for row in rows_of(frame.under(task)))
        texts[file_name(name, task)] = text.getvalue().encode(errors="backslashreplace")
    return texts


def read_frame_rows(frames_csv: Iterable[bytes]) -> Iterator[FrameRow]:
    """Raises ValueError, KeyError or TypeError for a damaged file, as `parse_frames` does."""
    start = 0
    for number, cells in enumerate(csv.DictReader(line.decode() for line in frames_csv)):
        row = FrameRow(number, cells, start, int(cells["real_rows"]) + int(cells["sim_rows"]))
        start += row.rocks
        yield row


def parse_frames(rows: Sequence[FrameRow], rocks_csv: Iterable[bytes]) -> list[ScoredFrame]:
    """The reverse of `format_table`, for some of the frames. The other frames' rocks are never in memory."""
    lines, wanted, passed = iter(rocks_csv), [], 0
    wanted.append(next(lines, b""))
    for _, _, first, count in rows:
        wanted += islice(lines, first - passed, first - passed + count)
        passed = first + count
    fields: list[Any] = [(key, object) for key in (*_KEYS, "side")]
    for name, column in COLUMNS.items():
        fields.append((name, object if column.dtype is str else float, (len(column.parts),) if column.parts else ()))
    cells = load_csv(b"".join(wanted), fields)
    columns = {name: from_text(cells[name]) if kind.dtype is str else cells[name] for name, kind in COLUMNS.items()}
    rocks, frames, start = Rocks.of(len(cells), **columns), [], 0
    for _, row, _, _ in rows:
        middle = start + int(row["real_rows"])
        end = middle + int(row["sim_rows"])
        transform = np.reshape([float(row[f"transform_{term}"]) for term in TRANSFORM], (2, 3))
        frames.append(
            ScoredFrame(
                int(row["stamp_ns"]),
                _from_text(row["frame"]),
                real=rocks[start:middle],
                sim=rocks[middle:end],
                real_size=(int(row["real_width"]), int(row["real_height"])),
                sim_size=(int(row["sim_width"]), int(row["sim_height"])),
                refusal=Skip(row["refusal"]) if row["refusal"] else None,
                transform=None if np.isnan(transform).any() else transform,
                size_ratio=float(row["size_ratio"]),
                detected=int(row["detected"]),
                agreed=float(row["agreed"]),
                stands_for=int(row["stands_for"]),
                unconfirmed=row["unconfirmed"] == "1",
                alone=row["alone"] == "1",
                look=Look(*(float(row[f"look_{name}"]) for name in Look._fields)),
                stream=int(row["stream"]),
            )
        )
        start = end
    if start != len(rocks):
        raise ValueError(f"{FRAMES} lists {start} rows, and {ROCKS} has {len(rocks)}")
    return frames


def load_csv(content: bytes, fields: list[Any]) -> Array:
    """The rows below the header, as a structured array."""
    rows = content.decode().partition("\n")[2]
    if not rows:
        return np.empty(0, fields)
    return np.loadtxt(io.StringIO(rows), np.dtype(fields), comments=None, delimiter=",", quotechar='"', ndmin=1)


def from_text(cells: Array) -> Array:
    """A column of users' text, as it was before it was made safe for spreadsheets."""
    distinct, inverse = np.unique(cells.astype(str), return_inverse=True)
    return np.array([_from_text(cell) for cell in distinct], str)[inverse]


def _frame_row(frame: ScoredFrame) -> Iterable[Sequence[object]]:
    transform = np.full(len(TRANSFORM), np.nan) if frame.transform is None else frame.transform.ravel()
    sides = (len(frame.real), *frame.real_size, len(frame.sim), *frame.sim_size)
    figures = np.round([*transform, frame.size_ratio, frame.agreed, *frame.look], FRAME_DECIMALS) + 0.0  # no -0
    flags = int(frame.unconfirmed), int(frame.alone)
    return [(frame.refusal or "", *sides, *figures.tolist(), frame.detected, frame.stands_for, *flags)]


def _rock_rows(frame: ScoredFrame) -> Iterator[Sequence[object]]:
    for side, rocks in zip(SIDES, (frame.real, frame.sim), strict=True):
        yield from zip([side] * len(rocks), *(cells for name in COLUMNS for cells in _cells(rocks, name)), strict=True)


def _pair_rows(frame: ScoredFrame) -> Iterable[Sequence[object]]:
    real, sim = frame.pairs
    wanted = ((real, "classes"), (real, "score"), (sim, "score"), (real, "xyxy"), (sim, "xyxy"), (real, "brightness"))
    return zip(*(cells for rocks, name in wanted for cells in _cells(rocks, name)), strict=True)


def _cells(rocks: Rocks, name: str) -> list[list[Any]]:
    """One of the table's columns as one or four of a file's."""
    column, values = COLUMNS[name], getattr(rocks, name)
    if column.dtype is str:
        return [[_as_text(value) for value in values.tolist()]]
    if column.decimals is None:
        return [values.astype(int).tolist()]
    style = f"%.{column.decimals}f"
    return [[style % value for value in cells] for cells in (values.T if column.parts else values[None]).tolist()]


def _as_text(cell: str) -> str:
    """On one line, so that a row can be found by counting lines."""
    cell = cell.replace("\n", "\\x0a").replace("\r", "\\x0d")
    return f"'{cell}" if _FORMULA.match(cell) else cell


def _from_text(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell
