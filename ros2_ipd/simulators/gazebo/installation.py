"""Find the Gazebo on the PATH, and a Python that has its bindings."""

import os
import re
import shutil
import subprocess
import sys
import uuid
from dataclasses import dataclass
from pathlib import Path

from ros2_ipd.errors import IpdError

BRIDGE = Path(__file__).with_name("bridge.py")
HARMONIC = 8  # gz-sim's number
SECONDS_TO_ANSWER = 60
NO_PROXY_AT_ALL = "offline://"  # libcurl refuses this scheme before it connects, so Gazebo can download nothing


@dataclass(frozen=True)
class Installation:
    program: Path
    version: str
    python: Path

    @property
    def bridge(self) -> list[str]:
        return [str(self.python), str(BRIDGE), self.version.partition(".")[0]]


def find_gazebo() -> Installation:
    if not (found := shutil.which("gz")):
        raise IpdError(
            "Gazebo's `gz` is not on the PATH. Install Gazebo Harmonic or later; in a checkout, `make gazebo` does."
        )
    program = Path(found).absolute()
    answer = _run([str(program), "sim", "--versions"], program)
    if not (version := re.match(r"(\d+)\.\S+", answer.stdout.strip())):
        raise IpdError(f"{program} has no `sim` command. Install Gazebo Harmonic or later, and not Gazebo Classic.")
    if int(version[1]) < HARMONIC:
        raise IpdError(f"{program} is gz-sim {version[0]}, and it takes Harmonic ({HARMONIC}) or later.")
    pythons = dict.fromkeys([program.resolve().with_name("python3"), Path("/usr/bin/python3"), Path(sys.executable)])
    for installation in (Installation(program, version[0], python) for python in pythons if python.exists()):
        if not _run(installation.bridge, program).returncode:
            return installation
    raise IpdError(
        f"None of {', '.join(map(str, pythons))} has the bindings of gz-sim {version[0]}. "
        "Install its python3-gz-transport and python3-gz-msgs packages, "
        "or conda-forge's gz-transport-python and gz-msgs-python."
    )


def private_environment(program: Path) -> dict[str, str]:
    """For a Gazebo that stays on this machine, and apart from any other on it."""
    environment = {
        name: value
        for name, value in os.environ.items()
        if not name.lower().endswith("_proxy") and name not in ("DISPLAY", "WAYLAND_DISPLAY", "GZ_RELAY")
    }
    folder = program.resolve().parent
    environment["PATH"] = f"{folder}{os.pathsep}{environment.get('PATH', '')}"
    if (ogre := folder.parent / "lib/OGRE-Next").is_dir():  # as activating its conda environment would
        environment.setdefault("OGRE2_RESOURCE_PATH", str(ogre))
    private = {"GZ_IP": "127.0.0.1", "GZ_PARTITION": f"ipd_{uuid.uuid4().hex}", "GZ_TRANSPORT_IMPLEMENTATION": "zeromq"}
    return environment | private | {"all_proxy": NO_PROXY_AT_ALL}


def _run(command: list[str], program: Path) -> subprocess.CompletedProcess[str]:
    try:
        return subprocess.run(
            command,
            env=private_environment(program),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=SECONDS_TO_ANSWER,
        )
    except subprocess.TimeoutExpired:
        raise IpdError(f"Gazebo hangs: {command[0]} has not answered in {SECONDS_TO_ANSWER} s.") from None
