"""The method, for one frame."""

from ros2_ipd.boxes import stretch
from ros2_ipd.pairing.stream import StreamPairer
from ros2_ipd.scoring.agreement import agreement
from ros2_ipd.scoring.look import compare_looks
from ros2_ipd.scoring.measure import measure
from ros2_ipd.scoring.pictures import close_ups
from ros2_ipd.scoring.registration import overlay_rows
from ros2_ipd.scoring.upside_down import with_flip
from ros2_ipd.skips import Skip
from ros2_ipd.sources.capture import FramePair
from ros2_ipd.table import ScoredFrame
from ros2_ipd.tasks import Task
from ros2_ipd.view import View


def score_frame(frame: FramePair, real: View, sim: View, task: Task, pair_rocks: StreamPairer) -> ScoredFrame:
    """Score every rock on each side, find which are the same rock, and join the two tables on that."""
    real_rocks, sim_rocks = measure(real, task), measure(sim, task)
    pairing = pair_rocks(frame.stamp, real.truth, sim.truth, real.size, sim.size)
    real_rows, sim_rows = pairing.pairs.T
    real_rocks, sim_rocks = real_rocks.paired_at(real_rows), sim_rocks.paired_at(sim_rows)
    transform = stretch(sim.size, real.size) if pairing.transform is None else pairing.transform
    return ScoredFrame(
        frame.stamp,
        frame.name,
        *overlay_rows(real_rocks, sim_rocks, transform, real.size, sim.size),
        real_size=real.size,
        sim_size=sim.size,
        refusal=Skip(pairing.refusal) if pairing.refusal else None,
        unconfirmed=pairing.unconfirmed,
        transform=pairing.transform,
        size_ratio=pairing.size_ratio,
        look=with_flip(compare_looks(real, sim, pairing.pairs), real, sim, pairing.pairs),
        close_ups=close_ups(real, sim, pairing.pairs, real_rocks.score[real_rows] - sim_rocks.score[sim_rows]),
    )


def score_unlabelled(frame: FramePair, real: View, sim: View, pair_rocks: StreamPairer) -> ScoredFrame:
    """With no labels it is the detections that are paired. Where that is refused, they do not agree at all."""
    pairing = pair_rocks(frame.stamp, real.detections, sim.detections, real.size, sim.size)
    detected, agreed = agreement(real.detections, sim.detections, pairing, real.size, sim.size)
    return ScoredFrame(
        frame.stamp, frame.name, real_size=real.size, sim_size=sim.size, detected=detected, agreed=agreed
    )
