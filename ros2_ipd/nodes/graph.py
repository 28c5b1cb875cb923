"""Run the nodes of validate.launch.py where `ros2 launch` is not installed."""

import json
import re
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from ros2_ipd.errors import IpdError
from ros2_ipd.nodes.monitor import Monitor
from ros2_ipd.nodes.shell import spin
from ros2_ipd.parameters import node_parameters
from ros2_ipd.report.result import Result

GRACE = 20.0  # seconds for a node to stop by itself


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
        # By path, since with -m a checkout in the working folder would hide the installed messages.
        children = [
            subprocess.Popen([sys.executable, Path(__file__).with_name(f"{node}.py"), *args], stdout=2)
            for node in nodes
        ]

        class Supervisor(Monitor):
            def __init__(self) -> None:
                super().__init__()
                self.every(0.1, self._check)

            def _check(self) -> None:
                if any(child.poll() is not None for child in children):
                    self.done.set()

        try:
            result = spin(Supervisor, args).result
            ended = {node: child.poll() for node, child in zip(nodes, children, strict=True)}
        finally:
            _stop(children)
    for node, status in ended.items():
        if status == 2:  # it has said why
            raise SystemExit(2)
        if status:
            raise IpdError(f"The {node} node ended with status {status}. The results so far are saved.")
    return result


def _stop(children: Sequence["subprocess.Popen[bytes]"]) -> None:
    for child in children:
        child.terminate()
    for child in children:
        try:
            child.wait(GRACE)
        except subprocess.TimeoutExpired:
            child.kill()
