"""The parameters of each node."""

from pathlib import Path
from typing import Any

from pydantic import Field, field_validator

from ros2_ipd.errors import IpdError
from ros2_ipd.settings.base import Settings
from ros2_ipd.settings.judging import JudgingSettings
from ros2_ipd.settings.rendering import CameraSettings, FoldSettings
from ros2_ipd.settings.scoring import (
    DEFAULT_TOPICS,
    LabelSettings,
    Part,
    RecordingSettings,
    Side,
    StreamSettings,
    TagSettings,
    TopicSettings,
)
from ros2_ipd.settings.twin import SceneSettings, TwinSettings


class SourceSettings(SceneSettings):
    graph_id: str = Field("", description="Nodes heed only those with the same id. Default: a new one for each launch.")
    play: list[Path] = Field([], description="Replay what `ipd score` takes, and exit: a bag, or REAL SIM pairs.")
    bag: Path | None = Field(
        None, description="Replay this bag and exit. It holds both sides, unless another is given."
    )
    real: Path | None = Field(None, description="Replay this bag or folder as the real side, and exit.")
    sim: Path | None = Field(None, description="Replay this bag or folder as the simulated side.")
    lock_step: bool = Field(
        False, description="Replay the real side only, and wait for a simulator's frame at each pose."
    )

    @field_validator("play", mode="before")
    @classmethod
    def _from_text(cls, value: Any) -> Any:
        """A launch argument is text, such as [day1, sim1]."""
        if isinstance(value, str):
            return [word.strip(" '\"") for word in value.strip("[] ").split(",") if word.strip()]
        return value

    @property
    def sources(self) -> list[Path]:
        """What to replay: nothing, one bag, or a real and a simulated source for each stream."""
        named = [source for source in (self.real, self.bag, self.sim) if source]
        if named and self.play:
            raise IpdError("Name what to replay with play, or with bag, real and sim, and not both ways.")
        return self.play or named

    @property
    def replayed(self) -> tuple[Side, ...]:
        """The sides that the player publishes."""
        if not self.sources:
            return ()
        return ("real",) if self.lock_step or self.scene else ("real", "sim")


class GraphTopics(SourceSettings, TopicSettings):
    def live_topic(self, side: Side, part: str) -> str:
        """For a replayed side, the topic settings name what is in the bag, and the graph uses the defaults."""
        return f"{side}/{DEFAULT_TOPICS[part]}" if side in self.replayed else self.topic(side, part)


class DepthSource(Settings):
    supersampled_depth: str | None = Field(None, description="Fold this depth topic, in place of rendering a scene.")


class PlayerSettings(DepthSource, CameraSettings, GraphTopics, RecordingSettings):
    rate: float = Field(0.0, ge=0, description="Replay speed: 1 is as recorded, and 0 as fast as it is scored.")
    ask_again: float = Field(10.0, ge=0, description="In lock step, seconds before a pose is sent again. 0: never.")
    depth: bool = Field(False, description="Start bundled_depth too.")

    @property
    def recorded_parts(self) -> list[Part]:
        """The boxes that come from the recording."""
        return self.box_parts if "sim" in self.replayed else self.parts_beside_a_simulator

    @property
    def renders_depth(self) -> bool:
        """Whether bundled_depth answers each pose, as a simulator does."""
        return self.depth and not self.supersampled_depth


class ScorerSettings(TagSettings, GraphTopics, StreamSettings):
    queue_megabytes: int = Field(2048, ge=1, description="Memory for messages that wait to be matched or scored.")
    max_wait: float = Field(0.2, gt=0, description="Seconds that a frame may wait its turn while newer ones come.")


class MonitorSettings(JudgingSettings, SourceSettings):
    out: Path | None = Field(None, description="Folder for the results. Default: a new one under ~/.ros/ipd.")
    resume: bool = Field(False, description="Carry on from the results in the output folder.")
    window: int = Field(100, ge=10, le=10_000, description="Frames in the sliding window.")
    alarm_ipd: float = Field(0.1, gt=0, le=1, description="Raise the alarm when the window's IPD is above this.")
    alarm_agreement: float = Field(0.5, gt=0, lt=0.95, description="With no labels, when its agreement is below this.")
    page_port: int | None = Field(None, ge=1, le=65535, description="Serve a live page on this port.")
    page_host: str = Field("127.0.0.1", description="The address that the live page listens on.")


class ViewSettings(CameraSettings, GraphTopics, TwinSettings):
    """A node that renders what the real camera sees."""


class SimCameraSettings(ViewSettings, LabelSettings):
    """With projected labels, its boxes are the real ground truth too."""


class DepthSettings(DepthSource, FoldSettings, ViewSettings):
    supersampled_image: str | None = Field(None, description="The colour topic that goes with it.")
    supersampled_info: str | None = Field(None, description="The CameraInfo topic that goes with it.")


class LiveSettings(DepthSettings, SimCameraSettings, MonitorSettings, PlayerSettings, ScorerSettings):
    """Everything that the nodes of validate.launch.py take."""


NODES: dict[str, type[Settings]] = {
    "scorer": ScorerSettings,
    "monitor": MonitorSettings,
    "player": PlayerSettings,
    "sim_camera": SimCameraSettings,
    "bundled_depth": DepthSettings,
}
NODE_PARAMETERS = set(LiveSettings.model_fields)
