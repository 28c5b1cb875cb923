"""A saved run's table, or a part of it, back in memory."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from ros2_ipd.errors import IpdError
from ros2_ipd.run.folder import RunFolder
from ros2_ipd.run.format_1 import frames_of_pairs
from ros2_ipd.run.table_files import FRAMES, PAIRS, ROCKS, FrameRow, file_name, parse_frames, read_frame_rows
from ros2_ipd.stats.sample import Capacity, FrameSample
from ros2_ipd.table import ScoredFrame


def read_table(folder: RunFolder, wanted: Callable[[str], bool]) -> list[ScoredFrame]:
    """The frames whose name is `wanted`."""
    with _reading(folder):
        if ROCKS not in folder.file_bytes:
            return [frame for frame in frames_of_pairs(b"".join(folder.lines(PAIRS))) if wanted(frame.name)]
        rows = [row for row in read_frame_rows(folder.lines(FRAMES)) if wanted(row.name)]
        return _under_every_task(folder, rows)


def read_sample(folder: RunFolder, capacity: Capacity) -> FrameSample[ScoredFrame]:
    """The sample that adding each frame in turn would give."""
    if ROCKS not in folder.file_bytes:
        frames: FrameSample[ScoredFrame] = FrameSample(capacity)
        for frame in read_table(folder, lambda _: True):
            frames.add(frame, frame.rows)
        return frames
    with _reading(folder):
        rows: FrameSample[FrameRow] = FrameSample(capacity)
        for row in read_frame_rows(folder.lines(FRAMES)):
            rows.add(row, row.rocks)
        return rows.with_items(_under_every_task(folder, rows.items))


def _under_every_task(folder: RunFolder, rows: Sequence[FrameRow]) -> list[ScoredFrame]:
    tables, numbers = [parse_frames(rows, folder.lines(ROCKS))], {row.number for row in rows}
    while (frames_csv := file_name(FRAMES, len(tables))) in folder.file_bytes:
        own = [row for row in read_frame_rows(folder.lines(frames_csv)) if row.number in numbers]
        tables.append(parse_frames(own, folder.lines(file_name(ROCKS, len(tables)))))
    return [replace(first, further=further) if further else first for first, *further in zip(*tables, strict=True)]


@contextmanager
def _reading(folder: RunFolder) -> Iterator[None]:
    try:
        yield
    except (ValueError, KeyError, TypeError) as error:
        raise IpdError(f"The table in {folder.path} is damaged, or has been edited: {error}.") from None
