"""The settings of the verdict."""

import math
from typing import Literal, NamedTuple, get_args

from pydantic import Field, field_validator

from ros2_ipd.errors import IpdError
from ros2_ipd.settings.base import Paths, Settings, Words

CheckName = Literal["scores", "rocks", "coverage", "look", "false_detections", "classes", "stretches"]
CHECK_NAMES: tuple[CheckName, ...] = get_args(CheckName)


class CpdParameters(NamedTuple):
    """As published."""

    patch: int = 64
    margin: float = 1.5
    similarity: float = 0.9


class JudgingSettings(Settings):
    second_labels: Paths = Field([], description="Some real frames as a second person labelled them.")
    waive: Words = Field([], description="CHECK sets a check aside, and CHECK=LIMIT loosens it, on the record.")
    cpd_patch: int | None = Field(None, ge=2, le=1024, description="The side of a context in the CPD. Default: 64 px.")
    cpd_margin: float | None = Field(None, ge=1, le=100, description="It is blank past this many boxes. Default: 1.5.")
    cpd_similarity: float | None = Field(
        None, gt=0, lt=1, description="The IoU above which two are alike. Default: 0.9."
    )

    @field_validator("waive")
    @classmethod
    def _readable(cls, words: list[str]) -> list[str]:
        parse_waivers(words)
        return words

    @property
    def waivers(self) -> dict[CheckName, float | None]:
        return parse_waivers(self.waive)

    def cpd_over(self, others: CpdParameters) -> CpdParameters:
        """Those that are given, and the `others` for the rest."""
        return CpdParameters(
            self.cpd_patch or others.patch, self.cpd_margin or others.margin, self.cpd_similarity or others.similarity
        )


def parse_waivers(words: list[str]) -> dict[CheckName, float | None]:
    """Each check's looser limit, or None to set it aside."""
    waivers: dict[CheckName, float | None] = {}
    for word in ",".join(words).split(",") if words else ():
        name, has_limit, limit = (part.strip() for part in word.partition("="))
        name = name.lower().replace("-", "_")
        if name not in CHECK_NAMES:
            raise IpdError(
                f"waive: {word!r} is no check. They are {', '.join(CHECK_NAMES[1:])}, as in look or look=1.5."
            )
        if name == "scores":
            raise IpdError("waive: scores cannot be waived. --max-ipd says how large a gap a gate accepts.")
        waivers[name] = _limit(word, limit) if has_limit else None
    return waivers


def _limit(word: str, text: str) -> float:
    try:
        limit = float(text)
    except ValueError:
        limit = math.nan
    if not 0 < limit < math.inf:
        raise IpdError(f"waive: the limit in {word!r} must be a number above 0.")
    return limit
