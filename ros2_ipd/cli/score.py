"""ipd score REAL SIM, ipd score BAG, ipd score REAL --scene SCENE"""

from pathlib import Path

from pydantic import Field
from tyro.conf import Positional

from ros2_ipd.cli.outcome import Outcome, OutcomeOptions
from ros2_ipd.cli.repeatable import JudgingOptions, RecordingOptions
from ros2_ipd.settings.scoring import OfflineSettings


class Options(OutcomeOptions, JudgingOptions, RecordingOptions, OfflineSettings):
    sources: Positional[list[Path]] = Field(
        description="REAL SIM, each a folder or a bag; or one bag with both sides. Repeat REAL SIM for a campaign. "
        "With --scene, REAL alone."
    )


def run(options: Options) -> int:
    from ros2_ipd.api import score_and_report

    outcome = Outcome(options)
    given = options.model_dump(include=set(OfflineSettings.model_fields)) | outcome.settings_of_the_baseline
    return outcome.conclude(*score_and_report(options.sources, OfflineSettings(**given), options.max_ipd))
