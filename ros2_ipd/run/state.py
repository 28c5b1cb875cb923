"""state.json.gz: a run's spec and tally, and how much of the table's files belongs to them."""

import gzip
import json
import zlib
from collections import Counter
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, NonNegativeInt, ValidationError
from pydantic_core import to_json

from ros2_ipd.arrays import Ints
from ros2_ipd.errors import IpdError
from ros2_ipd.run.format_1 import upgrade_state
from ros2_ipd.run.spec import Criteria, Spec
from ros2_ipd.settings.base import explain
from ros2_ipd.skips import Skip
from ros2_ipd.stats.accumulator import STEPS
from ros2_ipd.stats.blocks import FRAMES, Blocks
from ros2_ipd.stats.breakdown import Breakdown, DifferingRock
from ros2_ipd.stats.tally import Counts, Tally

STATE = "state.json.gz"
FORMAT: Literal[2] = 2
LARGEST = 2**26  # bytes, once uncompressed
Count = Annotated[int, Field(gt=-(2**62), lt=2**62)]
Row = Annotated[list[Count], Field(min_length=FRAMES + 1, max_length=FRAMES + 1)]
Histogram = Annotated[list[Count], Field(min_length=STEPS + 1, max_length=STEPS + 1)]
Stored = TypeVar("Stored", bound="StoredTally")


class Checkpoint(BaseModel):
    """How far a run has come through its input."""

    frames: NonNegativeInt = 0
    scorer_id: str = ""
    """The scorer node that counts them, or nothing for `ipd score`."""
    skipped: dict[Skip, int] = {}
    """That node's own counts, as last heard."""


class StoredTally(BaseModel):
    model_config = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64", defer_build=True)

    counts: Counts
    skipped: dict[Skip, int]
    notes: list[str]
    doubts: list[str]
    histograms: tuple[Histogram, Histogram]
    level: int = Field(ge=0, le=128)
    blocks: dict[int, Row]
    views: dict[str, tuple[int, Row]] | None
    groups: dict[str, Row]
    rocks: list[DifferingRock]
    further: list["StoredTally"] = []

    @classmethod
    def of(cls: type[Stored], tally: Tally, **rest: Any) -> Stored:
        blocks, breakdown = tally.accumulator.blocks, tally.breakdown
        views = blocks.views and {name: (key, row.tolist()) for name, (key, row) in blocks.views.items()}
        return cls(
            further=[StoredTally.of(each) for each in tally.further],
            counts=tally.counts,
            skipped=tally.skipped,
            notes=tally.notes,
            doubts=tally.doubts,
            histograms=tally.accumulator.histograms.tolist(),
            level=blocks.level,
            blocks={key: row.tolist() for key, row in blocks.rows.items()},
            views=views,
            groups={name: row.tolist() for name, row in breakdown.groups.items()},
            rocks=breakdown.rocks,
            **rest,
        )

    def tally(self) -> Tally:
        groups = {name: _array(row) for name, row in self.groups.items()}
        breakdown = Breakdown(groups, self.rocks)
        tally = Tally(breakdown=breakdown, counts=self.counts, skipped=Counter(self.skipped))
        tally.note(self.notes, self.doubts)
        views = None if self.views is None else {name: (key, _array(row)) for name, (key, row) in self.views.items()}
        tally.accumulator.blocks = Blocks(self.level, {key: _array(row) for key, row in self.blocks.items()}, views)
        tally.accumulator.histograms = _array(self.histograms)
        tally.further = [each.tally() for each in self.further]
        return tally


class State(StoredTally):
    format: Literal[1, 2]
    spec: Spec
    checkpoint: Checkpoint
    file_bytes: dict[str, NonNegativeInt]
    partial: bool
    pairs_only: bool = False
    """Whether the table begins with frames of format 1."""
    criteria: Criteria = Criteria()
    relabelled: list[Annotated[list[float], Field(min_length=9, max_length=9)]] = []
    gallery: list[tuple[int, int, str, Literal["real", "sim", "both"], float]] = []
    """The fields of each snapshot, but for its JPEGs, which are files."""

    def encode(self) -> bytes:
        return gzip.compress(self.model_dump_json().encode(), compresslevel=1)


def read_state(folder: Path) -> State:
    path = folder / STATE
    if not path.is_file():
        raise IpdError(f"{folder} is not a saved run: it has no {STATE}. Make one with `ipd score --out`.")
    try:
        with gzip.open(path) as stream:
            content = stream.read(LARGEST)
        if content.startswith(b'{"format":1,'):
            content = to_json(upgrade_state(json.loads(content)))
        return State.model_validate_json(content)
    except ValidationError as error:
        raise IpdError(f"{path} is damaged, or from a later release: {explain(error)}") from None
    except (OSError, EOFError, zlib.error, ValueError, LookupError, TypeError, AttributeError) as error:
        raise IpdError(f"{path} is damaged: {error}.") from None


def _array(rows: Any) -> Ints:
    return np.array(rows, np.int64)
