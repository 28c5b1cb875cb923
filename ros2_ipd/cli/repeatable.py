"""The flags that may be given several times. Each takes one word at a time, so that it does not swallow the sources."""

from pathlib import Path

from pydantic import Field
from tyro.conf import UseAppendAction

from ros2_ipd.settings.judging import JudgingSettings
from ros2_ipd.settings.scoring import DetectorSettings, RecordingSettings

_FIELDS = RecordingSettings.model_fields | JudgingSettings.model_fields


class ModelOptions(DetectorSettings):
    model: UseAppendAction[list[Path]] = Field([], description=_FIELDS["model"].description)


class RecordingOptions(ModelOptions, RecordingSettings):
    real_labels: UseAppendAction[list[Path]] = Field([], description=_FIELDS["real_labels"].description)
    sim_labels: UseAppendAction[list[Path]] = Field([], description=_FIELDS["sim_labels"].description)


class JudgingOptions(JudgingSettings):
    second_labels: UseAppendAction[list[Path]] = Field([], description=_FIELDS["second_labels"].description)
    waive: UseAppendAction[list[str]] = Field([], description=_FIELDS["waive"].description)
