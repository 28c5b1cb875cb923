"""Every setting, once: these classes give the flags, the ROS parameters and the launch arguments
their names, defaults and help."""

import difflib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from ros2_ipd.errors import IpdError

Side = Literal["real", "sim"]
SIDES: tuple[Side, Side] = ("real", "sim")
DEFAULT_TOPICS = {"image": "image_raw", "truth": "ground_truth", "detections": "detections", "pose": "pose"}


class Settings(BaseModel):
    """Checked, frozen values."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True, defer_build=True
    )


class DetectorSettings(Settings):
    model: Path | None = Field(None, description="A YOLOv5 .pt, .onnx or OpenVINO model. Default: the shipped one.")
    image_size: int | None = Field(None, ge=32, le=8192, description="The detector's input side. Default: as trained.")
    confidence: float = Field(0.25, gt=0, lt=1, description="Detections must be more confident than this.")
    nms_iou: float = Field(0.45, gt=0, le=1, description="Of two detections that overlap more, the weaker is dropped.")
    backend: Literal["auto", "openvino", "torch"] = Field("auto", description="auto: torch on CUDA, else OpenVINO.")
    precision: Literal["auto", "f32"] = Field("auto", description="auto: 16 bits where the hardware has them.")


class ScoringSettings(DetectorSettings):
    predictions: bool = Field(False, description="Use the detections in the input, and run no detector.")
    pair_by: Literal["geometry", "id", "published"] = Field(
        "geometry", description="Pair rocks by their layout, by the labels' ids, or by the report's RANSAC."
    )
    classes: str = Field("", description="Rename label classes, as in '1=rock,shadow='. An empty name drops a class.")
    real_bits: int | None = Field(None, ge=8, le=16, description="Bits used in 16-bit real images. Default: measured.")
    sim_bits: int | None = Field(None, ge=8, le=16, description="Bits used in 16-bit simulated images.")


class TopicSettings(Settings):
    real_image: str | None = Field(None, description="Topic of real images. Default: real/image_raw.")
    real_truth: str | None = Field(None, description="Topic of real ground truth. Default: real/ground_truth.")
    real_detections: str | None = Field(None, description="Topic of real detections. Default: real/detections.")
    real_pose: str | None = Field(None, description="Topic of the real PoseStamped or Odometry. Default: real/pose.")
    sim_image: str | None = Field(None, description="Topic of simulated images. Default: sim/image_raw.")
    sim_truth: str | None = Field(None, description="Topic of simulated ground truth. Default: sim/ground_truth.")
    sim_detections: str | None = Field(None, description="Topic of simulated detections. Default: sim/detections.")
    sim_pose: str | None = Field(None, description="Topic of the simulated pose, in a bag. Default: sim/pose.")

    def chosen_topic(self, side: Side, part: str) -> str | None:
        """The topic that the user named, if any. `part` is a key of `DEFAULT_TOPICS`."""
        topic: str | None = getattr(self, f"{side}_{part}")
        return topic

    def topic(self, side: Side, part: str) -> str:
        """The topic to subscribe to."""
        return self.chosen_topic(side, part) or f"{side}/{DEFAULT_TOPICS[part]}"


class StreamSettings(ScoringSettings, TopicSettings):
    """What it takes to turn messages into scores."""

    tolerance: float = Field(0.02, ge=0, le=3600, description="Seconds by which the stamps of one frame may differ.")
    time_offset: float = Field(0.0, gt=-4e9, lt=4e9, description="Seconds added to simulated stamps.")
    align: Literal["stamp", "first", "index"] = Field(
        "stamp", description="Match frames by stamp, by stamp since each side's first frame, or by their order."
    )


class RecordingSettings(StreamSettings):
    """The same for folders and bags."""

    real_labels: Path | None = Field(None, description="YOLO or COCO labels to use for the real frames.")
    sim_labels: Path | None = Field(None, description="YOLO or COCO labels to use for the simulated frames.")


class SourceSettings(Settings):
    bag: Path | None = Field(None, description="Replay this bag, which holds both sides, and exit.")
    real: Path | None = Field(None, description="Replay this bag or folder as the real side, and exit.")
    sim: Path | None = Field(None, description="Replay this bag or folder as the simulated side.")

    @property
    def sources(self) -> list[Path]:
        """What to replay: nothing, one bag, or the real and the simulated side."""
        return [source for source in (self.real, self.bag, self.sim) if source]


class PlayerSettings(SourceSettings, RecordingSettings):
    rate: float = Field(0.0, ge=0, description="Replay speed: 1 is as recorded, and 0 as fast as it is scored.")


class ScorerSettings(SourceSettings, StreamSettings):
    queue_megabytes: int = Field(2048, ge=1, description="Memory for messages that wait to be matched or scored.")


class MonitorSettings(SourceSettings):
    out: Path | None = Field(None, description="Folder for the results. Default: a new one under ~/.ros/ipd.")
    resume: bool = Field(False, description="Carry on from the results in the output folder.")
    window: int = Field(100, ge=10, le=10_000, description="Frames in the sliding window.")
    alarm_ipd: float = Field(0.1, gt=0, le=1, description="Raise the alarm when the window's IPD is above this.")
    page_port: int | None = Field(None, ge=1, le=65535, description="Serve a live page on this port.")
    page_host: str = Field("127.0.0.1", description="The address that the live page listens on.")


class LiveSettings(MonitorSettings, PlayerSettings, ScorerSettings):
    """Everything that the nodes of validate.launch.py take."""


NODES: dict[str, type[Settings]] = {"scorer": ScorerSettings, "monitor": MonitorSettings, "player": PlayerSettings}
NODE_PARAMETERS = {name for kind in NODES.values() for name in kind.model_fields}
Model = TypeVar("Model", bound=BaseModel)


def parse(kind: type[Model], values: Mapping[str, Any], source: object) -> Model:
    """Check `values`, and say in one line what is wrong with them."""
    refuse_unknown(values, kind.model_fields, source)
    try:
        return kind.model_validate(values)
    except ValidationError as error:
        raise IpdError(f"{source}: {explain(error)}") from None


def explain(error: ValidationError) -> str:
    """The first fault that pydantic found."""
    fault = error.errors()[0]
    return f"{'.'.join(map(str, fault['loc']))} is {str(fault['input'])[:60]!r}. {fault['msg']}."


def refuse_unknown(names: Iterable[str], known: Iterable[str], source: object) -> None:
    """Raise for a misspelt setting, with the nearest real one."""
    for name in names:
        if name not in known:
            near = difflib.get_close_matches(str(name), list(known), 1, 0.4)
            raise IpdError(f"{source}: there is no setting {name!r}." + (f" Did you mean {near[0]!r}?" if near else ""))
