"""Where the gap is: by size, brightness, place and class, and the rocks that differ most."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ros2_ipd.arrays import Array, Ints
from ros2_ipd.boxes import areas, centres_of, iou_table
from ros2_ipd.stamps import SECOND
from ros2_ipd.stats.accumulator import wasserstein
from ros2_ipd.stats.blocks import ABSOLUTE, REAL, SIGNED, SIM, UNIT, group_rows
from ros2_ipd.table import Rocks, ScoredFrame

SIZE_EDGES, BRIGHTNESS_EDGES = (16, 32, 64, 128), (32, 64, 128, 192)
ROWS, COLUMNS = ("top", "middle", "bottom"), ("left", "centre", "right")
GROUPS = {
    "size": ("under 16 px", "16 to 32 px", "32 to 64 px", "64 to 128 px", "over 128 px"),
    "brightness": ("0 to 31", "32 to 63", "64 to 127", "128 to 191", "192 to 255"),
    "position": tuple(f"{row} {column}" for row in ROWS for column in COLUMNS),
}
CANDIDATES = 32  # for the rocks that differ most
SAME_PLACE = 64  # pixels
SAME_ROCK = 0.5  # IoU


@dataclass(frozen=True)
class GroupFigures:
    pairs: int
    ipd: float
    paired_ipd: float | None
    bias: float


class DifferingRock(NamedTuple):
    """A pair whose scores differ, with its close-ups."""

    difference: float
    stamp: int
    frame: str
    real_iou: float
    sim_iou: float
    box: tuple[float, float, float, float]
    real_jpeg: bytes
    sim_jpeg: bytes


@dataclass(eq=False)
class Breakdown:
    """Bounded, mergeable, and the same in whatever order frames come."""

    groups: dict[str, Ints] = field(default_factory=dict)
    """A block's row for each "axis/group"."""
    rocks: list[DifferingRock] = field(default_factory=list)

    def add(self, frame: ScoredFrame) -> None:
        """Count one frame's pairs."""
        real, sim = frame.pairs
        members = {axis: np.take(GROUPS[axis], own) for axis, own in group_numbers(real, frame.real_size).items()}
        members["class"] = real.classes
        labels = [f"{axis}/{name}" for axis, names in members.items() for name in names.tolist()]
        numbers = {label: number for number, label in enumerate(dict.fromkeys(labels))}
        scores = (np.tile(side.score, len(members)) for side in (real, sim))
        groups = dict(zip(numbers, group_rows(np.array([numbers[label] for label in labels]), *scores), strict=True))
        rocks = []
        least = self.rocks[-1].difference if len(self.rocks) == CANDIDATES else 0.0
        for pair, jpegs in frame.close_ups:
            real_iou, sim_iou, box = float(real.score[pair]), float(sim.score[pair]), tuple(real.xyxy[pair].tolist())
            if (difference := abs(real_iou - sim_iou)) >= least:
                rocks.append(DifferingRock(difference, frame.stamp, frame.name, real_iou, sim_iou, box, *jpegs()))
        self.merge(Breakdown(groups, rocks))

    def merge(self, other: Breakdown) -> None:
        """Count another's pairs too."""
        for name, row in other.groups.items():
            self.groups[name] = self.groups.get(name, 0) + row
        if not other.rocks:
            return
        # Video shows a rock many times over, so each second and place puts up one candidate.
        best: dict[tuple[float, ...], DifferingRock] = {}
        for rock in sorted(self.rocks + other.rocks, reverse=True):
            best.setdefault((rock.stamp // SECOND, rock.box[0] // SAME_PLACE, rock.box[1] // SAME_PLACE), rock)
        self.rocks = list(best.values())[:CANDIDATES]

    def worst_rocks(self, count: int) -> list[DifferingRock]:
        """The pairs that differ most, leaving out further looks at the same place."""
        shown: list[DifferingRock] = []
        for rock in self.rocks:
            overlaps = iou_table(np.array([rock.box]), np.reshape([other.box for other in shown], (-1, 4)))
            if overlaps.max(initial=0) < SAME_ROCK:
                shown.append(rock)
        return shown[:count]

    def figures(self) -> dict[str, dict[str, GroupFigures]]:
        """By axis, then by group."""
        classes = sorted(name.partition("/")[2] for name in self.groups if name.startswith("class/"))
        return {
            axis: {
                name: row_figures(self.groups[f"{axis}/{name}"]) for name in names if f"{axis}/{name}" in self.groups
            }
            for axis, names in {**GROUPS, "class": tuple(classes)}.items()
        }


def group_numbers(rocks: Rocks, frame_sizes: ArrayLike) -> dict[str, Array]:
    """Each rock's place in `GROUPS`, by axis."""
    column, row = (
        np.nan_to_num(len(COLUMNS) * centres_of(rocks.xyxy) / frame_sizes).astype(int).clip(0, len(COLUMNS) - 1).T
    )
    return {
        "size": np.digitize(np.sqrt(areas(rocks.xyxy)), SIZE_EDGES),
        "brightness": np.digitize(rocks.brightness, BRIGHTNESS_EDGES),
        "position": len(COLUMNS) * row + column,
    }


def row_figures(row: Ints) -> GroupFigures:
    """The figures of a block's row. Its histograms are coarse, so `ipd` is good to about 0.002."""
    pairs = int(row[REAL].sum())
    paired, bias = (float(row[column] / UNIT / pairs) for column in (ABSOLUTE, SIGNED))
    return GroupFigures(pairs, min(paired, wasserstein(np.stack([row[REAL], row[SIM]]))), paired, bias)
