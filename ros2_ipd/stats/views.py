"""Which frames show the same view, by the layout of their real labels. A view is one piece of evidence."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ros2_ipd.arrays import Array, Floats, Ints
from ros2_ipd.boxes import areas, centres_of
from ros2_ipd.stamps import frame_key
from ros2_ipd.table import ScoredFrame

# Lengths are in image widths.
MOST_ROCKS = 24  # the largest of a frame stand for it
LARGEST_SHIFT = 0.03  # of the whole view, as from a mast that does not return to quite the same place
LARGEST_DISPARITY = 0.3  # the same between two cameras at one moment
PLACE_ERROR, LEAST_PLACE_ERROR = 0.3, 0.003  # of one rock's label: as a share of its side, and at any size
SIZE_ERROR = 0.45  # of the logarithm of its side
SHARED = 0.6  # of the rocks of two frames of one view
ROCKS_TO_SHOW_A_SHIFT = 3
PARALLAX = 0.25  # of the shift from one view to the next: how far a rock's own may differ
FOLLOWED = 0.45  # of the rocks of two views; chance lines up fewer
CELLS = int(1 / LARGEST_SHIFT)  # along each side of the grid that rules most views out


class Layout(NamedTuple):
    """A frame's largest real rocks."""

    rows: Ints
    places: Floats
    """Rows of x, y and the logarithm of the side."""


def layout_of(frame: ScoredFrame) -> Layout:
    rows = np.flatnonzero(frame.real.labelled & np.isfinite(frame.real.score))
    if not len(rows):
        return Layout(rows, np.empty((0, 3), np.float32))
    xyxy = frame.real.xyxy[rows]
    width = max(frame.real_size) or xyxy.max()  # release 0.1.0 did not record it
    sides = np.sqrt(np.maximum(areas(xyxy), 1e-6)) / width
    largest = np.argsort(-sides)[:MOST_ROCKS]
    places = np.column_stack([centres_of(xyxy) / width, np.log(sides)])
    return Layout(rows[largest], places[largest].astype(np.float32))


def number_views(frames: Sequence[ScoredFrame]) -> Ints:
    """A frame joins the first view whose founding frame it matches. Chaining frames would make one view of a drive.

    A frame without rocks goes with the one before it.
    """
    layouts = [layout_of(frame).places for frame in frames]
    founders, views = _Founders(len(frames)), np.zeros(len(frames), np.int64)
    first_at: dict[int, int] = {}
    for number, (frame, layout) in enumerate(zip(frames, layouts, strict=True)):
        other = first_at.setdefault(frame.stamp, number)
        if not len(layout):
            views[number] = views[max(number - 1, 0)]
        elif frames[other].stream != frame.stream and _is_stereo_pair(layout, layouts[other]):
            views[number] = views[other]
        else:
            views[number] = founders.view_of(layout)
    return views


def layout_text(frame: ScoredFrame) -> str:
    return ", ".join(f"{x:.3f} {y:.3f} {side:.2f}" for x, y, side in layout_of(frame).places.tolist())


class KnownViews:
    """From a frame's name and `layout_text` for each. They are known again under other names, or with other labels."""

    def __init__(self, frames: Sequence[tuple[str, str]]) -> None:
        self._founders, self._keys = _Founders(len(frames)), [frame_key(name) for name, _ in frames]
        self._layouts = [
            np.array([rock.split() for rock in text.split(",")[:MOST_ROCKS]], np.float32) for _, text in frames
        ]
        for layout in self._layouts:
            self._founders.add(layout)

    def __contains__(self, frame: ScoredFrame) -> bool:
        layout, key = layout_of(frame).places, frame_key(frame.name)
        if isinstance(key, int) and key in self._keys:  # the same moment, from any camera
            return True
        if not len(layout):
            return False
        for own, other in zip(self._keys, self._layouts, strict=True):
            apart = np.abs(layout[:, None] - other)
            in_place = (apart[..., :2].max(axis=2) <= _slack(layout)[:, None]) & (apart[..., 2] < SIZE_ERROR)
            shared, fewer = in_place.any(axis=1).sum(), min(len(layout), len(other))
            if shared >= max(ROCKS_TO_SHOW_A_SHIFT, SHARED * fewer):
                return True
            if own == key and (shared >= min(fewer, ROCKS_TO_SHOW_A_SHIFT) or _is_stereo_pair(layout, other)):
                return True
        return self._founders.find(layout) is not None


class _Founders:
    def __init__(self, room: int) -> None:
        self._layouts = np.full((room, MOST_ROCKS, 3), np.nan, np.float32)
        self._rocks = np.zeros(room, np.int64)
        self._near = np.zeros((CELLS + 2, CELLS + 2, room), np.uint8)
        """For each cell, the views that have a rock in it or beside it."""
        self._count = 0

    def view_of(self, layout: Floats) -> int:
        view = self.find(layout)
        return self.add(layout) if view is None else view

    def find(self, layout: Floats) -> int | None:
        column, row = _cells(layout)
        at_most_shared = self._near[row, column, : self._count].sum(axis=0)
        candidates = np.flatnonzero(2 * at_most_shared >= SHARED * (len(layout) + self._rocks[: self._count]))
        if len(candidates):
            others = self._layouts[candidates, : self._rocks[candidates].max()]
            if len(matching := candidates[_matches(layout, others)]):
                return int(matching[0])
        return None

    def add(self, layout: Floats) -> int:
        view, self._count = self._count, self._count + 1
        self._layouts[view, : len(layout)], self._rocks[view] = layout, len(layout)
        (column, row), around = _cells(layout), np.array([-1, 0, 1])
        self._near[row[:, None, None] + around[:, None], column[:, None, None] + around, view] = 1
        return view


def _cells(layout: Floats) -> Ints:
    return np.asarray(1 + (layout[:, :2].clip(0, 1) * (CELLS - 1e-3)).astype(int).T)


def follow_rocks(before: Layout, after: Layout) -> tuple[Ints, Ints]:
    """The rows of the rocks that two views share, under the shift that most of them agree on. None, if they are few."""
    ours, theirs = np.nonzero(np.abs(before.places[:, None, 2] - after.places[:, 2]) < SIZE_ERROR / 2)
    if not len(ours):
        return ours, theirs
    shifts = after.places[theirs, :2] - before.places[ours, :2]
    slack = _slack(before.places)[ours] + PARALLAX * np.abs(shifts).max(axis=1, keepdims=True).clip(max=LARGEST_SHIFT)
    agree = np.maximum(*(np.abs(along[:, None] - along) for along in shifts.T)) <= slack
    agreeing = np.flatnonzero(agree[agree.sum(axis=1).argmax()])
    chosen = agreeing[np.unique(ours[agreeing], return_index=True)[1]]
    if len(chosen) < ROCKS_TO_SHOW_A_SHIFT or 2 * len(chosen) < FOLLOWED * (len(before.rows) + len(after.rows)):
        chosen = chosen[:0]
    return before.rows[ours[chosen]], after.rows[theirs[chosen]]


def _is_stereo_pair(layout: Floats, other: Floats) -> bool:
    """Disparity differs from rock to rock, so it is their heights in the image that must agree."""
    if min(len(layout), len(other)) < 2 * ROCKS_TO_SHOW_A_SHIFT:
        return False
    across = layout[:, None, 0] - other[:, 0]
    down = np.abs(layout[:, None, 1] - other[:, 1])
    alike = np.abs(layout[:, None, 2] - other[:, 2]) < SIZE_ERROR
    level = alike & (down < _slack(layout)[:, None]) & (np.abs(across) < LARGEST_DISPARITY)
    shifts = across[level]
    together = level[..., None] & (np.abs(across[..., None] - shifts) < LARGEST_SHIFT)
    return bool(2 * together.any(axis=1).sum(axis=0).max(initial=0) >= SHARED * (len(layout) + len(other)))


def _matches(layout: Floats, others: Floats) -> Array:
    """Whether each of `others`, whose spare rows are NaN, has most of the rocks under one small shift."""
    offsets = layout[None, :, None, :2] - others[:, None, :, :2]
    alike = np.abs(layout[None, :, None, 2] - others[:, None, :, 2]) < SIZE_ERROR
    distances = np.where(alike, np.abs(offsets).max(axis=-1), np.inf)
    near = distances.min(axis=2) <= LARGEST_SHIFT
    shifts = np.take_along_axis(offsets, distances.argmin(axis=2)[..., None, None], axis=2)[:, :, 0]
    # The median of the near ones, which sorting puts before the NaNs.
    ordered = np.sort(np.where(near[..., None], shifts, np.nan), axis=1)
    common = ordered[np.arange(len(others)), np.maximum(near.sum(axis=1) - 1, 0) // 2]
    common[near.sum(axis=1) < ROCKS_TO_SHOW_A_SHIFT] = 0
    in_place = alike & (np.abs(offsets - common[:, None, None]).max(axis=-1) <= _slack(layout)[:, None])
    rocks = len(layout) + np.isfinite(others[..., 0]).sum(axis=1)
    return np.asarray(2 * in_place.any(axis=2).sum(axis=1) >= SHARED * rocks)


def _slack(layout: Floats) -> Floats:
    return np.asarray(PLACE_ERROR * np.exp(layout[:, 2]) + LEAST_PLACE_ERROR)
