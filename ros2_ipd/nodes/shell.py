"""What every node shares: parameters from a settings class, QoS, and a clean way to stop."""

import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Sequence
from typing import Any, Generic, TypeVar

import rclpy
from rcl_interfaces.msg import ParameterDescriptor, SetParametersResult
from rclpy.clock import Clock, ClockType
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.signals import SignalHandlerOptions

from ros2_ipd.errors import FAILED, IpdError, describe_error
from ros2_ipd.nodes.environment import prepare_environment
from ros2_ipd.settings.base import Settings, parse, refuse_unknown
from ros2_ipd.settings.nodes import NODE_PARAMETERS
from ros2_ipd.text import printable

FRAME_HISTORY = 256  # messages on ipd/frame that wait for a busy or late monitor
HISTORY = 10  # messages on other topics
TICK = 0.05  # seconds between a node's looks at the graph and the clock
REPEAT_WARNING = 10.0  # seconds
PARENT = "ROS2_IPD_PARENT"  # the process that a node must not outlive
Own = TypeVar("Own", bound=Settings)
Running = TypeVar("Running", bound="IpdNode[Any]")


def latched(depth: int = 1) -> QoSProfile:
    """Reliable, and kept for subscribers that come late."""
    return QoSProfile(depth=depth, durability=DurabilityPolicy.TRANSIENT_LOCAL)


class IpdNode(Node, Generic[Own]):  # type: ignore[misc]
    """A node whose parameters are the fields of `kind`. Setting `done` ends it."""

    def __init__(self, name: str, kind: type[Own], changeable: Sequence[str] = ()) -> None:
        super().__init__(name, automatically_declare_parameters_from_overrides=True)
        self._warned = -REPEAT_WARNING
        self.done = threading.Event()
        self.failure: BaseException | None = None
        given = {key: parameter.value for key, parameter in self.get_parameters_by_prefix("").items()}
        given = {key: value for key, value in given.items() if key != "use_sim_time" and "." not in key}
        given.pop("start_type_description_service", None)
        # One file may serve all nodes, so the others' parameters are no mistake.
        refuse_unknown(given, NODE_PARAMETERS, name)
        own = {key: value for key, value in given.items() if key in kind.model_fields and value not in ("", None)}
        self.settings = parse(kind, own, name)
        for key, value in self.settings.model_dump(mode="json").items():
            if self.has_parameter(key):
                self.undeclare_parameter(key)
            help_text, fixed = kind.model_fields[key].description, key not in changeable
            descriptor = ParameterDescriptor(description=help_text, read_only=fixed, dynamic_typing=True)
            self.declare_parameter(key, "" if value is None else value, descriptor, ignore_override=True)
        self.add_on_set_parameters_callback(self._change)

    def _change(self, parameters: Sequence[Any]) -> SetParametersResult:
        kind = type(self.settings)
        changes = {parameter.name: parameter.value for parameter in parameters if parameter.name in kind.model_fields}
        try:
            self.settings = parse(kind, self.settings.model_dump() | changes, self.get_name())
        except IpdError as error:
            return SetParametersResult(successful=False, reason=str(error))
        return SetParametersResult(successful=True)

    def warn(self, text: str) -> None:
        """Log a lasting trouble now and then, not for every frame."""
        if time.monotonic() - self._warned > REPEAT_WARNING:
            self._warned = time.monotonic()
            self.get_logger().warning(printable(text))

    def every(self, seconds: float, work: Callable[[], None]) -> None:
        """A timer that keeps running when simulated time is paused."""
        self.create_timer(seconds, work, clock=Clock(clock_type=ClockType.STEADY_TIME))

    def fail(self, error: BaseException) -> None:
        """End the node from another thread, as raising would from a callback."""
        self.failure = error
        self.done.set()

    def in_background(self, work: Callable[[], None]) -> threading.Thread:
        """Run `work` outside the callbacks. It should return once `done` is set."""

        def guarded() -> None:
            try:
                work()
            except Exception as error:
                self.fail(error)

        thread = threading.Thread(target=guarded)
        thread.start()
        return thread

    def close(self) -> None:
        """Finish up. ROS still runs."""


def spin(
    make: Callable[[], Running], args: Sequence[str] | None = None, on_done: Callable[[], None] = lambda: None
) -> Running:
    """Run a node until it is done, or until Ctrl-C or SIGTERM, and return it. `on_done` comes before its `close`."""
    prepare_environment()
    stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop.set())
    rclpy.init(args=args and list(args), signal_handler_options=SignalHandlerOptions.NO)
    try:
        node, executor = make(), SingleThreadedExecutor()
        executor.add_node(node)
        try:
            while not (stop.is_set() or node.done.is_set() or _is_orphan()):
                executor.spin_once(timeout_sec=TICK)
        finally:
            node.done.set()
            on_done()
            node.close()
            executor.shutdown()
            node.destroy_node()
    finally:
        rclpy.shutdown()
    if node.failure:
        raise node.failure
    return node


def main(make: Callable[[], Running]) -> None:
    """A node's executable. An error ends it with one line and status 2."""
    try:
        spin(make)
    except Exception as error:
        print(describe_error(error), file=sys.stderr)
        sys.exit(FAILED)


def _is_orphan() -> bool:
    """A scorer left over from a killed `ipd live` would score every frame of the next one again."""
    return os.environ.get(PARENT, "") not in ("", str(os.getppid()))
