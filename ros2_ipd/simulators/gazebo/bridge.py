"""Runs Gazebo's server, and answers each pose on standard input with its sensors' images on standard output.

The bindings belong to Gazebo's own Python, which need not be this package's. So this is a script that imports nothing
else: `bridge.py VERSION` says whether a Python has them, and `bridge.py VERSION GZ WORLD` serves. It must lead a
process group, which it ends when its input does.
"""

import json
import os
import queue
import shutil
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from importlib import import_module
from typing import Any

WORLD, CAMERA, SUN = "ipd", "ipd_camera", "sun"
SENSORS = ("colour", "rocks", "depth")
UNVERSIONED = 10  # the release of gz-sim from which the modules' names have no number
TRANSPORT_AHEAD, MESSAGES_AHEAD = 5, 2  # by how much those libraries' numbers exceed gz-sim's
STEPS = 3  # one takes the command, one moves the camera, and one is to spare
STEP_NANOSECONDS = 1000  # so short that nothing in the world has time to fall
POLL, FIRST_PAUSE, LONGEST_PAUSE = 0.002, 0.02, 1.0  # seconds
# A request would never notice that the server has gone, so its end is that of the whole group.
UNTIL_IT_ENDS = '"$@"; echo "It ended with status $?."; kill -s KILL 0'
FOR_EVER = 2**31 - 1  # milliseconds; it is the caller that loses patience


class Bindings:
    def __init__(self, version: int) -> None:
        numbers = ("", "") if version >= UNVERSIONED else (version + TRANSPORT_AHEAD, version + MESSAGES_AHEAD)
        self.node = import_module(f"gz.transport{numbers[0]}").Node
        self.boolean, self.image, self.light, self.pose, self.control = (
            getattr(import_module(f"gz.msgs{numbers[1]}.{module}_pb2"), module.title().replace("_", ""))
            for module in ("boolean", "image", "light", "pose", "world_control")
        )


class Server:
    """The world stays paused, and its sensors render only when they are triggered.

    A request holds the interpreter's lock, so a message that came meanwhile would block its answer. None does.
    """

    def __init__(self, gz: Bindings, program: str, world: str, sensors: list[str]) -> None:
        command = ["/bin/sh", "-c", UNTIL_IT_ENDS, "sh", program, "sim", "-s", "--headless-rendering", world]
        subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=sys.stderr)
        self._gz, self._node = gz, gz.node()
        self._images: dict[str, Any] = {}
        self._now, self._pause = 0, FIRST_PAUSE
        self._triggers = {name: self._node.advertise(f"/ipd/{name}/trigger", gz.boolean) for name in sensors}
        for name in sensors:
            topic = f"/ipd/{name}/labels_map" if name == "rocks" else f"/ipd/{name}"
            self._node.subscribe(gz.image, topic, lambda image, name=name: self._images.__setitem__(name, image))
        services = {f"/world/{WORLD}/{name}" for name in ("set_pose", "light_config", "control")}
        _wait(lambda: all(trigger.has_connections() for trigger in self._triggers.values()))
        _wait(lambda: services <= set(self._node.service_list()))

    def images_at(self, row: list[float], sensors: list[str], sunbeam: list[float] | None) -> list[Any]:
        """A frame that is rendered as the camera moves shows the pose before. Its stamp tells, and it is made again.

        The first picture from a new pose has a shadow map that is fitted to the view before, so it is made twice.
        """
        if sunbeam:
            self._turn_sun(sunbeam)
        pose = self._gz.pose(name=CAMERA)
        pose.position.x, pose.position.y, pose.position.z = row[:3]
        pose.orientation.x, pose.orientation.y, pose.orientation.z, pose.orientation.w = row[3:]
        self._request("set_pose", pose)
        self._request("control", self._gz.control(pause=True, multi_step=STEPS))
        self._now += STEPS * STEP_NANOSECONDS
        while True:
            time.sleep(self._pause)
            images = self._render(sensors)
            if all(_nanoseconds(image.header.stamp) >= self._now for image in images):
                break
            self._pause = min(2 * self._pause, LONGEST_PAUSE)
        return [
            self._render([name])[0] if name == "colour" else image for name, image in zip(sensors, images, strict=True)
        ]

    def _turn_sun(self, sunbeam: list[float]) -> None:
        light = self._gz.light(name=SUN, type="DIRECTIONAL", cast_shadows=True, intensity=1.0)
        light.direction.x, light.direction.y, light.direction.z = sunbeam
        light.diffuse.r = light.diffuse.g = light.diffuse.b = light.diffuse.a = light.specular.a = 1.0
        self._request("light_config", light)

    def _render(self, sensors: list[str]) -> list[Any]:
        self._images.clear()
        for name in sensors:
            self._triggers[name].publish(self._gz.boolean(data=True))
        _wait(lambda: all(name in self._images for name in sensors))
        return [self._images[name] for name in sensors]

    def _request(self, service: str, message: Any) -> None:
        name = f"/world/{WORLD}/{service}"
        if not self._node.request(name, message, type(message), self._gz.boolean, FOR_EVER)[1].data:
            raise SystemExit(f"It refused {name}.")


def _wait(is_ready: Callable[[], object]) -> None:
    while not is_ready():
        time.sleep(POLL)


def _nanoseconds(stamp: Any) -> int:
    return int(stamp.sec * 10**9 + stamp.nsec)


def _serve(gz: Bindings, program: str, world: str) -> None:
    requests: queue.Queue[dict[str, Any]] = queue.Queue()

    def listen() -> None:
        for line in sys.stdin:
            requests.put(json.loads(line))
        shutil.rmtree(os.path.dirname(world), ignore_errors=True)
        os.killpg(os.getpid(), signal.SIGKILL)

    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # the bindings print warnings
    threading.Thread(target=listen, daemon=True).start()
    server = Server(gz, program, world, requests.get()["sensors"])
    while True:
        images = server.images_at(**requests.get())
        answers.write(json.dumps([[image.height, image.width, len(image.data)] for image in images]).encode() + b"\n")
        answers.writelines(image.data for image in images)
        answers.flush()


if __name__ == "__main__":
    bindings = Bindings(int(sys.argv[1]))
    if sys.argv[2:]:
        try:
            _serve(bindings, *sys.argv[2:])
        except BaseException as error:
            print(error, file=sys.stderr, flush=True)
            os.killpg(os.getpid(), signal.SIGKILL)
