"""The checks that fail in a run, and are worse than in its baseline by more than noise."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from zlib import crc32

import numpy as np

from ros2_ipd.run.entry import Entry
from ros2_ipd.settings.judging import CheckName
from ros2_ipd.stamps import frame_key
from ros2_ipd.stats.checks import Fault, Finding, Status
from ros2_ipd.stats.evidence import Evidence
from ros2_ipd.stats.judgement import judge
from ros2_ipd.stats.sample import Capacity, FrameSample
from ros2_ipd.table import ScoredFrame

LEAST_WORSENING = 0.05  # of a fault's limit
LEAST_PAIRED_RISE = 0.02  # in its place, for the rocks check
FAR_FROM_FAILING = 0.5  # of a fault's limit
NO_FAULT = Fault(0.0, False)
GROUPS, STANDARD_ERRORS = 10, 2.26  # of the jackknife, and Student's 97.5 % point for it
RESAMPLED = Capacity(frames=1024, rows=60_000)
Key = tuple[int, str | int, str]
Findings = list[Mapping[CheckName, Finding]]
"""The baseline's, and the run's."""


def worse_checks(before: Entry, now: Entry) -> list[CheckName]:
    """The scores check is left to the gate on the IPD itself."""
    failing = [name for name, check in now.figures.checks.items() if check.status is Status.FAIL and name != "scores"]
    return list(filter(_Jackknife(before, now).is_worse, failing)) if failing else []


class _Jackknife:
    """Both runs are judged again without each tenth of the views in turn, which tells the noise of a difference."""

    def __init__(self, before: Entry, now: Entry) -> None:
        self._entries = before, now
        self._frames, self._groups = _shared_frames(before, now)
        self._terms = replace(now.run.terms, confidence=None, is_overlap=now.figures.kind != "own")
        self._whole = self._findings(left_out=None)

    def is_worse(self, name: CheckName) -> bool:
        faults = [fault for fault, (_, fails) in _faults(self._whole[1][name]).items() if fails]
        if not faults:  # the shared frames do not show it
            return self._entries[0].figures.checks[name].status is not Status.FAIL
        return any(self._has_grown(name, fault) for fault in faults)

    def _has_grown(self, name: CheckName, fault: str) -> bool:
        def both(findings: Findings) -> list[Fault]:
            return [_faults(each[name]).get(fault, NO_FAULT) for each in findings]

        old, new = both(self._whole)
        if not old.fails and old.size < FAR_FROM_FAILING:
            return True  # a check fails only beyond chance, so this needs no second test
        if (change := new.size - old.size) <= _least(name, self._whole[1][name]):
            return False
        changes = [second.size - first.size for first, second in map(both, self._trials)] or [0.0]
        return change > STANDARD_ERRORS * float(np.std(changes) * (GROUPS - 1) ** 0.5)

    @cached_property
    def _trials(self) -> list[Findings]:
        """None under ten views, where only gross faults fail."""
        return [self._findings(group) for group in range(GROUPS)] if len(set(self._groups.values())) == GROUPS else []

    def _findings(self, left_out: int | None) -> Findings:
        kept = (
            [each for each in own if each.is_lost or self._groups.get(_key(each), -1) != left_out]
            for own in self._frames
        )
        return [judge(entry.tally, own, self._terms).checks for entry, own in zip(self._entries, kept, strict=True)]


def _faults(found: Finding) -> Mapping[str, Fault]:
    """One with no figure, such as being upside down, counts as at its limit."""
    size = (
        found.figure / found.limit if found.figure is not None and found.limit else float(found.status is Status.FAIL)
    )
    return found.faults or {"": Fault(size, found.status is Status.FAIL)}


def _least(name: CheckName, found: Finding) -> float:
    return LEAST_PAIRED_RISE / found.limit if name == "rocks" and found.limit else LEAST_WORSENING


def _shared_frames(before: Entry, now: Entry) -> tuple[list[list[ScoredFrame]], dict[Key, int]]:
    """Each run's frames, and their groups. Where a simulator lost frames, what the other run has of them stays."""
    keys = [{_key(frame) for frame in entry.frames} for entry in (before, now)]
    has_lost = any(frame.is_lost for entry in (before, now) for frame in entry.frames)
    rows = {_key(frame): frame.rows for entry in (before, now) for frame in entry.frames}
    sample: FrameSample[Key] = FrameSample(RESAMPLED)
    for key, count in rows.items():
        if has_lost or key[2] == "sim" or all(key in own for own in keys):
            sample.add(key, count)
    wanted = set(sample.items)
    frames = [[frame for frame in entry.frames if _key(frame) in wanted] for entry in (before, now)]
    if now.run.spec.is_unpaired:
        return frames, {key: crc32(ascii(key).encode()) % GROUPS for key in wanted}
    evidence = Evidence(frames[1])
    blocks = (evidence.view // evidence.views_a_block).tolist()  # in which a view without pairs counts too
    return frames, {_key(frame): block % GROUPS for frame, block in zip(evidence.frames, blocks, strict=True)}


def _key(frame: ScoredFrame) -> Key:
    return frame.stream, frame_key(frame.name), frame.side if frame.alone else ""
