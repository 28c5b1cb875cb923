"""The nodes, through their topics."""

import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from frames import START, STEP
from geometry_msgs.msg import PoseStamped
from graph import Peer, info_message
from inputs import drive
from measure import row, seconds
from peer import export
from sensor_msgs.msg import CameraInfo, Image
from std_msgs.msg import Header
from traffic import Timings, flat_out, paced, sender

from ros2_ipd.camera.poses import pose_row
from ros2_ipd.cores import WORKERS
from ros2_ipd.detect.detector import Detector
from ros2_ipd.msg import DepthBundle, IpdFrame
from ros2_ipd.nodes.convert import header, image_message, pose_message
from ros2_ipd.render import Sun
from ros2_ipd.render.demo import SENSOR, rover_camera
from ros2_ipd.render.photograph import photograph
from ros2_ipd.render.scene_file import load_scene

SCENE = "lunar:3000"
FRAMES, AHEAD = 600, 4  # in all, and under way at a time


def run(scratch: Path) -> None:
    frames, ours, theirs = drive(8, 1280, 720), Timings(), Timings()
    model = export(scratch, 1280, 720)
    with Peer() as peer:
        peer.live()
        ours.watch(peer, "/ipd/frame", IpdFrame)
        peer.offer_frames(parts=["ground_truth"])
        flat_out(peer, ours, send := sender(peer, frames), FRAMES, AHEAD)
        rate = ours.hertz()
        paced(peer, ours, send, range(FRAMES, FRAMES + 150), 0.8 * rate)
        peer.pause(1)
    with Peer() as peer:
        for side in ("real", "sim"):
            peer.start(sys.executable, Path(__file__).with_name("peer_node.py"), model, side)
        theirs.watch(peer, "/done", Header, answers=2)
        peer.until(lambda: peer.node.count_publishers("/done") == 2)
        peer.offer_frames(parts=[])
        flat_out(peer, theirs, sender(peer, frames, labelled=False), FRAMES, AHEAD)
    row(
        "Live graph, 1280×720",
        f"{rate:.1f} pairs/s",
        f"the peer in a node a side: {theirs.hertz():.1f}",
        rate / theirs.hertz(),
    )
    detector = Detector()
    with ThreadPoolExecutor(WORKERS) as pool:
        floor = 100 / seconds(lambda: list(pool.map(detector, [frames[0].real.image] * 200)), 1)
    row("… its floor: detection alone, with no ROS", f"{floor:.1f} pairs/s", "the same", floor / theirs.hertz())
    row("… latency at 80 % of that", ours.latency(skip=FRAMES))
    row("Twin, scorer and monitor, 640×480", f"{_follow('loop'):.1f} Hz")
    row("`bundled_depth`, 640×480×100", f"{_follow('depth'):.1f} Hz; {_follow('depth and colour'):.1f} Hz with colour")


def _follow(what: str) -> float:
    """The rate at which a node that renders can follow a camera."""
    scene, timings = load_scene(SCENE), Timings()
    cameras = [rover_camera(index, 640, 480) for index in range(8)]
    images = [photograph(scene, camera, Sun(), SENSOR, 0)[0] for camera in cameras]
    with Peer() as peer:
        topics = {"/real/camera_info": CameraInfo, "/real/pose": PoseStamped}
        if what == "loop":
            peer.live("--scene", SCENE, "--labels", "projected")
            timings.watch(peer, "/ipd/frame", IpdFrame)
            topics["/real/image_raw"] = Image
            peer.until(lambda: peer.node.count_subscribers("/real/image_raw") == 2)
        else:
            peer.run_node("bundled_depth", scene=SCENE)
            timings.watch(peer, "/depth/bundle", DepthBundle)
            if "colour" in what:
                peer.listen("/depth/color/image_raw", Image)
        peer.offer(topics)
        peer.pause(1)

        def send(index: int) -> None:
            head = header(START + index * STEP)
            peer.publish("/real/camera_info", info_message(640, 480, cameras[0].fx))
            peer.publish("/real/pose", pose_message(pose_row(cameras[index % 8].pose), head))
            if what == "loop":
                peer.publish("/real/image_raw", image_message(images[index % 8], head))

        flat_out(peer, timings, send, 150, ahead=3 if what == "loop" else 2)
    return timings.hertz()
