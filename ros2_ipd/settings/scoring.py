"""The settings of scoring."""

from pathlib import Path
from typing import Literal

from pydantic import Field, model_validator

from ros2_ipd.errors import IpdError
from ros2_ipd.settings.base import Paths, Settings
from ros2_ipd.settings.judging import JudgingSettings
from ros2_ipd.settings.rendering import CameraSettings
from ros2_ipd.settings.twin import TwinSettings

Side = Literal["real", "sim"]
SIDES: tuple[Side, Side] = ("real", "sim")
Part = Literal["image", "truth", "detections"]
BOX_PARTS: tuple[Part, Part] = ("truth", "detections")
Key = tuple[Side, Part]
"""One of the scorer's inputs."""
CONTACT_SHEET = "contact_sheet.jpg"
DEFAULT_TOPICS = {
    "image": "image_raw",
    "truth": "ground_truth",
    "detections": "detections",
    "pose": "pose",
    "info": "camera_info",
}


class DetectorSettings(Settings):
    model: Paths = Field([], description="A YOLO .pt, .onnx or OpenVINO model, or several. Default: the shipped one.")
    image_size: int | None = Field(None, ge=32, le=8192, description="The detector's input side. Default: as trained.")
    confidence: float = Field(0.25, gt=0, lt=1, description="Detections must be more confident than this.")
    nms_iou: float = Field(0.45, gt=0, le=1, description="Of two detections that overlap more, the weaker is dropped.")
    backend: Literal["auto", "openvino", "torch"] = Field("auto", description="auto: torch on CUDA, else OpenVINO.")
    precision: Literal["auto", "f32"] = Field("auto", description="auto: 16 bits where the hardware has them.")

    def require_one_model(self) -> None:
        if len(self.model) > 1:
            raise IpdError(f"--model is given {len(self.model)} times, and this command runs one.")


class LabelSettings(Settings):
    labels: Literal["given", "projected", "none"] = Field(
        "given", description="projected: the real ground truth comes from a surveyed scene. none: measure agreement."
    )


class ScoringSettings(LabelSettings, DetectorSettings):
    predictions: bool = Field(False, description="Use the detections in the input, and run no detector.")
    unpaired: bool = Field(False, description="The sides show different scenes: compare rocks in like contexts.")
    pair_by: Literal["geometry", "id", "published"] = Field(
        "geometry", description="Pair rocks by their layout, by the labels' ids, or by the report's RANSAC."
    )
    classes: str = Field("", description="Rename label classes, as in '1=rock,shadow='. An empty name drops a class.")
    real_classes: str = Field("", description="The same for the real labels alone.")
    sim_classes: str = Field("", description="The same for the simulated labels alone.")
    real_bits: int | None = Field(
        None, ge=8, le=16, description="Bits used in 16-bit real images. Default: one scale for both sides."
    )
    sim_bits: int | None = Field(None, ge=8, le=16, description="Bits used in 16-bit simulated images.")
    sim_effects: Path | None = Field(
        None, description="An effects.yaml of `ipd tune`, to apply to the simulated images."
    )

    sim_flipped: Literal["none", "image", "all"] = Field(
        "none", description="What the simulator sends upside down: its image, as Chrono does, or all, with its boxes."
    )

    @model_validator(mode="after")
    def _without_conflicts(self) -> "ScoringSettings":
        if self.unpaired and self.labels != "given":
            raise IpdError(f"Unpaired sets need labels of their own on both sides, and labels is {self.labels}.")
        if self.predictions and len(self.model) > 1:
            raise IpdError("With predictions no detector runs, so leave out either that or the models.")
        return self

    @property
    def box_parts(self) -> list[Part]:
        """What a frame needs on each side, besides its image."""
        parts: list[Part] = []
        if self.labels != "none":
            parts.append("truth")
        if self.predictions:
            parts.append("detections")
        return parts

    @property
    def parts_beside_a_simulator(self) -> list[Part]:
        """What a real frame needs, where a simulator in the loop gives the projected ground truth."""
        return [part for part in self.box_parts if not (part == "truth" and self.labels == "projected")]

    @property
    def given_bits(self) -> dict[Side, int]:
        return {side: bits for side, bits in zip(SIDES, (self.real_bits, self.sim_bits), strict=True) if bits}

    @property
    def input_keys(self) -> list[Key]:
        parts: list[Part] = ["image", *self.box_parts]
        return [(side, part) for part in parts for side in SIDES]


class TopicSettings(Settings):
    real_image: str | None = Field(None, description="Topic of real images. Default: real/image_raw.")
    real_truth: str | None = Field(None, description="Topic of real ground truth. Default: real/ground_truth.")
    real_detections: str | None = Field(None, description="Topic of real detections. Default: real/detections.")
    real_pose: str | None = Field(None, description="Topic of the real PoseStamped or Odometry. Default: real/pose.")
    real_info: str | None = Field(None, description="Topic of the real CameraInfo. Default: real/camera_info.")
    sim_image: str | None = Field(None, description="Topic of simulated images. Default: sim/image_raw.")
    sim_truth: str | None = Field(None, description="Topic of simulated ground truth. Default: sim/ground_truth.")
    sim_detections: str | None = Field(None, description="Topic of simulated detections. Default: sim/detections.")
    sim_pose: str | None = Field(None, description="Topic of the simulated pose, in a bag. Default: sim/pose.")

    def chosen_topic(self, side: Side, part: str) -> str | None:
        """The topic that the user named, if any. `part` is a key of `DEFAULT_TOPICS`."""
        topic: str | None = getattr(self, f"{side}_{part}", None)
        return topic

    def topic(self, side: Side, part: str) -> str:
        """The topic to subscribe to."""
        return self.chosen_topic(side, part) or f"{side}/{DEFAULT_TOPICS[part]}"


class StreamSettings(TopicSettings, ScoringSettings):
    """What it takes to turn messages into scores."""

    tolerance: float = Field(0.02, ge=0, le=3600, description="Seconds by which the stamps of one frame may differ.")
    time_offset: float = Field(0.0, gt=-4e9, lt=4e9, description="Seconds added to simulated stamps.")
    align: Literal["stamp", "first", "index"] = Field(
        "stamp", description="Match frames by stamp, by stamp since each side's first frame, or by their order."
    )
    short_boxes: Literal["auto", "none", "sim", "both"] = Field(
        "auto",
        description="Whose ground-truth topic ends its boxes a pixel early. auto: sim, if it looks like Gazebo's.",
    )

    def has_short_boxes(self, side: Side) -> bool | None:
        """None where each message must tell."""
        if self.short_boxes == "auto":
            return None if side == "sim" else False
        return self.short_boxes in (side, "both")


class RecordingSettings(StreamSettings):
    """The same for folders and bags."""

    real_labels: Paths = Field([], description="YOLO, COCO or VOC labels for the real frames; or one for each stream.")
    sim_labels: Paths = Field(
        [], description="YOLO, COCO or VOC labels for the simulated frames; or one for each stream."
    )


class TagSettings(Settings):
    tag: str | None = Field(None, max_length=200, description="Names the run, as a simulator's version would.")


class TwinRunSettings(CameraSettings, TwinSettings, RecordingSettings):
    """Recordings, whose simulated side may be rendered."""

    def refuse_settings_of_a_twin(self, *others: str) -> None:
        """Without a scene they would be ignored."""
        for name in (*TwinSettings.model_fields, *CameraSettings.model_fields, *others):
            if getattr(self, name) != type(self).model_fields[name].default:
                raise IpdError(
                    f"--{name.replace('_', '-')} is for a simulated side that is rendered. Give --scene too."
                )


class CacheSettings(Settings):
    no_cache: bool = Field(False, description="Neither reuse nor keep the real frames' detections.")


class TuneSettings(CacheSettings, TwinRunSettings):
    frames: int = Field(40, ge=1, le=1000, description="The most frames to use; they are held in memory.")
    trials: int = Field(120, ge=0, description="Sets of effects to try on finished pictures.")


class OfflineSettings(CacheSettings, JudgingSettings, TagSettings, TwinRunSettings):
    """Those of `ipd score`."""

    out: Path | None = Field(None, description="Write the result, the table of rocks and report.html here.")
    resume: bool = Field(False, description="Carry on from the unfinished run in --out.")
    skip_bad: bool = Field(False, description="Count damaged image and label files, as in a bag, instead of stopping.")
    cluster: str | None = Field(None, description="The address of a Dask scheduler whose workers see the same files.")

    keep_sim: Path | None = Field(None, description="With --scene, also write the rendered frames to this folder.")

    @property
    def strict(self) -> bool:
        return not self.skip_bad
