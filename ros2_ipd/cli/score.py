"""ipd score REAL SIM, ipd score BAG, ipd score REAL --scene SCENE"""

from contextlib import closing
from pathlib import Path

from pydantic import Field
from tyro.conf import Positional

from ros2_ipd.cli.outcome import OutcomeOptions, conclude
from ros2_ipd.cli.repeatable import JudgingOptions, LabelOptions
from ros2_ipd.settings.scoring import OfflineSettings


class Options(OutcomeOptions, JudgingOptions, LabelOptions, OfflineSettings):
    sources: Positional[list[Path]] = Field(
        description="REAL SIM, each a folder or a bag; or one bag with both sides. Repeat REAL SIM for a campaign. "
        "With --scene, REAL alone."
    )


def run(options: Options) -> int:
    from ros2_ipd.run.offline import score_sources

    settings = OfflineSettings(**options.model_dump(include=set(OfflineSettings.model_fields)))
    with closing(score_sources(options.sources, settings, options.max_ipd)) as scored:
        result = scored.save(final=True)
        if options.out:
            from ros2_ipd.report.page import write_report

            write_report(options.out, scored.tally, result)
    return conclude(result, options)
