"""A run as it is held against others, and whether two can be."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from ros2_ipd.errors import IpdError
from ros2_ipd.run.result import Figures, Result
from ros2_ipd.run.run import Run
from ros2_ipd.run.shared_rocks import KeyedFrames, by_key, have_same_real_rocks
from ros2_ipd.run.spec import Scope, in_words
from ros2_ipd.stats.tally import Tally
from ros2_ipd.table import ScoredFrame
from ros2_ipd.text import printable


@dataclass(frozen=True, eq=False)
class Entry:
    """Under one of its tasks, and without the frames that its twin was fitted to."""

    name: str
    run: Run
    result: Result
    figures: Figures
    tally: Tally
    frames: list[ScoredFrame]

    @classmethod
    def of(cls, name: str, run: Run, result: Result) -> "Entry":
        tally, frames = run.tally, run.table() if run.folder else run.sampled_frames()
        if held_out := run.held_out():
            result, tally, frames = result.held_out or result, held_out.tally(tally), held_out.among(frames)
            if all(frame.is_lost for frame in frames):
                raise IpdError(f"The twin of {name} was fitted to all its frames. Score it on others.")
        if not (result.pairs or result.raw_ipd is not None):
            raise IpdError(f"{name} paired no rocks, so it has no IPD to compare.")
        return cls(name, run, result, result, tally, frames)

    @classmethod
    def open(cls, folder: Path) -> "Entry":
        run = Run.open(folder)
        return cls.of(printable(folder), run, run.result())

    @cached_property
    def real_frames(self) -> KeyedFrames:
        return by_key([frame for frame in self.frames if not (frame.alone and frame.side == "sim")])

    def under(self, identity: str) -> "Entry | None":
        for number, task in enumerate(self.run.spec.tasks):
            if task.identity == identity and (figures := self.result.tasks.get(task.name)) and figures.rocks_compared:
                frames = [frame.under(number) for frame in self.frames]
                return replace(self, figures=figures, tally=self.tally.under(number), frames=frames)
        return None


def require_comparable(first: Entry, second: Entry, allowed: Collection[str] = ()) -> None:
    """Where some settings are `allowed` to differ, so are the real rocks' scores."""
    both, ours, theirs = f"{first.name} and {second.name}", first.run.spec, second.run.spec
    differences = ours.differences(theirs, [Scope.METHOD])
    if refused := {name: words for name, words in differences.items() if name not in allowed}:
        raise IpdError(f"{both} were scored differently: {in_words(refused)}. Score both with the same settings.")
    our_frames, their_frames = first.real_frames, second.real_frames
    if not our_frames.keys() & their_frames.keys():
        raise IpdError(f"{both} have no frames in common. Score both against the same real frames.")
    # A copy, or a recording with more frames labelled, differs in its spec and not in the frames that both have.
    if not have_same_real_rocks(our_frames, their_frames, with_scores=not allowed):
        why = in_words(ours.differences(theirs, [Scope.REAL])) or "their labels or scores differ in the same frames"
        raise IpdError(f"{both} have different real rocks: {why}. Score both against the same ones.")
