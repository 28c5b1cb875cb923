"""All that changes a run's number, and the one rule for whether two runs agree in it."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from enum import Enum
from pathlib import Path
from typing import Any, Literal, NamedTuple

from pydantic import BaseModel, ConfigDict

from ros2_ipd.settings.judging import CheckName, CpdParameters
from ros2_ipd.settings.rendering import Effects
from ros2_ipd.settings.scoring import SIDES, Side
from ros2_ipd.table import GIVEN_DETECTIONS, TaskKind


class Scope(Enum):
    """What a part of the spec bears on. Resuming and merging need all to agree."""

    METHOD = "how rocks are scored"
    FURTHER = "the tasks after the first"
    REAL = "the real side"
    SIM = "the simulated side"


UNPAIRED = "unpaired"
BIT_DEPTHS = {"real_bits", "sim_bits"}
"""Two of the names in `Spec.differences`."""


class Record(BaseModel):
    """Stored values. None is for what is not known yet, or was not recorded, and agrees with anything."""

    model_config = ConfigDict(frozen=True, protected_namespaces=(), defer_build=True)


class Model(Record):
    """A detector. With given detections, only its `backend` is known."""

    model: str | None = None
    model_sha256: str | None = None
    image_size: int | None = None
    backend: str
    precision: str | None = None

    @property
    def detector_name(self) -> str:
        if not (self.model and self.model_sha256):
            return "the detections in the input"
        return (
            f"{Path(self.model).name} ({self.model_sha256[:8]}, {self.image_size} px, {self.backend} {self.precision})"
        )


class TaskSpec(Model):
    name: str
    kind: TaskKind = "boxes"

    @property
    def identity(self) -> str:
        """The same wherever the model's file lies."""
        what = repr(self.name) if self.kind == "own" else self.kind
        return f"{what} of {(self.model_sha256 or '')[:16]} ({self.image_size} px, {self.backend} {self.precision})"

    def is_like(self, other: TaskSpec, but_for: Collection[str]) -> bool:
        return self.model_copy(update={name: getattr(other, name) for name in but_for}).identity == other.identity


class Method(Model):
    """The `settings` of result.json. Its model is the first task's."""

    confidence: float
    nms_iou: float | None = None
    pairing: str
    """Or `UNPAIRED`."""
    labels: Literal["given", "projected", "none"]
    effects: dict[str, float] | None = None
    """None for no effects."""
    classes: str = ""
    real_classes: str = ""
    sim_classes: str = ""
    real_bits: int | None = None
    sim_bits: int | None = None
    tolerance: float
    time_offset: float
    align: str
    sim_flipped: str | None = None
    short_boxes: str | None = None
    tasks: list[TaskSpec] = []


class Source(Record):
    """One side of a stream. Paths only name it: data that has moved is the same data."""

    name: str
    path: str | None = None
    labels: str | None = None
    """Where the ground truth came from, if not from the source itself."""
    topics: dict[str, str] = {}
    content: dict[str, str] = {}
    """Fingerprints of a recording's images, labels, predictions, and poses that a simulator follows."""


class Stream(Record):
    real: Source
    sim: Source


class SimulatorSpec(Record):
    """What made the simulated side: "recorded", "topics", or a simulator that this package drives."""

    name: str
    scene: str | None = None
    scene_content: str | None = None
    values: dict[str, float] = {}
    """Its light and its sensor."""
    options: dict[str, str] = {}
    """How its camera is placed, and what else is fixed while it runs."""
    fitted_to: list[tuple[str, str]] = []
    """The name of each frame that the twin was fitted to, and the layout of its real rocks."""


class Criteria(Record):
    """How a run is judged. They change no score, so a saved run may be judged again by others."""

    waivers: dict[CheckName, float | None] = {}
    gate_limit: float | None = None
    second_labels: list[str] = []
    cpd: CpdParameters = CpdParameters()


class _Term(NamedTuple):
    name: str
    scope: Scope
    value: object
    shown: str = ""


class Spec(Record):
    method: Method | None = None
    streams: list[Stream] = []
    simulator: SimulatorSpec | None = None
    tag: str | None = None
    date: str | None = None
    """When the run began, in ISO 8601."""

    @property
    def inputs(self) -> dict[str, str]:
        """Where each stream's frames and labels came from, in a word."""
        inputs = {}
        for suffix, side, source in self._sources():
            inputs[f"{side}{suffix}"] = source.name
            if source.labels:
                inputs[f"{side}_labels{suffix}"] = source.labels
        return inputs

    @property
    def is_unpaired(self) -> bool:
        return bool(self.method and self.method.pairing == UNPAIRED)

    @property
    def tasks(self) -> list[TaskSpec]:
        """Release 0.1.0 had one, and did not name it."""
        if not self.method:
            return [TaskSpec(name="", backend="")]
        name = Path(self.method.model).name if self.method.model else GIVEN_DETECTIONS
        return self.method.tasks or [TaskSpec(name=name, **self.method.model_dump(include=set(Model.model_fields)))]

    def differences(self, other: Spec, scopes: Collection[Scope] = tuple(Scope)) -> dict[str, str]:
        """By name, each thing in `scopes` that both specs know and that is not the same."""
        theirs = {term.name: term for term in other._terms() if term.value is not None}
        return {
            term.name: f"{term.name} is {term.shown or term.value} and {twin.shown or twin.value}"
            for term in self._terms()
            if term.scope in scopes and term.value is not None
            if (twin := theirs.get(term.name)) and twin.value != term.value
        }

    def filled_from(self, other: Spec) -> Spec:
        """The same, with what only `other` knows. The two must not differ."""
        return Spec.model_validate(_filled(self.model_dump(), other.model_dump()))

    def without_images(self) -> Spec:
        """For a run that stopped at a damaged image, which the user is to mend."""
        described = self.model_dump()
        for stream in described["streams"]:
            for side in SIDES:
                stream[side]["content"].pop("images", None)
        return Spec.model_validate(described)

    def _sources(self) -> Iterator[tuple[str, Side, Source]]:
        for number, stream in enumerate(self.streams):
            for side in SIDES:
                yield f" {number}" if number else "", side, getattr(stream, side)

    def _terms(self) -> Iterator[_Term]:
        if method := self.method:
            yield from (_Term(name, scope, getattr(method, name)) for name, scope in _METHOD_SCOPES.items())
            yield _Term("effects", Scope.SIM, Effects(**method.effects).model_dump() if method.effects else "none")
            yield _Term("classes", Scope.REAL, repr(method.classes))
            yield _Term("real_classes", Scope.REAL, repr(method.real_classes))
            yield _Term("sim_classes", Scope.SIM, repr(method.sim_classes))
            further = [task.identity for task in method.tasks[1:]]
            yield _Term("the list of further tasks", Scope.FURTHER, further, ", ".join(further) or "empty")
        yield _Term("the number of streams", Scope.REAL, len(self.streams) or None)
        for suffix, side, source in self._sources():
            scope = Scope.REAL if side == "real" else Scope.SIM
            for part, topic in source.topics.items():
                yield _Term(f"the {side} {part} topic{suffix}", scope, topic)
            for part, content in source.content.items():
                where = source.labels if part == "labels" and source.labels else source.name
                yield _Term(f"the content of the {side} {part}{suffix}", scope, content, f"{content[:8]} ({where})")
        if simulator := self.simulator:
            yield _Term("simulator", Scope.SIM, simulator.name)
            yield _Term("scene", Scope.SIM, simulator.scene_content, f"{simulator.scene_content} ({simulator.scene})")
            for name, value in (simulator.values | simulator.options).items():
                yield _Term(name, Scope.SIM, value, str(value) or "unset")
        yield _Term("tag", Scope.SIM, self.tag)


_METHOD_SCOPES = {
    **dict.fromkeys(("model_sha256", "image_size", "confidence", "nms_iou", "backend", "precision"), Scope.METHOD),
    **dict.fromkeys(("pairing", "labels", "real_bits"), Scope.METHOD),
    **dict.fromkeys(("sim_bits", "tolerance", "time_offset", "align", "sim_flipped", "short_boxes"), Scope.SIM),
}


def in_words(differences: Mapping[str, str]) -> str:
    return "; ".join(differences.values())


def _filled(ours: Any, theirs: Any) -> Any:
    if isinstance(ours, dict) and isinstance(theirs, dict):
        return {key: _filled(ours.get(key), theirs.get(key)) for key in ours | theirs}
    if isinstance(ours, list) and isinstance(theirs, list) and theirs:
        return [_filled(mine, other) for mine, other in zip(ours, theirs, strict=True)] if ours else theirs
    return theirs if ours is None else ours
