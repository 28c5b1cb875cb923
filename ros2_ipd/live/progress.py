"""Where a scorer or a player stands in a run: the content of msg/RunState.msg."""

import json
from typing import Any

from ros2_ipd.run.format_1 import upgrade_spec
from ros2_ipd.run.spec import Record, Spec
from ros2_ipd.scoring.survey import Survey
from ros2_ipd.skips import Skip

OWN_FIELDS = {"run_id", "sequence", "skipped", "listening", "finished", "stopped", "trouble"}
"""The message has these. The rest travel in its description."""


class Progress(Record):
    run_id: str
    sequence: int = 0
    skipped: dict[Skip, int] = {}
    listening: bool = False
    finished: bool = False
    stopped: bool = False
    trouble: str = ""

    graph_id: str = ""
    spec: Spec = Spec()
    notes: list[str] = []
    doubts: list[str] = []
    stream: int = 0
    survey: Survey | None = None
    """From the player, for the stream that it is about to send."""
    received: int = 0
    answered: int = 0
    """Real images that have reached the scorer, and frames that it has scored or given up on."""
    unanswered: int = 0
    """Real images since the simulator's last."""
    bits_measured: bool = False
    """Whether the spec's bit depths come from a live frame, and so may differ in a restarted scorer."""
    class_revisions: int = 0
    """How often a live frame has shown that those before it were scored under the wrong class."""

    @property
    def description(self) -> str:
        content = self.model_dump(mode="json", exclude=OWN_FIELDS)
        return json.dumps({"settings": content["spec"]["method"] or {}, "inputs": self.spec.inputs, **content})

    @classmethod
    def from_description(cls, description: str, **fields: Any) -> "Progress":
        content = json.loads(description)
        if "spec" not in content:  # format 1
            content |= {"spec": upgrade_spec(content["settings"], content["inputs"]), "survey": None}
        return cls.model_validate(content | fields)
