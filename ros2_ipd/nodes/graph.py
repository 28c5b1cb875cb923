"""Run the nodes of validate.launch.py where `ros2 launch` is not installed."""

import json
import logging
import os
import re
import signal
import subprocess
import sys
import tempfile
from collections.abc import Collection, Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ros2_ipd.errors import FAILED, IpdError
from ros2_ipd.nodes.claim import Claim
from ros2_ipd.nodes.shell import PARENT, TICK, spin
from ros2_ipd.settings.parameter_files import node_parameters

if TYPE_CHECKING:
    from ros2_ipd.run.result import Result
    from ros2_ipd.run.run import Run

GRACE = 20.0  # seconds for a node to stop by itself
Process = subprocess.Popen[bytes]
logger = logging.getLogger(__name__)


def run_graph(
    parameters: Mapping[str, Any],
    namespace: str = "",
    params_file: Path | None = None,
    extra: Sequence[str] = (),
    gate_limit: float | None = None,
) -> tuple["Run", "Result"]:
    """Run the monitor here and each other node in a process of its own, until any of them ends."""
    if not re.fullmatch(r"/?([A-Za-z_]\w*(/|$))*", namespace, re.ASCII):
        raise IpdError(
            f"{namespace!r} is no ROS namespace: use letters, digits and underscores, and start with a letter."
        )
    with closing(Claim(namespace.strip("/"))) as claim, tempfile.TemporaryDirectory() as folder:
        from ros2_ipd.nodes.monitor import Monitor  # takes about as long as the claim needs to find its neighbours

        by_node = node_parameters(params_file, {"graph_id": claim.graph_id, **parameters}, namespace)
        placement = claim.place(by_node)
        if placement.note:
            logger.warning(placement.note)
        given = Path(folder, "parameters.yaml")
        sections = {f"/**/{name}": {"ros__parameters": values} for name, values in by_node.items()}
        sections |= {f"/**/{name}": {"ros__parameters": dict(parameters)} for name in extra}
        given.write_text(json.dumps(sections, ensure_ascii=False), "utf-8")
        args = ["--ros-args", "--params-file", str(given)]
        for name, replacement in (("__ns", f"/{placement.namespace.strip('/')}"), *placement.remappings):
            args += ["-r", f"{name}:={replacement}"]
        children = _Children([*(name for name in by_node if name != "monitor"), *extra], args)
        try:
            monitor = spin(lambda: children.tie_to(Monitor(gate_limit)), args, on_done=children.terminate)
        finally:
            children.stop()
    for node, status in children.ended.items():
        if status == FAILED:  # it has said why
            raise SystemExit(FAILED)
        if status:
            raise IpdError(f"The {node} node ended with status {status}. The results so far are saved.")
    return monitor.run, monitor.result


class _Children:
    def __init__(self, nodes: Collection[str], args: Sequence[str]) -> None:
        self._processes = {node: _start(node, args) for node in nodes}
        self.ended: dict[str, int] = {}
        """The status of those that ended before the monitor did."""

    def tie_to(self, monitor: Any) -> Any:
        """Have the monitor end when any of them does."""

        def check() -> None:
            if not monitor.done.is_set():
                self.ended = {
                    node: child.returncode for node, child in self._processes.items() if child.poll() is not None
                }
            if self.ended:
                monitor.done.set()

        monitor.every(TICK, check)
        return monitor

    def terminate(self) -> None:
        for child in self._processes.values():
            child.terminate()

    def stop(self) -> None:
        self.terminate()
        for child in self._processes.values():
            try:
                child.wait(GRACE)
            except subprocess.TimeoutExpired:
                child.kill()


def _start(node: str, args: Sequence[str]) -> Process:
    """By path, since with -m a checkout in the working folder would hide the installed messages."""
    return subprocess.Popen(
        [sys.executable, Path(__file__).with_name("start.py"), node, *args],
        stdout=sys.__stderr__,
        env={**os.environ, PARENT: str(os.getpid())},
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_IGN),  # no traceback for Ctrl-C during its imports
    )
