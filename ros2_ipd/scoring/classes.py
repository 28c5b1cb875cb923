"""Give the labels' classes and the detector's one set of names."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from ros2_ipd.boxes import Boxes
from ros2_ipd.errors import FrameError, IpdError
from ros2_ipd.settings.scoring import Part, Side
from ros2_ipd.skips import Skip

LABELS = ("real labels", "sim labels")
PREDICTIONS = ("real predictions", "sim predictions")
MOST_CLASSES = 2000
LONGEST_NUMBER = 8  # digits of a class that may be a place in the model's list
MOST_LISTED = 30  # classes in an error


def origin_of(side: Side, part: Part) -> str:
    """One of `LABELS` and `PREDICTIONS`."""
    return f"{side} {'labels' if part == 'truth' else 'predictions'}"


class ClassMap:
    """Maps a class where there is one reading, and raises where there is none or several.

    `names` are the model's classes, or None where detections come with the input. `renames` is the
    user's say, as in "1=rock,shadow=", and `real` and `sim` are for one side.
    A lone class is taken for the model's only one, whatever its name.
    On live topics a later frame may overturn that guess, and `revisions` counts how often one has.
    """

    def __init__(self, names: Sequence[str] | None, renames: str = "", real: str = "", sim: str = "") -> None:
        self._names = names
        self._renames = {origin: _rules(renames) | _rules(own) for origin, own in zip(LABELS, (real, sim), strict=True)}
        self._seen: dict[str, Counter[str]] = {origin: Counter() for origin in (*LABELS, *PREDICTIONS)}
        self.revisions = 0

    def learn(self, classes: Mapping[str, Sequence[str]]) -> None:
        """Take in the classes of a frame, or of a whole recording. Raises unless all of them can be read."""
        kept = {origin: Counter(filter(None, self._renamed(origin, names))) for origin, names in classes.items()}
        if any(len(self._seen[origin].keys() | names.keys()) > MOST_CLASSES for origin, names in kept.items()):
            raise FrameError(
                Skip.UNKNOWN_CLASS, f"There are over {MOST_CLASSES} classes. Is each object's id its class?"
            )
        before = self._guesses()
        for origin, names in kept.items():
            self._seen[origin].update(names)
        after = self._guesses()
        if any(after.get(origin) != guess for origin, guess in before.items()):
            self.revisions += 1
        if self._names is None:
            self._require_nested()
            return
        for origin, names in kept.items():
            if not all(name == after[origin] if origin in after else self._known(name) for name in names):
                raise _mismatch(self._seen[origin], "the model knows", self._names)
        for origin, other in (LABELS, LABELS[::-1]):
            if kept.get(origin) and origin not in after:
                self._require_one_count(origin, other)

    def require_some(self, classes: Mapping[str, Sequence[str]]) -> None:
        """Of a whole recording. One side's class 0 may be another thing than the other's."""
        for origin in LABELS:
            if classes.get(origin) and not any(self._renamed(origin, classes[origin])):
                raise IpdError(
                    f"The classes that are dropped are all that the {origin} have: "
                    f"{sorted(classes[origin])[:MOST_LISTED]}. Map each side on its own, "
                    "with --real-classes and --sim-classes."
                )

    def apply(self, origin: str, boxes: Boxes) -> Boxes:
        """The boxes under the shared names, less those of classes that are dropped or have not been learnt."""
        classes, inverse = np.unique(boxes.classes, return_inverse=True)
        names = [self._shared(name) if name in self._seen[origin] else "" for name in self._renamed(origin, classes)]
        shared = np.array(names, str)[inverse]
        return replace(boxes, classes=shared)[shared != ""]

    def _renamed(self, origin: str, names: Iterable[str]) -> list[str]:
        renames = self._renames.get(origin, {})
        return [renames.get(name.casefold(), name).casefold() for name in names]

    def _guesses(self) -> dict[str, str]:
        """The classes that are read as another for want of a rival, by origin."""
        seen = {origin: names for origin, names in self._seen.items() if names}
        if self._names is None:
            differ = len({name for names in seen.values() for name in names}) > 1
            return {origin: min(names) for origin, names in seen.items()} if differ and self._is_lone() else {}
        if len(self._names) > 1:
            return {}
        # A stray box of another class costs its own frame, and not the stream.
        commonest = {origin: names.most_common(1)[0][0] for origin, names in seen.items()}
        named = self._names[0].casefold()
        return {
            origin: name for origin, name in commonest.items() if not self._known(name) and named not in seen[origin]
        }

    def _require_one_count(self, origin: str, other: str) -> None:
        """A model counts its classes from 0, and simulators often from 1. The other side's classes may tell which."""
        names, numbers = self._names or (), self._numbers(origin)
        if not numbers or 0 in numbers or not self._seen[other] or min(self._numbers(other), default=0) > 0:
            return
        theirs = {self._shared(name) for name in self._seen[other]}
        from_0, from_1 = ({names[number - first] for number in numbers} for first in (0, 1))
        if from_0 <= theirs and not from_1 <= theirs:
            return
        side = origin.partition(" ")[0]
        ways = (
            ",".join(f"{number}={names[number - first]}" for number in sorted(numbers)[:MOST_LISTED])
            for first in (0, 1)
        )
        raise FrameError(
            Skip.UNKNOWN_CLASS,
            f"The {origin} number their classes {sorted(numbers)[:MOST_LISTED]}. Is that from 0 or from 1? Pass "
            + " or ".join(f"--{side}-classes '{way}'" for way in ways)
            + ".",
        )

    def _numbers(self, origin: str) -> set[int]:
        """The classes that are known only as places in the model's list."""
        return {int(name) for name in self._seen[origin] if self._known(name).casefold() not in ("", name)}

    def _is_lone(self) -> bool:
        return all(len(names) <= 1 for names in self._seen.values())

    def _require_nested(self) -> None:
        """With no model to ask, one set of classes must hold the other. A later frame may bring that about."""
        real, sim, real_found, sim_found = (set(names) for names in self._seen.values())
        for labels, who, others in (
            (real, "the predictions say", real_found),
            (sim, "the predictions say", sim_found),
            (real, "the simulated labels say", sim),
        ):
            if not (self._is_lone() or labels <= others or others <= labels):
                raise _mismatch(labels, who, others)

    def _shared(self, name: str) -> str:
        if self._names is not None:
            return self._known(name) or self._names[0]
        if self._is_lone():
            return next((min(names) for names in self._seen.values() if names), name)
        return name

    def _known(self, name: str) -> str:
        """The model's class of that name, or else of that number."""
        names = self._names or ()
        is_place = name.isdecimal() and len(name) <= LONGEST_NUMBER and int(name) < len(names)
        return next((known for known in names if known.casefold() == name), names[int(name)] if is_place else "")


def _rules(text: str) -> dict[str, str]:
    rules = {}
    for rule in filter(str.strip, text.split(",")):
        old, equals, new = rule.partition("=")
        if not equals:
            raise IpdError(f"classes: {rule!r} is not of the form label=name, as in '1=rock,shadow='.")
        rules[old.strip().casefold()] = new.strip()
    return rules


def _mismatch(labels: Iterable[str], who: str, others: Iterable[str]) -> FrameError:
    return FrameError(
        Skip.UNKNOWN_CLASS,
        f"The labels say {sorted(labels)[:MOST_LISTED]} and {who} {sorted(others)[:MOST_LISTED]}. "
        "Map or drop classes with --classes, as in --classes '1=rock,shadow='.",
    )
