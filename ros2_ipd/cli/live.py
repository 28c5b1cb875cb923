"""ipd live [--play SOURCE...]"""

from pathlib import Path

from pydantic import Field

from ros2_ipd.cli.outcome import Outcome, OutcomeOptions
from ros2_ipd.cli.repeatable import JudgingOptions, RecordingOptions
from ros2_ipd.settings.nodes import LiveSettings


class Options(OutcomeOptions, JudgingOptions, RecordingOptions, LiveSettings):
    namespace: str = Field("", description="The nodes' namespace; give each camera its own.")
    params_file: Path | None = Field(None, description="A ROS parameter file. Flags override it.")
    use_sim_time: bool = Field(False, description="Stamp the status with /clock.")


def run(options: Options) -> int:
    from ros2_ipd.nodes.installed import require_ros

    require_ros()
    from ros2_ipd.nodes.graph import run_graph

    outcome = Outcome(options)
    parameters = outcome.settings_of_the_baseline | options.model_dump(
        mode="json", include={*LiveSettings.model_fields, "use_sim_time"}, exclude_unset=True
    )
    monitored, result = run_graph(parameters, options.namespace, options.params_file, gate_limit=options.max_ipd)
    if not (result.frames or result.skipped or outcome.is_awaited):
        print("No frames came.")
        return 0
    return outcome.conclude(monitored, result)
