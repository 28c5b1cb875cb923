"""ipd report RUN"""

from pathlib import Path

from pydantic import Field
from tyro.conf import Positional

from ros2_ipd.cli.outcome import Outcome, OutcomeOptions
from ros2_ipd.cli.repeatable import JudgingOptions


class Options(OutcomeOptions, JudgingOptions):
    folder: Positional[Path] = Field(description="A run's folder, such as a monitor that was killed leaves.")


def run(options: Options) -> int:
    from ros2_ipd.report.page import write_report
    from ros2_ipd.run.run import Run
    from ros2_ipd.run.second_labels import SecondLabels

    outcome, saved = Outcome(options), Run.open(options.folder)
    assert saved.folder
    second_labels = SecondLabels(options.second_labels) if options.second_labels else None
    saved.judge_by(options, options.max_ipd, second_labels)
    result = saved.result(final=True)
    write_report(saved.folder.path, saved, result)
    return outcome.conclude(saved, result)
