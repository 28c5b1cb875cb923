"""Where the gap is: by size, brightness, place and class, and the rocks that differ most."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from ros2_ipd.arrays import Array, Floats, Ints
from ros2_ipd.boxes import areas, centres_of, iou_table
from ros2_ipd.stats.accumulator import wasserstein
from ros2_ipd.stats.blocks import ABSOLUTE, REAL, SIGNED, SIM, UNIT, frame_row
from ros2_ipd.table import FrameScore

GROUPS = {
    "size": ("under 16 px", "16 to 32 px", "32 to 64 px", "64 to 128 px", "over 128 px"),
    "brightness": ("0 to 31", "32 to 63", "64 to 127", "128 to 191", "192 to 255"),
    "position": tuple(
        f"{row} {column}" for row in ("top", "middle", "bottom") for column in ("left", "centre", "right")
    ),
}
SAMPLE, CANDIDATES = 1500, 32


class Rock(NamedTuple):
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
    sample: Floats = field(default_factory=lambda: np.empty((0, 3)))
    """Rows of a random rank, the real IoU and the simulated IoU: the lowest ranks of all pairs."""
    rocks: list[Rock] = field(default_factory=list)

    def add(self, score: FrameScore, stream: int) -> None:
        """Count one frame's pairs."""
        centres = centres_of(score.real_xyxy)
        column, row = (3 * centres / (score.width, score.height)).astype(int).clip(0, 2).T
        members: dict[str, Array] = {
            "size": np.take(GROUPS["size"], np.digitize(np.sqrt(areas(score.real_xyxy)), (16, 32, 64, 128))),
            "brightness": np.take(GROUPS["brightness"], np.digitize(score.brightness, (32, 64, 128, 192))),
            "position": np.take(GROUPS["position"], 3 * row + column),
            "class": score.classes,
        }
        groups = {
            f"{axis}/{name}": frame_row(score.real_iou[names == name], score.sim_iou[names == name])
            for axis, names in members.items()
            for name in set(names.tolist())
        }
        ranks = np.random.default_rng([stream, score.stamp % 2**63]).random(len(centres))
        rocks = []
        for pair, real_jpeg, sim_jpeg in score.crops:
            real, sim, box = float(score.real_iou[pair]), float(score.sim_iou[pair]), score.real_xyxy[pair].tolist()
            rocks.append(Rock(abs(real - sim), score.stamp, score.name, real, sim, tuple(box), real_jpeg, sim_jpeg))
        self.merge(Breakdown(groups, np.column_stack([ranks, score.real_iou, score.sim_iou]), rocks))

    def merge(self, other: Breakdown) -> None:
        """Count another's pairs too."""
        for name, row in other.groups.items():
            self.groups[name] = self.groups.get(name, 0) + row
        sample = np.concatenate([self.sample, other.sample])
        self.sample = sample[sample[:, 0].argpartition(SAMPLE)[:SAMPLE]] if len(sample) > SAMPLE else sample
        # Video shows a rock many times over, so each second and place puts up one candidate.
        best: dict[tuple[float, ...], Rock] = {}
        for rock in sorted(self.rocks + other.rocks, reverse=True):
            best.setdefault((rock.stamp // 10**9, rock.box[0] // 64, rock.box[1] // 64), rock)
        self.rocks = list(best.values())[:CANDIDATES]

    def worst_rocks(self, count: int) -> list[Rock]:
        """The pairs that differ most, leaving out further looks at the same place."""
        shown: list[Rock] = []
        for rock in self.rocks:
            if (
                iou_table(np.array([rock.box]), np.reshape([other.box for other in shown], (-1, 4))).max(initial=0)
                < 0.5
            ):
                shown.append(rock)
        return shown[:count]

    def figures(self) -> dict[str, dict[str, dict[str, float]]]:
        """Axis, then group, then figure."""
        classes = sorted(name.partition("/")[2] for name in self.groups if name.startswith("class/"))
        return {
            axis: {name: row_figures(self.groups[key]) for name in names if (key := f"{axis}/{name}") in self.groups}
            for axis, names in {**GROUPS, "class": tuple(classes)}.items()
        }


def row_figures(row: Ints) -> dict[str, float]:
    """The figures of a block's row. Its histograms are coarse, so `ipd` is good to about 0.002."""
    pairs = int(row[REAL].sum())
    paired, bias = (float(row[column] / UNIT / pairs) for column in (ABSOLUTE, SIGNED))
    return {
        "pairs": pairs,
        "ipd": min(paired, wasserstein(np.stack([row[REAL], row[SIM]]))),
        "paired_ipd": paired,
        "bias": bias,
    }
