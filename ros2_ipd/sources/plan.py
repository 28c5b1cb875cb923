"""The frames of a recording that can be scored, and why the others cannot."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TypeVar

from ros2_ipd.camera.calibrated import for_size
from ros2_ipd.errors import IpdError
from ros2_ipd.settings.rendering import CameraSettings
from ros2_ipd.settings.scoring import SIDES, Part, RecordingSettings, Side, StreamSettings
from ros2_ipd.skips import TRY_UNPAIRED, Skip, SkippedFrame, describe_skips
from ros2_ipd.sources.aligner import Align, Aligner, LoneFrames, frame_of
from ros2_ipd.sources.capture import Capture, Frame, FramePair, LoneFrame
from ros2_ipd.sources.file_names import plain_names
from ros2_ipd.sources.lost import LostFrame, sample_lost
from ros2_ipd.sources.mismatch import describe_offset
from ros2_ipd.sources.opening import StreamFiles, open_streams, split_streams
from ros2_ipd.sources.recording import Recording
from ros2_ipd.sources.sampling import sample_images
from ros2_ipd.stamps import laps

FOLDER_OF = {"truth": "labels", "detections": "predictions"}
TURN = 16  # frames of one unpaired set that come in a row
Whole = TypeVar("Whole", FramePair, LoneFrame)


@dataclass(frozen=True, eq=False)
class Plan:
    """One stream. Where a simulator is to answer, `sim` is None, and until then a frame's `sim` is its `real`."""

    files: StreamFiles
    real: Recording
    sim: Recording | None
    steps: Sequence[Frame | LostFrame]
    """In the real side's order, or two unpaired sets in turn. The lost frames are counted in `skipped` already."""
    skipped: Counter[Skip]

    @cached_property
    def frames(self) -> list[FramePair]:
        return [step for step in self.steps if isinstance(step, FramePair)]

    def captures(self, side: Side) -> dict[Frame, Capture]:
        """Those that are to be scored, by their frames."""
        whole = (step for step in self.steps if not isinstance(step, LostFrame))
        return {step: step.captures[side] for step in whole if side in step.captures}

    @property
    def recordings(self) -> dict[Side, Recording]:
        return {"real": self.real, "sim": self.sim} if self.sim else {"real": self.real}

    @property
    def notes(self) -> list[str]:
        return [note for recording in self.recordings.values() for note in recording.notes]


def plan_sources(sources: Sequence[Path], settings: RecordingSettings) -> list[Plan]:
    """One plan for a bag with both sides, or one for each REAL SIM pair."""
    return plan_streams(split_streams(sources, settings), settings)


def plan_streams(streams: Sequence[StreamFiles], settings: StreamSettings) -> list[Plan]:
    opened = open_streams(streams, SIDES, settings, [*settings.box_parts, "pose"])
    return [_align(files, real, sim, settings) for files, (real, sim) in zip(streams, opened, strict=True)]


def plan_real_sides(sources: Sequence[Path], settings: RecordingSettings, placement: CameraSettings) -> list[Plan]:
    """For each source, the real frames that a simulator can be asked for."""
    if settings.unpaired:
        raise IpdError("A simulator in the loop makes twins. Leave out --unpaired, or score a set from `ipd render`.")
    if placement.world_frame:
        raise IpdError("A recording's poses come from a pose topic, not from /tf. For /tf, use `ros2 bag play`.")
    parts, streams = settings.parts_beside_a_simulator, split_streams(sources, settings, real_only=True)
    opened = open_streams(streams, ["real"], settings, [*parts, "pose", "info"])
    return [_with_poses(files, real, parts) for files, (real,) in zip(streams, opened, strict=True)]


def fit_calibration(plan: Plan) -> None:
    """Make sure that there is one, for images of the size that were recorded."""
    real = plan.real
    if not real.calibration:
        raise IpdError(f"{real.source} has no CameraInfo to render with. Set real_info, or add a camera.yaml.")
    if facts := sample_images([frame.real for frame in plan.frames]):
        real.calibration = for_size(real.calibration, facts.size, real.source)


def _with_poses(files: StreamFiles, real: Recording, parts: Sequence[Part]) -> Plan:
    if not real.poses:
        raise IpdError(f"{real.source} has no poses. Set --real-pose, or put a poses.csv in the folder.")
    _require_parts(real, "real", parts)
    whole, skipped = _sort_out([frame_of(capture, capture, parts) for capture in real.captures], real.skipped)
    placed: list[FramePair | LostFrame] = [frame for frame in whole if real.poses.at(frame.stamp) is not None]
    if not placed:
        raise IpdError(f"No frame of {real.source} lies between two of its poses. Are they on one clock?")
    return Plan(files, real, None, placed, skipped + Counter({Skip.NO_POSE: len(whole) - len(placed)}))


def _align(files: StreamFiles, real: Recording, sim: Recording, settings: StreamSettings) -> Plan:
    if not real.is_folder and real.source == sim.source:
        raise IpdError(f"The real and the simulated side are both {real.source}. Set --sim-image.")
    if settings.unpaired:
        return _unpaired(files, real, sim, settings)
    align = _choose_alignment(real, sim, settings)
    aligner = Aligner(settings, align, _without_hashes(real, sim) if align == "name" else {})
    for side, recording in zip(SIDES, (real, sim), strict=True):
        for capture in recording.captures:
            aligner.add(side, capture)
    outcomes = aligner.finish()
    if not aligner.matched:
        raise IpdError(f"{_why_nothing_matched(real, sim, align, settings.tolerance)} {TRY_UNPAIRED}")
    _require_parts(real, "real", settings.box_parts)
    _require_parts(sim, "sim", settings.box_parts)
    _, skipped = _sort_out(outcomes, real.skipped + sim.skipped)
    by_capture = {frame.real: frame for frame in outcomes if isinstance(frame, FramePair | LostFrame)}
    steps = [by_capture[capture] for capture in real.captures if capture in by_capture]
    if real.is_folder and not real.timed and sim.timed:
        steps = _on_the_simulators_clock(steps)
    return Plan(files, real, sim, sample_lost(steps), skipped)


def _unpaired(files: StreamFiles, real: Recording, sim: Recording, settings: StreamSettings) -> Plan:
    """An unfinished run then has the same share of each set."""
    if real.is_folder and files.source("real").resolve() == files.source("sim").resolve() and len(files.sources) > 1:
        raise IpdError(f"The real and the simulated side are both {real.source}.")
    placed, skipped = [], real.skipped + sim.skipped
    for side, recording in zip(SIDES, (real, sim), strict=True):
        _require_parts(recording, side, settings.box_parts)
        lone = LoneFrames(settings)
        for capture in recording.captures:
            lone.add(side, capture)
        frames, skipped = _sort_out(lone.take(), skipped)
        placed += [(place // TURN * TURN / len(frames), frame) for place, frame in enumerate(frames)]
    return Plan(files, real, sim, [frame for _, frame in sorted(placed, key=lambda each: each[0])], skipped)


def _without_hashes(real: Recording, sim: Recording) -> dict[str, str]:
    """The names to match by, where those of the files do not."""
    ours, theirs = ([capture.name for capture in recording.captures] for recording in (real, sim))
    if not set(ours).isdisjoint(theirs):
        return {}
    return dict(zip(ours + theirs, plain_names(ours, real.source) + plain_names(theirs, sim.source), strict=True))


def _on_the_simulators_clock(steps: Sequence[FramePair | LostFrame]) -> list[FramePair | LostFrame]:
    """The side that has a clock lends it to the other. A lost frame goes just after the one before it."""
    stamp, restamped = 0, []
    for step in steps:
        stamp = step.sim.stamp if isinstance(step, FramePair) else stamp + 1
        restamped.append(replace(step, stamp=stamp))
    return restamped


def _choose_alignment(real: Recording, sim: Recording, settings: StreamSettings) -> Align:
    if settings.align == "index":
        return "index"
    if real.is_folder and sim.is_folder and not (real.timed and sim.timed):
        return "name"
    for recording in (real, sim):
        if not recording.timed:
            raise IpdError(
                f"The files in {recording.source} are not named by stamp. Pass --align index to match in order."
            )
        if recording.has_one_stamp:
            stamp = "zero" if recording.captures[0].stamp == 0 else "the same"
            raise IpdError(f"Every stamp on {recording.source} is {stamp}. Pass --align index to match in order.")
    return settings.align


def _why_nothing_matched(real: Recording, sim: Recording, align: Align, tolerance: float) -> str:
    first_real, first_sim = real.captures[0], sim.captures[0]
    if align == "name":
        return (
            f"No file names match: {real.source} has names like {first_real.name!r} and {sim.source} like "
            f"{first_sim.name!r}. Give twins the same name, or pass --align index to match them in order."
        )
    if len(laps(real.stamps)) != len(laps(sim.stamps)):
        return f"No frames matched: the clocks of {real.source} and {sim.source} jump back at different times."
    offset = first_real.stamp - first_sim.stamp
    return f"No frames matched: {describe_offset(real.source, sim.source, offset, tolerance)}"


def _sort_out(
    outcomes: Sequence[Whole | SkippedFrame | None], skipped: Counter[Skip]
) -> tuple[list[Whole], Counter[Skip]]:
    frames = [outcome for outcome in outcomes if outcome and not isinstance(outcome, SkippedFrame)]
    skipped = skipped + Counter(outcome.reason for outcome in outcomes if isinstance(outcome, SkippedFrame))
    if not frames:
        raise IpdError(f"No frame has all of its parts: {describe_skips(skipped)}.")
    return frames, skipped


def _require_parts(recording: Recording, side: Side, parts: Sequence[Part]) -> None:
    for part in parts:
        if any(capture.has([part]) for capture in recording.captures):
            continue
        if part in recording.unattached:
            raise IpdError(recording.unattached[part])
        if recording.is_folder:
            advice = f"Put YOLO text, named like the images, in {FOLDER_OF[part]}/."
        elif part == "truth":
            advice = f"Set --{side}-truth, or label frames from `ipd extract` and pass --{side}-labels."
        else:
            advice = f"Set --{side}-detections, or leave out --predictions."
        raise IpdError(f"{recording.source} has no {FOLDER_OF[part]}. {advice}")
