"""The method, for one frame and one task."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ros2_ipd.arrays import Array
from ros2_ipd.boxes import stretch
from ros2_ipd.outlines import is_outlined
from ros2_ipd.pairing.outcome import Pairing
from ros2_ipd.pairing.stream import StreamPairer
from ros2_ipd.scoring.agreement import agreement
from ros2_ipd.scoring.look import compare_looks, own_look
from ros2_ipd.scoring.measure import measure
from ros2_ipd.scoring.pictures import close_ups
from ros2_ipd.scoring.registration import overlay_rows
from ros2_ipd.scoring.upside_down import with_flip
from ros2_ipd.settings.scoring import SIDES, Side
from ros2_ipd.skips import Skip
from ros2_ipd.table import Look, ScoredFrame
from ros2_ipd.tasks import Task
from ros2_ipd.view import View


class Match(NamedTuple):
    """What two sides' labels and pixels say, whatever the task."""

    pairing: Pairing
    look: Look


def match_views(stamp: int, real: View, sim: View, pair_rocks: StreamPairer, is_registered: bool = True) -> Match:
    """Find which rocks are the same rock, and whether they look alike."""
    pairing = pair_rocks(stamp, real.truth, sim.truth, real.size, sim.size)
    look = with_flip(compare_looks(real, sim, pairing.pairs), real, sim, pairing.pairs)
    return Match(pairing if is_registered else replace(pairing, unconfirmed=True), look)


def score_frame(
    blank: ScoredFrame, real: View, sim: View, match: Match, task: Task, sweep: Sequence[float]
) -> ScoredFrame:
    """Score every rock on each side, and join the two tables on the pairs."""
    pairing = match.pairing
    real_rows, sim_rows = pairing.pairs.T
    real_rocks, sim_rocks = (
        measure(real, task, sweep).paired_at(real_rows),
        measure(sim, task, sweep).paired_at(sim_rows),
    )
    transform = stretch(sim.size, real.size) if pairing.transform is None else pairing.transform
    real_rocks, sim_rocks = overlay_rows(real_rocks, sim_rocks, transform, real.size, sim.size)
    return replace(
        blank,
        real=real_rocks,
        sim=sim_rocks,
        real_size=real.size,
        sim_size=sim.size,
        refusal=Skip(pairing.refusal) if pairing.refusal else None,
        unconfirmed=pairing.unconfirmed,
        transform=pairing.transform,
        size_ratio=pairing.size_ratio,
        look=match.look,
        close_ups=close_ups(real, sim, pairing.pairs, real_rocks.score[real_rows] - sim_rocks.score[sim_rows]),
    )


def score_alone(blank: ScoredFrame, side: Side, view: View, task: Task, sweep: Sequence[float]) -> ScoredFrame:
    """A frame of an unpaired set, or a real one whose twin was lost."""
    frame = replace(blank, look=own_look(view)) if blank.alone else blank
    if not (blank.alone or len(view.truth)):
        return replace(frame, real_size=view.size)
    rocks = measure(view, task, sweep)
    if side == "real":
        return replace(frame, real=rocks, real_size=view.size)
    return replace(frame, sim=rocks, sim_size=view.size)


def score_unlabelled(blank: ScoredFrame, real: View, sim: View, pair_rocks: StreamPairer) -> ScoredFrame:
    """With no labels it is the detections that are paired. Where that is refused, they do not agree at all."""
    pairing = pair_rocks(blank.stamp, real.detections, sim.detections, real.size, sim.size)
    detected, agreed = agreement(real.detections, sim.detections, pairing, real.size, sim.size)
    return replace(blank, real_size=real.size, sim_size=sim.size, detected=detected, agreed=agreed)


def only_outlined(frame: ScoredFrame, views: Mapping[Side, View]) -> ScoredFrame:
    """Without the rocks that have no outline. A real one whose twin has none then counts as having no twin."""
    kept: dict[Side, Array] = {side: ~getattr(frame, side).labelled for side in SIDES}
    for side, view in views.items():
        kept[side][: len(view.truth)] = is_outlined(view.truth)
    real_rows, sim_rows = frame.real.paired_rows, frame.sim.paired_rows
    both = kept["real"][real_rows] & kept["sim"][sim_rows]
    sim = replace(frame.sim, excused=frame.sim.excused | np.isin(np.arange(len(frame.sim)), sim_rows[~both]))
    return replace(
        frame, real=frame.real.paired_at(real_rows[both])[kept["real"]], sim=sim.paired_at(sim_rows[both])[kept["sim"]]
    )
