"""Which real frame goes with which simulated one, and why the others go with none."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ros2_ipd.arrays import Array, Ints
from ros2_ipd.errors import IpdError
from ros2_ipd.settings.scoring import SIDES, RecordingSettings, Side
from ros2_ipd.sources.bags.parts import bag_files
from ros2_ipd.sources.folder import read_folder, read_labels
from ros2_ipd.sources.recording import FramePair, Labels, Recording
from ros2_ipd.stamps import SECOND, describe_offset, laps, match_laps, nanoseconds

MISSING = {"truth": "labels", "detections": "predictions"}


@dataclass(frozen=True, eq=False)
class Plan:
    """The frames to score."""

    real: Recording
    sim: Recording
    rows: Ints
    """(k, 2): the real frame, then the simulated one."""
    skipped: Counter[str]

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def notes(self) -> list[str]:
        return list(dict.fromkeys(self.real.notes + self.sim.notes))

    def frames(self, start: int = 0, stop: int | None = None) -> Iterator[FramePair]:
        for real, sim in self.rows[start:stop]:
            yield FramePair(
                int(self.real.stamps[real]), self.real.name(real), self.real.capture(real), self.sim.capture(sim)
            )


def open_recordings(
    path: Path, sides: Sequence[Side], settings: RecordingSettings, parts: Sequence[str]
) -> list[Recording]:
    """The `sides` that a folder or a bag holds."""
    if bag_files(path) or path.is_file():
        from ros2_ipd.sources.bags.reader import read_bag

        recordings = read_bag(path, sides, settings, parts)
    elif len(sides) == 1:
        recordings = [read_folder(path, with_camera="info" in parts)]
    elif all((path / side).is_dir() for side in sides):
        recordings = [open_recordings(path / side, [side], settings, parts)[0] for side in sides]
    else:
        raise IpdError(f"{path} is one side. Give a real and a simulated folder, or a bag that holds both.")
    for side, recording in zip(sides, recordings, strict=True):
        if labels := getattr(settings, f"{side}_labels"):
            recording.truth = read_labels(labels, recording)
    return recordings


def plan_frames(sources: Sequence[Path], settings: RecordingSettings) -> Plan:
    """Match one bag's two sides, or a real source with a simulated one."""
    parts = settings.box_parts
    if len(sources) == 1:
        real, sim = open_recordings(sources[0], SIDES, settings, [*parts, "pose"])
    elif len(sources) == 2:
        (real,), (sim,) = (open_recordings(sources[k], [SIDES[k]], settings, [*parts, "pose"]) for k in (0, 1))
        if real.names is None and real.source == sim.source:
            raise IpdError(f"The real and the simulated side are both {real.source}. Set --sim-image.")
    else:
        raise IpdError("Give one bag that holds both sides, or a real and a simulated source.")
    partner = _partners(real, sim, settings)
    wanted = partner >= 0
    repeated = [_repeated(recording) if settings.align != "index" else 0 for recording in (real, sim)]
    skipped = Counter(
        repeated_stamp=sum(repeated),
        no_sim_frame=int((~wanted).sum()) - repeated[0],
        no_real_frame=len(sim.stamps) - int(wanted.sum()) - repeated[1],
    )
    _drop_incomplete(wanted, skipped, parts, {"real": (real, np.arange(len(partner))), "sim": (sim, partner)})
    if settings.align == "index" and _repeated(real):
        real = replace(real, stamps=np.arange(len(partner)) * SECOND, timed=False)
    elif not real.timed and sim.timed and not _repeated(sim):  # the side that has a clock lends it to the other
        real = replace(real, stamps=sim.stamps[partner], timed=True)
    return Plan(real, sim, np.column_stack([np.flatnonzero(wanted), partner[wanted]]), +skipped)


def plan_real_side(sources: Sequence[Path], settings: RecordingSettings) -> Plan:
    """The real frames that a simulator can be asked for. The plan's `sim` is its `real`."""
    if len(sources) != 1:
        raise IpdError("A simulator in the loop makes the simulated side, so give the real source alone.")
    parts = [part for part in settings.box_parts if part != "truth" or settings.labels == "given"]
    (real,) = open_recordings(sources[0], ["real"], settings, [*parts, "pose", "info"])
    if not real.poses:
        raise IpdError(f"{real.source} has no poses. Set --real-pose, or put a poses.csv in the folder.")
    frames, wanted = np.arange(len(real.stamps)), np.zeros(len(real.stamps), bool)
    for lap in laps(real.stamps):
        wanted[lap[np.unique(real.stamps[lap], return_index=True)[1]]] = True
    skipped = Counter(repeated_stamp=int((~wanted).sum()))
    _drop_incomplete(wanted, skipped, parts, {"real": (real, frames)})
    placed = np.array([frame for frame in frames[wanted] if real.poses.at(int(real.stamps[frame])) is not None])
    if not len(placed):
        raise IpdError(f"No frame of {real.source} lies between two of its poses. Are they on one clock?")
    skipped["no_pose"] = int(wanted.sum()) - len(placed)
    return Plan(real, real, np.column_stack([placed, placed]), +skipped)


def _drop_incomplete(
    wanted: Array, skipped: Counter[str], parts: Sequence[str], sides: dict[str, tuple[Recording, Ints]]
) -> None:
    """Clear `wanted` for each frame that lacks a part, and count it under the first that it lacks."""
    for part in parts:
        for side, (recording, frames) in sides.items():
            labels = _required(recording, side, part)
            missing = wanted & (labels.index[frames] < 0)
            skipped[f"no_{side}_{MISSING[part]}"] = int(missing.sum())
            skipped["labels_without_image"] += labels.orphans
            wanted &= ~missing
    if not wanted.any():
        raise IpdError(f"No frame has all of its parts: {describe_skips(skipped)}.")


def describe_skips(skipped: Counter[str]) -> str:
    """Skip counts in words, the commonest first."""
    return ", ".join(f"{count} {reason.replace('_', ' ')}" for reason, count in (+skipped).most_common())


def _partners(real: Recording, sim: Recording, settings: RecordingSettings) -> Ints:
    """For each real frame, its simulated frame or -1."""
    if settings.align == "index":
        order = np.arange(len(real.stamps))
        return np.where(order < len(sim.stamps), order, -1)
    if real.names and sim.names and not (real.timed and sim.timed):
        places = {name: place for place, name in enumerate(sim.names)}
        partner = np.array([places.get(name, -1) for name in real.names])
        if partner.max() < 0:
            raise IpdError(
                f"No file names match: {real.source} has names like {real.names[0]!r} and {sim.source} like "
                f"{sim.names[0]!r}. Give twins the same name, or pass --align index to match them in order."
            )
        return partner
    for recording in (real, sim):
        if not recording.timed:
            raise IpdError(
                f"The files in {recording.source} are not named by stamp. Pass --align index to match in order."
            )
        if len(recording.stamps) > 1 and np.ptp(recording.stamps) == 0:
            stamp = "zero" if recording.stamps[0] == 0 else "the same"
            raise IpdError(f"Every stamp on {recording.source} is {stamp}. Pass --align index to match in order.")
    first = int(real.stamps[0] - sim.stamps[0])
    offset = nanoseconds(settings.time_offset) + (first if settings.align == "first" else 0)
    partner = match_laps(real.stamps, sim.stamps + offset, nanoseconds(settings.tolerance))
    if partner.max() < 0:
        if len(laps(real.stamps)) != len(laps(sim.stamps)):
            raise IpdError(
                f"No frames matched: the clocks of {real.source} and {sim.source} jump back at different times."
            )
        raise IpdError(f"No frames matched: {describe_offset(real.source, sim.source, first, settings.tolerance)}")
    return partner


def _repeated(recording: Recording) -> int:
    return sum(len(lap) - len(np.unique(recording.stamps[lap])) for lap in laps(recording.stamps))


def _required(recording: Recording, side: str, part: str) -> Labels:
    labels: Labels | None = getattr(recording, part)
    if labels is not None and labels.index.max() >= 0:
        return labels
    if labels is not None and labels.trouble:
        raise IpdError(labels.trouble)
    if recording.names:
        advice = f"Put YOLO text, named like the images, in {MISSING[part]}/."
    elif part == "truth":
        advice = f"Set --{side}-truth, or label frames from `ipd extract` and pass --{side}-labels."
    else:
        advice = f"Set --{side}-detections, or leave out --predictions."
    raise IpdError(f"{recording.source} has no {MISSING[part]}. {advice}")
