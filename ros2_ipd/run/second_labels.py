"""Real frames that a second person has labelled, held against the first labels as the frames are counted."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ros2_ipd.arrays import Floats
from ros2_ipd.boxes import Boxes, best_match
from ros2_ipd.errors import IpdError
from ros2_ipd.sources.capture import Message
from ros2_ipd.sources.labels.files import read_label_source
from ros2_ipd.stamps import frame_key
from ros2_ipd.table import ScoredFrame

SAME_ROCK = 0.15  # IoU
SAME_FRAME = 0.5  # of the rocks of the labelling that has fewer; a name may be that of another stream's frame too


class SecondLabels:
    def __init__(self, paths: Sequence[Path]) -> None:
        self.paths = paths
        self._unused: dict[str | int, list[Message]] = {}
        for path in paths:
            for name, message in read_label_source(path).items():
                message.fetch(message.key)(None)  # a damaged file raises now, before hours of scoring
                self._unused.setdefault(frame_key(name), []).append(message)
        self._frames = 0

    def names(self, name: str) -> bool:
        return frame_key(name) in self._unused

    def require_some_of(self, names: Sequence[str]) -> None:
        if not any(map(self.names, names)):
            raise IpdError(
                f"No second label in {self.paths[0]} belongs to a scored frame, whose names are like {names[0]!r}. "
                "Keep the names that `ipd extract --label-twice` gave."
            )

    def match(self, frame: ScoredFrame) -> Floats:
        """A row for each rock that both labellings have: a number for its frame, and both boxes. A file counts once."""
        candidates = self._unused.get(frame_key(frame.name), []) if frame.alone or frame.sim_size != (0, 0) else []
        first = Boxes.of(frame.real.xyxy[frame.real.labelled]) if candidates else Boxes.of()
        for message in candidates if len(first) else ():
            second = Boxes.of(message.fetch(message.key)(frame.real_size).xyxy)  # whatever it calls its classes
            overlaps, theirs = best_match(first, second)
            ours = np.append(best_match(second, first)[1], -1)
            same = (overlaps >= SAME_ROCK) & (ours[theirs] == np.arange(len(first)))
            if same.any() and same.sum() >= SAME_FRAME * min(len(first), len(second)):
                candidates.remove(message)
                self._frames += 1
                boxes = np.hstack([first.xyxy[same], second.xyxy[theirs[same]]]).round(2)
                return np.column_stack([np.full(same.sum(), self._frames), boxes])
        return np.empty((0, 9))
