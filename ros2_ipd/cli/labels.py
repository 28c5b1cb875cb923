"""The flags that may be given once for each stream."""

from pathlib import Path

from pydantic import Field
from tyro.conf import UseAppendAction

from ros2_ipd.settings.scoring import RecordingSettings

_FIELDS = RecordingSettings.model_fields


class LabelOptions(RecordingSettings):
    """Each takes one path at a time, so that it does not swallow the sources after it."""

    real_labels: UseAppendAction[list[Path]] = Field([], description=_FIELDS["real_labels"].description)
    sim_labels: UseAppendAction[list[Path]] = Field([], description=_FIELDS["sim_labels"].description)
