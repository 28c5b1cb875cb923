"""Run the nodes of validate.launch.py where `ros2 launch` is not installed."""

import json
import os
import re
import signal
import subprocess
import sys
import tempfile
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

from ros2_ipd.errors import IpdError
from ros2_ipd.nodes.monitor import Monitor
from ros2_ipd.nodes.shell import PARENT, spin
from ros2_ipd.run.result import Result
from ros2_ipd.settings.parameter_files import node_parameters

GRACE = 20.0  # seconds for a node to stop by itself
Process = subprocess.Popen[bytes]


def run_graph(
    parameters: Mapping[str, Any], namespace: str = "", params_file: Path | None = None, extra: Sequence[str] = ()
) -> Result:
    """Run the monitor here and each other node in a process of its own, until any of them ends."""
    if not re.fullmatch(r"/?([A-Za-z_]\w*/?)*", namespace, re.ASCII):
        raise IpdError(
            f"{namespace!r} is no ROS namespace: use letters, digits and underscores, and start with a letter."
        )
    by_node = node_parameters(params_file, parameters, namespace)
    nodes = [name for name in by_node if name != "monitor"] + list(extra)
    with tempfile.TemporaryDirectory() as folder:
        given = Path(folder, "parameters.yaml")
        sections = {f"/**/{name}": {"ros__parameters": values} for name, values in by_node.items()}
        given.write_text(json.dumps(sections, ensure_ascii=False), "utf-8")
        args = ["--ros-args", "-r", f"__ns:=/{namespace.strip('/')}", "--params-file", str(given)]
        children = {node: _start(node, args) for node in nodes}
        try:
            supervisor = spin(lambda: _Supervisor(children), args)
        finally:
            _stop(children.values())
    for node, status in supervisor.ended.items():
        if status == 2:  # it has said why
            raise SystemExit(2)
        if status:
            raise IpdError(f"The {node} node ended with status {status}. The results so far are saved.")
    return supervisor.result


class _Supervisor(Monitor):
    """A monitor that ends when any other node does, and ends them when it does."""

    def __init__(self, children: Mapping[str, Process]) -> None:
        super().__init__()
        self._children = children
        self.ended: dict[str, int] = {}
        self.every(0.1, self._check)

    def _check(self) -> None:
        if not self.done.is_set():
            self.ended = {node: child.returncode for node, child in self._children.items() if child.poll() is not None}
        if self.ended:
            self.done.set()

    def close(self) -> None:
        for child in self._children.values():
            child.terminate()
        super().close()


def _start(node: str, args: Sequence[str]) -> Process:
    """By path, since with -m a checkout in the working folder would hide the installed messages."""
    return subprocess.Popen(
        [sys.executable, Path(__file__).with_name(f"{node}.py"), *args],
        stdout=2,
        env={**os.environ, PARENT: str(os.getpid())},
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_IGN),  # no traceback for Ctrl-C during its imports
    )


def _stop(children: Collection[Process]) -> None:
    for child in children:
        child.terminate()
    for child in children:
        try:
            child.wait(GRACE)
        except subprocess.TimeoutExpired:
            child.kill()
