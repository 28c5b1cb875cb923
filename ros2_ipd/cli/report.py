"""ipd report RUN"""

from pathlib import Path

from pydantic import Field
from tyro.conf import Positional

from ros2_ipd.cli.outcome import OutcomeOptions, conclude


class Options(OutcomeOptions):
    folder: Positional[Path] = Field(description="A run's folder, such as a monitor that was killed leaves.")


def run(options: Options) -> int:
    from ros2_ipd.report.page import write_report
    from ros2_ipd.run.run import Run

    saved = Run.open(options.folder)
    assert saved.folder
    result = saved.result()
    write_report(saved.folder.path, saved.tally, result)
    return conclude(result, options)
