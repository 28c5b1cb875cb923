"""One run of Gazebo, behind the bridge script."""

import json
import os
import re
import signal
import subprocess
import tempfile
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from xml.etree.ElementTree import Element

import numpy as np

from ros2_ipd.arrays import Array, Floats
from ros2_ipd.errors import IpdError
from ros2_ipd.simulators.gazebo.installation import Installation, private_environment
from ros2_ipd.simulators.gazebo.world_file import write_world

LOOK_EVERY = 0.25  # seconds
STARTING = 5  # times the patience, for the first frame
ERROR = re.compile(r"\[(?:Err|error)\]\s*(?:\[[^]]*\]\s*)*(.+)")
UNLOADED = re.compile(r"Error Code \d|Unable to (find|load|resolve)|Failed to load|Cannot load", re.IGNORECASE)
COLOUR_CODE = re.compile(r"\x1b\[[\d;]*m")


class Session:
    """Whatever goes wrong ends Gazebo, and raises one error that says what."""

    def __init__(self, gazebo: Installation, world: Element, sensors: Sequence[str], patience: float) -> None:
        self._folder, self._patience, self._frames = tempfile.TemporaryDirectory(prefix="ipd_gazebo_"), patience, 0
        self._trouble = ""
        file = Path(self._folder.name, "world.sdf")
        write_world(world, file)
        self._log = tempfile.TemporaryFile()  # noqa: SIM115
        self._bridge = subprocess.Popen(
            [*gazebo.bridge, gazebo.program, file],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
            env=private_environment(gazebo.program),
            start_new_session=True,
        )
        self._send({"sensors": list(sensors)})

    def images_at(self, row: Floats, sensors: Sequence[str], sunbeam: list[float] | None) -> list[Array]:
        """Each sensor's (height, width, bytes), from the pose x, y, z, qx, qy, qz, qw of the camera's body.

        A `sunbeam` turns the sun first.
        """
        patience = self._patience * (1 if self._frames else STARTING)
        answered = threading.Event()
        watchdog = threading.Thread(target=self._watch, args=(answered, patience))
        watchdog.start()
        try:
            images = self._exchange({"row": row.tolist(), "sensors": list(sensors), "sunbeam": sunbeam})
        except (OSError, ValueError):
            why = " ".join(dict.fromkeys([*self._errors()[:1], *self._log_lines()[-1:]]))
            raise IpdError(self._trouble or f"Gazebo stopped after {self._frames} frames. {why}") from None
        finally:
            answered.set()
            watchdog.join()
        if trouble := self._missing_part():
            raise IpdError(trouble)
        self._frames += 1
        return images

    def close(self) -> None:
        self._kill()
        with suppress(OSError), self._bridge:
            pass
        self._log.close()
        self._folder.cleanup()

    def _watch(self, answered: threading.Event, patience: float) -> None:
        deadline = time.monotonic() + patience
        while not (self._trouble or answered.wait(LOOK_EVERY)):
            if time.monotonic() > deadline:
                self._trouble = (
                    f"Gazebo hangs: no frame has come in {patience:g} s. If it is only slow, raise patience."
                )
            self._trouble = self._missing_part() or self._trouble
        if self._trouble:
            self._kill()

    def _missing_part(self) -> str:
        """Gazebo carries on without a texture that it cannot find, and waits for ever without a model."""
        errors = [] if self._frames else [error for error in self._errors() if UNLOADED.search(error)]
        return f"Gazebo cannot load all of the world, and nothing is downloaded for it. {errors[0]}" if errors else ""

    def _exchange(self, request: dict[str, object]) -> list[Array]:
        answers = self._bridge.stdout
        assert answers
        self._send(request)
        return [
            np.frombuffer(answers.read(size), np.uint8).reshape(height, width, size // (height * width))
            for height, width, size in json.loads(answers.readline())
        ]

    def _send(self, request: dict[str, object]) -> None:
        assert self._bridge.stdin
        self._bridge.stdin.write(json.dumps(request).encode() + b"\n")
        self._bridge.stdin.flush()

    def _kill(self) -> None:
        with suppress(ProcessLookupError):
            os.killpg(self._bridge.pid, signal.SIGKILL)

    def _log_lines(self) -> list[str]:
        text = os.pread(self._log.fileno(), os.fstat(self._log.fileno()).st_size, 0).decode(errors="replace")
        return [line.strip() for line in COLOUR_CODE.sub("", text).splitlines() if line.strip()]

    def _errors(self) -> list[str]:
        return [found[1] for line in self._log_lines() if (found := ERROR.search(line))]
