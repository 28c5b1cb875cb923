"""The settings of a twin, and twin.yaml, which holds those that `ipd tune` has fitted."""

import io
import os
from pathlib import Path
from typing import Any

from pydantic import Field, model_validator
from ruamel.yaml import YAML

from ros2_ipd.errors import IpdError
from ros2_ipd.files import read_yaml
from ros2_ipd.settings.base import Settings, parse, refuse_unknown
from ros2_ipd.settings.rendering import SUN_PLACE, Effects, SimulatorSettings, Sun

FORMAT = 1
Triple = tuple[float, float, float]


class Offset(Settings):
    """Where the camera is, from where it was said to be: forward, left and up, in metres; then roll, pitch and yaw."""

    position: Triple = (0, 0, 0)
    rpy_degrees: Triple = (0, 0, 0)


class CameraError(Offset):
    focal_scale: float = Field(1.0, gt=0.1, lt=10)
    k1: float = Field(0.0, gt=-10, lt=10)
    """Added to the calibration's."""


class FittedFrame(Offset):
    """Its offset comes on top of the camera's."""

    name: str
    stamp: int = 0
    pose: tuple[float, float, float, float, float, float, float]
    """As it was given."""
    rocks: str = Field(pattern=r"^((-?\d+(\.\d+)? ){2}-?\d+(\.\d+)?(, |$))+$")
    """The layout of its real labels, by which the view is known again under any name."""


class _Picture(Effects, Sun, SimulatorSettings):
    colour: bool = Field(False, description="Render bgr8 in place of mono8.")


class Fit(Settings):
    """The content of twin.yaml."""

    settings: dict[str, Any] = {}
    """They stand at the top level of the file, under their own names."""
    scene_content: str = ""
    camera: CameraError = CameraError()
    parameters: dict[str, float] = {}
    """The simulator's own, which no setting names."""
    fitted_to: list[FittedFrame] = []

    def changed(self, **values: Any) -> "Fit":
        """With these settings and parameters."""
        settings = {name: values.pop(name) for name in list(values) if name in _Picture.model_fields}
        return self.model_copy(update={"settings": self.settings | settings, "parameters": self.parameters | values})


class SceneSettings(Settings):
    scene: str | None = Field(
        None, description="Render this: a scene YAML, a mesh, a folder of meshes, an SDF world, lunar:SEED or cubes."
    )
    twin: Path | None = Field(None, description="A twin.yaml of `ipd tune`. Settings that you give override its own.")

    @model_validator(mode="before")
    @classmethod
    def _from_the_twin(cls, given: Any) -> Any:
        if not (isinstance(given, dict) and given.get("twin")) or cls.model_fields.keys() <= given.keys():
            return given
        fitted = read_twin(Path(given["twin"])).settings
        if given.get("lamp") or given.keys() & SUN_PLACE:  # another light in its place
            fitted = {name: fitted[name] for name in fitted.keys() - ({*SUN_PLACE} if given.get("lamp") else {"lamp"})}
        return {name: value for name, value in fitted.items() if name in cls.model_fields} | given


class TwinSettings(_Picture, SceneSettings):
    effects_file: Path | None = Field(
        None, description="An effects.yaml of `ipd tune`, to apply to each rendered image."
    )

    @model_validator(mode="after")
    def _effects_apply_once(self) -> "TwinSettings":
        if self.effects_file and getattr(self, "sim_effects", None):
            raise IpdError("effects_file and sim_effects would both act on each simulated picture. Give one.")
        return self


def read_twin(path: Path) -> Fit:
    """Its scene, and a simulator's file, are named from where it lies."""
    content = read_yaml(path := path.expanduser())
    if "format" not in content or "scene" not in content:
        raise IpdError(f"{path} is no twin.yaml: it lacks `format` or `scene`. An effects.yaml goes to --sim-effects.")
    if str(content.pop("format")) != str(FORMAT):
        raise IpdError(f"{path} is not in format {FORMAT}, which this release reads.")
    sections = Fit.model_fields.keys() - {"settings"}
    refuse_unknown(content, {"scene", *sections, *_Picture.model_fields}, path)
    own = {name: value for name in sections if (value := content.pop(name, None)) is not None}
    scene = str(content.pop("scene"))
    settings = parse(_Picture, content, path).model_dump(exclude_unset=True)
    settings["scene"] = _beside(scene, path.parent)
    if "simulator" in settings:
        module, colon, name = settings["simulator"].rpartition(":")
        settings["simulator"] = f"{_beside(module, path.parent) if module.endswith('.py') else module}{colon}{name}"
    return parse(Fit, {"settings": settings, **own}, path)


def format_twin(fit: Fit, folder: Path) -> str:
    """The text of a twin.yaml in `folder`."""
    defaults = {name: field.default for name, field in _Picture.model_fields.items() if name != "simulator"}
    settings = {name: value for name, value in fit.settings.items() if value != defaults.get(name)}
    settings["scene"] = _from(folder, settings["scene"])
    module, colon, name = settings["simulator"].rpartition(":")
    settings["simulator"] = f"{_from(folder, module) if module.endswith('.py') else module}{colon}{name}"
    sections = fit.model_dump(mode="json", exclude={"settings"}, exclude_defaults=True)
    yaml, text = YAML(typ="safe"), io.StringIO()
    yaml.sort_base_mapping_type_on_output = False  # type: ignore[assignment]
    yaml.default_flow_style, yaml.width = False, 2**16
    yaml.representer.add_representer(tuple, lambda writer, row: writer.represent_sequence(SEQUENCE, row, True))
    yaml.dump(_with_rows({"format": FORMAT, **settings, **sections}), text)
    return text.getvalue()


SEQUENCE = "tag:yaml.org,2002:seq"


def _with_rows(value: Any) -> Any:
    """Lists of numbers become tuples, which are written on one line."""
    if isinstance(value, dict):
        return {key: _with_rows(own) for key, own in value.items()}
    if isinstance(value, list):
        return [_with_rows(own) for own in value] if isinstance(value[0], dict) else tuple(value)
    return value


def _beside(name: str, folder: Path) -> str:
    """A path starts with a dot or a slash. Any other name, such as lunar:3, is a path only if there is such a file."""
    path = folder.resolve() / Path(name.replace("\\", "/")).expanduser()
    return os.path.normpath(path) if name.startswith((".", "/", "~")) or path.exists() else name


def _from(folder: Path, name: str) -> str:
    path = Path(name).expanduser()
    if not path.exists():
        return name
    relative = os.path.relpath(path.resolve(), folder.resolve())
    return relative if relative.startswith(".") else f"./{relative}"
