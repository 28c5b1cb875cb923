"""Turn a settings class into a launch description. Only the launch files import this."""

import atexit
from pathlib import Path
from typing import Any

from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument, LogInfo, OpaqueFunction, Shutdown
from launch.substitutions import PathJoinSubstitution
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue
from launch_ros.substitutions import FindPackageShare

from ros2_ipd.live.placement import Placement
from ros2_ipd.nodes.claim import Claim
from ros2_ipd.settings.base import Settings, refuse_near_misses
from ros2_ipd.settings.parameter_files import node_parameters


def describe_launch(kind: type[Settings], defaults: str, only: str | None = None) -> Any:
    """One argument for each setting. An empty one leaves the parameter file's value, or the default.

    `defaults` is the parameter file in config/. `only` starts that node alone.
    """
    described = {name: field.description or "" for name, field in kind.model_fields.items()}
    for name, field in kind.model_fields.items():
        if field.default not in (None, "", []):
            described[name] += f" Default: {field.default}."
    described["use_sim_time"] = "Stamp the status with /clock."
    default_file = PathJoinSubstitution([FindPackageShare("ros2_ipd"), "config", defaults])

    def start(context: Any) -> list[Any]:
        values = context.launch_configurations
        refuse_near_misses(values, described, "launch")  # a file that includes this one may pass on its own arguments
        given = {name: values[name] for name in described if values[name]}
        claim = None if only else Claim(values["namespace"].strip("/"))
        if claim:
            atexit.register(claim.close)
            given.setdefault("graph_id", claim.graph_id)
        nodes = node_parameters(Path(values["params_file"]), given, values["namespace"], only)
        placement = claim.place(nodes) if claim else Placement(values["namespace"])
        notes = [LogInfo(msg=placement.note)] if placement.note else []
        return notes + [
            Node(
                package="ros2_ipd",
                executable=name,
                namespace=placement.namespace,
                remappings=list(placement.remappings),
                parameters=[{key: _typed(value) for key, value in parameters.items()}],
                output="screen",
                sigterm_timeout="20",
                on_exit=_end_launch,
            )
            for name, parameters in nodes.items()
        ]

    return LaunchDescription(
        [
            DeclareLaunchArgument("namespace", default_value="", description="Give each camera its own."),
            DeclareLaunchArgument("params_file", default_value=default_file, description="Arguments override it."),
            *(DeclareLaunchArgument(name, default_value="", description=text) for name, text in described.items()),
            OpaqueFunction(function=start),
        ]
    )


def _typed(value: Any) -> Any:
    """Left untyped, text that looks like a number would become one."""
    if isinstance(value, list):
        return ParameterValue(value, value_type=list[str])
    return ParameterValue(value, value_type=type(value))


def _end_launch(event: Any, context: Any) -> Any:
    """Any node's end is the run's end. Raising is the one way to make `ros2 launch` exit with a failure."""
    if event.returncode and not context.is_shutdown:
        raise RuntimeError(f"{event.process_name} ended with status {event.returncode}")
    return None if context.is_shutdown else Shutdown(reason=f"{event.process_name} has finished")
