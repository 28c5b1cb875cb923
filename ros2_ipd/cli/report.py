"""ipd report RUN"""

from pathlib import Path

from pydantic import Field
from tyro.conf import Positional

from ros2_ipd.cli.outcome import OutcomeOptions, conclude


class Options(OutcomeOptions):
    folder: Positional[Path] = Field(description="A run's folder, such as a monitor that was killed leaves.")


def run(options: Options) -> int:
    from ros2_ipd.files import write_whole
    from ros2_ipd.report.page import render_page
    from ros2_ipd.run.result import make_result
    from ros2_ipd.run.state import read_state

    tally, _ = read_state(options.folder)
    result = make_result(tally)
    write_whole(
        (options.folder if options.folder.is_dir() else options.folder.parent) / "report.html",
        render_page(tally, result),
    )
    return conclude(result, options)
