"""The report of fitting a twin: the content of its tune.json."""

from typing import Any

from ros2_ipd.run.result import Check
from ros2_ipd.run.spec import Method, Record
from ros2_ipd.stats.accumulator import Interval

FORMAT = 1


class Standing(Record):
    """How a twin does on the frames that it is judged on. The first three are medians, and None with no pairs."""

    centres_apart: float | None
    """Of the paired boxes, in pixels."""
    correlation: float | None
    stops: float | None
    look: Check
    ipd: float | None
    ipd_interval: Interval | None
    paired_ipd: float | None
    pairs: int


class Rung(Record):
    step: str
    changed: dict[str, Any]
    kept: list[str]
    """What the data cannot tell from its given value."""
    standing: Standing


class Ladder(Record):
    format: int = FORMAT
    kind: str = "twin"
    verdict_text: str
    fit_frames: list[str]
    held_out_frames: list[str]
    """With none, the figures are of the frames that it was fitted to."""
    before: Standing
    after: Standing
    rungs: list[Rung]
    left: list[str]
    """What still differs."""
    notes: list[str]
    settings: Method
