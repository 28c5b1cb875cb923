"""`ipd score --simulator gazebo`, against Gazebo left to run the same two sensors as fast as it can."""

import os
import shutil
import signal
import subprocess
from functools import partial
from pathlib import Path
from xml.etree.ElementTree import ElementTree

from measure import IPD, command, row, seconds, shown
from yards import write_visit

from ros2_ipd.camera.poses import pose_row
from ros2_ipd.camera.tf import BODY_TO_OPTICAL
from ros2_ipd.render.demo import rover_camera
from ros2_ipd.render.scene_file import load_scene
from ros2_ipd.settings.rendering import Sun
from ros2_ipd.simulators.gazebo.installation import BRIDGE, find_gazebo, private_environment
from ros2_ipd.simulators.gazebo.sdf import Optics, add, with_camera
from ros2_ipd.simulators.gazebo.worlds import set_light, world_of_scene

SCENE, FEW, MANY = "lunar:3000", 5, 35
COUNT_FRAMES = f"""
import sys, time
sys.path.append({str(BRIDGE.parent)!r})
from bridge import Bindings
gz, times = Bindings(int(sys.argv[1])), []
node = gz.node()
node.subscribe(gz.image, "/ipd/rocks/labels_map", lambda _: None)
node.subscribe(gz.image, "/ipd/colour", lambda _: times.append(time.monotonic()))
while len(times) < {MANY}:
    time.sleep(0.1)
print((times[{MANY - 1}] - times[{FEW - 1}]) / {MANY - FEW}, flush=True)
"""


def free_running(scratch: Path, width: int, height: int) -> float:
    """Seconds a frame, from one pose."""
    gazebo, camera = find_gazebo(), rover_camera(0, width, height)
    world = world_of_scene(load_scene(SCENE), scratch).document
    set_light(world, Sun())
    world = with_camera(world, dict.fromkeys(("colour", "rocks"), Optics.of(camera)), labels_are_shared=False)
    for flag in world.iter("triggered"):
        flag.text = "false"
    add(
        world.findall("world/model")[-1], "pose", pose_row(camera.pose @ BODY_TO_OPTICAL.T), rotation_format="quat_xyzw"
    )
    ElementTree(world).write(scratch / "free.sdf")
    environment, words = (
        private_environment(gazebo.program),
        [gazebo.program, "sim", "-s", "-r", "--headless-rendering"],
    )
    with subprocess.Popen([*words, scratch / "free.sdf"], env=environment, start_new_session=True) as server:
        counted = subprocess.run([gazebo.python, "-c", COUNT_FRAMES, gazebo.bridge[-1]], env=environment, stdout=-1)
        os.killpg(server.pid, signal.SIGKILL)
    return float(counted.stdout)


def run(scratch: Path) -> None:
    if not shutil.which("gz"):
        row("Gazebo", "not on the PATH")
        return
    for width, height in ((640, 480), (1280, 720)):
        cameras, times = [rover_camera(0, width, height)] * MANY, []
        for count in (FEW, MANY):
            visit = write_visit(scratch / f"visit{width}_{count}", SCENE, cameras[:count])
            words = [*IPD, "score", visit, "--scene", SCENE, "--simulator", "gazebo"]
            times.append(seconds(partial(command, *words), 1, warm=False))
        ours, own = (times[1] - times[0]) / (MANY - FEW), free_running(scratch, width, height)
        loop = f"{shown(ours)} a frame, after {shown(times[0] - FEW * ours)} to start"
        row(f"`ipd score --simulator gazebo`, {width}×{height}", loop, f"Gazebo alone: {shown(own)}", own / ours)
