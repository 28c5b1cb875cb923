"""ipd score REAL SIM, ipd score BAG"""

from pathlib import Path

from pydantic import Field
from tyro.conf import Positional

from ros2_ipd.cli.outcome import OutcomeOptions, conclude
from ros2_ipd.settings.scoring import RecordingSettings


class Options(OutcomeOptions, RecordingSettings):
    sources: Positional[list[Path]] = Field(
        description="REAL SIM, each a folder or a bag; or one bag with both sides. Repeat REAL SIM for a campaign."
    )
    out: Path | None = Field(None, description="Write result.json, pairs.csv and report.html here.")
    resume: bool = Field(False, description="Carry on from the unfinished run in --out.")
    skip_bad: bool = Field(False, description="Count damaged image and label files, as in a bag, instead of stopping.")
    cluster: str | None = Field(None, description="The address of a Dask scheduler whose workers see the same files.")


def run(options: Options) -> int:
    from ros2_ipd.run.offline import score_sources

    settings = RecordingSettings(**options.model_dump(include=set(RecordingSettings.model_fields)))
    result = score_sources(
        options.sources, settings, options.out, options.resume, not options.skip_bad, options.cluster
    )
    return conclude(result, options)
