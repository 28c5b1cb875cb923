"""A tally on disk, for resuming, comparing and reporting: state.json.gz."""

import gzip
import zlib
from collections import Counter
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from ros2_ipd.arrays import Ints
from ros2_ipd.errors import IpdError
from ros2_ipd.settings.base import explain
from ros2_ipd.stats.accumulator import STEPS
from ros2_ipd.stats.blocks import FRAMES, Blocks
from ros2_ipd.stats.breakdown import Breakdown, Rock
from ros2_ipd.stats.tally import Tally

STATE = "state.json.gz"
LARGEST = 2**26  # bytes, once uncompressed
Count = Annotated[int, Field(gt=-(2**62), lt=2**62)]
Row = Annotated[list[Count], Field(min_length=FRAMES + 1, max_length=FRAMES + 1)]
Histogram = Annotated[list[Count], Field(min_length=STEPS + 1, max_length=STEPS + 1)]


class Bookmark(BaseModel):
    """How far the run had come, besides its tally."""

    csv_bytes: int = Field(0, ge=0)
    run_id: str = ""
    sequence: int = 0
    """Frames or shards."""
    skipped: dict[str, int] = {}
    """The scorer's own counts, as last heard."""


class _State(BaseModel):
    model_config = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")

    format: Literal[1]
    bookmark: Bookmark
    settings: dict[str, Any]
    inputs: dict[str, str]
    counts: dict[str, int]
    skipped: dict[str, int]
    notes: list[str]
    doubts: list[str]
    partial: bool
    histograms: tuple[Histogram, Histogram]
    level: int = Field(ge=0, le=128)
    blocks: dict[int, Row]
    views: dict[str, tuple[int, Row]] | None
    groups: dict[str, Row]
    sample: list[tuple[float, float, float]]
    rocks: list[Rock]


def encode_state(tally: Tally, bookmark: Bookmark) -> bytes:
    """The bytes of state.json.gz."""
    blocks, breakdown = tally.accumulator.blocks, tally.breakdown
    views = blocks.views
    state = _State(
        format=1,
        bookmark=bookmark,
        **{
            name: getattr(tally, name)
            for name in ("settings", "inputs", "counts", "skipped", "notes", "doubts", "partial")
        },
        histograms=tally.accumulator.histograms.tolist(),
        level=blocks.level,
        blocks={key: row.tolist() for key, row in blocks.rows.items()},
        views=None if views is None else {name: (key, row.tolist()) for name, (key, row) in views.items()},
        groups={name: row.tolist() for name, row in breakdown.groups.items()},
        sample=breakdown.sample.tolist(),
        rocks=breakdown.rocks,
    )
    return gzip.compress(state.model_dump_json().encode(), compresslevel=1)


def read_state(run: Path) -> tuple[Tally, Bookmark]:
    """Open a run's folder, or any file in it."""
    path = (run.parent if run.is_file() else run) / STATE
    if not path.is_file():
        raise IpdError(f"{run} is not a saved run: it has no {STATE}. Make one with `ipd score --out`.")
    try:
        with gzip.open(path) as stream:
            state = _State.model_validate_json(stream.read(LARGEST))
    except (OSError, EOFError, zlib.error) as error:
        raise IpdError(f"{path} is damaged: {error}.") from None
    except ValidationError as error:
        raise IpdError(f"{path} is damaged, or from a later release: {explain(error)}") from None

    def array(row: Any) -> Ints:
        return np.array(row, np.int64)

    tally = Tally(state.settings, state.inputs, notes=state.notes, doubts=state.doubts, partial=state.partial)
    tally.counts, tally.skipped = Counter(state.counts), Counter(state.skipped)
    tally.accumulator.histograms = array(state.histograms)
    views = None if state.views is None else {name: (key, array(row)) for name, (key, row) in state.views.items()}
    tally.accumulator.blocks = Blocks(state.level, {key: array(row) for key, row in state.blocks.items()}, views)
    groups = {name: array(row) for name, row in state.groups.items()}
    tally.breakdown = Breakdown(groups, np.reshape(state.sample, (-1, 3)), state.rocks)
    return tally, state.bookmark
