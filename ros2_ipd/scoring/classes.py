"""Give the labels' classes and the detector's one set of names."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from ros2_ipd.boxes import Boxes
from ros2_ipd.errors import FrameError, IpdError

PARTS = ("real labels", "sim labels", "real predictions", "sim predictions")
MOST_CLASSES = 2000


class ClassMap:
    """Maps a class where there is one reading, and raises where there is none or several.

    `names` are the model's classes, or None where detections come with the input. `renames` is the
    user's say, as in "1=rock,shadow=".
    """

    def __init__(self, names: Sequence[str] | None, renames: str = "") -> None:
        self._names = names
        self._renames: dict[str, str] = {}
        for rule in filter(str.strip, renames.split(",")):
            old, equals, new = rule.partition("=")
            if not equals:
                raise IpdError(f"classes: {rule!r} is not of the form label=name, as in '1=rock,shadow='.")
            self._renames[old.strip().casefold()] = new.strip()
        self.seen: dict[str, frozenset[str]] = dict.fromkeys(PARTS, frozenset())

    def learn(self, classes: dict[str, Iterable[str]]) -> None:
        """Take in the classes of some of `PARTS`. A reading depends on all that a stream holds."""
        seen = {part: known | frozenset(classes.get(part, ())) for part, known in self.seen.items()}
        if max(map(len, seen.values())) > MOST_CLASSES:
            raise FrameError("unknown_class", f"There are over {MOST_CLASSES} classes. Is each object's id its class?")
        if self._names is None:
            self.seen = seen  # a later frame may bring the class that settles it
            real, sim, *found = (self._kept(part, seen[part]) for part in PARTS)
            for labels, others in ((real, found[0]), (sim, found[1]), (real, sim)):
                if not (self._is_lone() or labels <= others or others <= labels):
                    raise _mismatch(
                        labels, "the simulated labels say" if others is sim else "the predictions say", others
                    )
        elif seen != self.seen:
            for part in PARTS[:2]:
                labels = self._kept(part, seen[part])
                if not len(labels) == 1 == len(self._names) and not all(map(self._known, labels)):
                    raise _mismatch(labels, "the model knows", self._names)
            self.seen = seen

    def apply(self, part: str, boxes: Boxes) -> Boxes:
        """The boxes under the shared names, less those of dropped classes. Call `learn` first."""
        classes, inverse = np.unique(boxes.classes, return_inverse=True)
        shared = np.array([self._shared(self._renamed(part, name)) for name in classes], str)[inverse]
        return replace(boxes, classes=shared)[shared != ""]

    def _renamed(self, part: str, name: str) -> str:
        return (self._renames.get(name.casefold(), name) if part in PARTS[:2] else name).casefold()

    def _kept(self, part: str, classes: Iterable[str]) -> set[str]:
        return {self._renamed(part, name) for name in classes} - {""}

    def _is_lone(self) -> bool:
        return all(len(self._kept(part, self.seen[part])) <= 1 for part in PARTS)

    def _shared(self, name: str) -> str:
        if name and self._names is not None:
            return self._known(name) or self._names[0]
        if name and self._is_lone():
            return next(min(kept) for part in PARTS if (kept := self._kept(part, self.seen[part])))
        return name

    def _known(self, name: str) -> str:
        """The model's class of that name, or else of that number."""
        names = self._names or ()
        numbered = names[int(name)] if name.isdecimal() and len(name) < 9 and int(name) < len(names) else ""
        return next((known for known in names if known.casefold() == name), numbered)


def _mismatch(labels: Iterable[str], who: str, others: Iterable[str]) -> FrameError:
    return FrameError(
        "unknown_class",
        f"The labels say {sorted(labels)[:30]} and {who} {sorted(others)[:30]}. "
        "Map or drop classes with --classes, as in --classes '1=rock,shadow='.",
    )
