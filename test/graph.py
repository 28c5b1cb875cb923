"""Real node processes, and a peer that talks to them as any other ROS program would."""

import array
import json
import os
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

import rclpy
from rclpy.executors import SingleThreadedExecutor
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import CameraInfo, Image
from std_srvs.srv import Trigger
from vision_msgs.msg import Detection2D, Detection2DArray, ObjectHypothesisWithPose

import ros2_ipd
from ros2_ipd.msg import IpdStatus

IPD = [sys.executable, str(Path(__file__).parents[1] / "scripts/ipd")]
LATCHED = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)
BEST_EFFORT = QoSProfile(depth=100, reliability=ReliabilityPolicy.BEST_EFFORT)


class Process:
    def __init__(self, command):
        self._out, self._err = tempfile.TemporaryFile("w+"), tempfile.TemporaryFile("a+")  # noqa: SIM115
        self.popen = subprocess.Popen(
            list(map(str, command)), stdout=self._out, stderr=self._err, start_new_session=True
        )

    @property
    def log(self):
        return os.pread(self._err.fileno(), 10**6, 0).decode()

    def finish(self, how=None, status=0):
        """Wait for the end, after sending the signal `how` to its group as a terminal would. Returns stdout."""
        if how:
            os.killpg(self.popen.pid, how)
        assert self.popen.wait(120) == status, self.log
        assert "Traceback" not in self.log, self.log
        self._out.seek(0)
        return self._out.read()

    def result(self, how=None):
        return json.loads(self.finish(how))


class Peer:
    def __init__(self):
        self._context = rclpy.Context()
        rclpy.init(context=self._context)
        self.node = rclpy.create_node("peer", context=self._context)
        self._executor = SingleThreadedExecutor(context=self._context)
        self._executor.add_node(self.node)
        self._publishers, self._processes = {}, []
        self.heard = defaultdict(list)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in self._processes:
            if process.popen.poll() is None:
                os.killpg(process.popen.pid, signal.SIGTERM)
                try:
                    process.popen.wait(30)
                except subprocess.TimeoutExpired:
                    os.killpg(process.popen.pid, signal.SIGKILL)
        self._executor.shutdown()
        self.node.destroy_node()
        self._context.shutdown()

    def start(self, *command):
        self._processes.append(Process(command))
        return self._processes[-1]

    def live(self, *words):
        return self.start(*IPD, "live", "--json", *words)

    def run_node(self, name, **parameters):
        given = [word for key, value in parameters.items() for word in ("-p", f"{key}:={value}")]
        return self.start(sys.executable, Path(ros2_ipd.__file__).parent / f"nodes/{name}.py", "--ros-args", *given)

    def listen(self, topic, kind, qos=100):
        self.node.create_subscription(kind, topic, self.heard[topic].append, qos)
        return self.heard[topic]

    def until(self, condition, seconds=60):
        deadline = time.monotonic() + seconds
        while not (found := condition()):
            assert time.monotonic() < deadline, "\n".join(process.log for process in self._processes)
            self._executor.spin_once(timeout_sec=0.01)
        return found

    def pause(self, seconds):
        end = time.monotonic() + seconds
        self.until(lambda: time.monotonic() > end)

    def offer(self, topics, qos=100, wait=True):
        """Make publishers, and wait for their subscribers."""
        for topic, kind in topics.items():
            self._publishers[topic] = self.node.create_publisher(kind, topic, qos)
        if wait:
            self.until(lambda: all(self._publishers[topic].get_subscription_count() for topic in topics))

    def await_subscribers(self):
        self.until(lambda: all(publisher.get_subscription_count() for publisher in self._publishers.values()))

    def offer_frames(self, namespace="", parts=("ground_truth", "detections"), wait=True):
        kinds = {"image_raw": Image, **dict.fromkeys(parts, Detection2DArray)}
        self.offer(
            {f"{namespace}/{side}/{name}": kind for side in ("real", "sim") for name, kind in kinds.items()}, wait=wait
        )

    def publish(self, topic, message, stamp=None):
        if stamp is not None:
            message.header.stamp.sec, message.header.stamp.nanosec = divmod(stamp, 10**9)
        self._publishers[topic].publish(message)

    def send(
        self, frame, namespace="", sides=("real", "sim"), parts=("image_raw", "ground_truth", "detections"), offset=0
    ):
        for side in sides:
            half = getattr(frame, side)
            for part, content in (
                ("image_raw", half.image),
                ("ground_truth", half.truth),
                ("detections", half.detections),
            ):
                topic = f"{namespace}/{side}/{part}"
                if part in parts and content is not None and topic in self._publishers:
                    message = image_message(content) if part == "image_raw" else boxes_message(content)
                    self.publish(topic, message, frame.stamp + (offset if side == "sim" else 0))

    def feed(self, frames, namespace="", **options):
        for frame in frames:
            self.send(frame, namespace, **options)
            self.pause(0.01)

    def status(self, condition, namespace=""):
        """The first latest status that meets `condition`."""
        topic = f"{namespace}/ipd/status"
        heard = self.heard[topic] if topic in self.heard else self.listen(topic, IpdStatus, LATCHED)
        return self.until(lambda: heard and condition(heard[-1]) and heard[-1])

    def call(self, name, kind=Trigger, request=None):
        client = self.node.create_client(kind, name)
        self.until(client.service_is_ready)
        answer = client.call_async(request or kind.Request())
        self.until(answer.done)
        return answer.result()


def image_message(pixels, encoding=None):
    data = array.array("B")
    data.frombytes(pixels.tobytes())
    encoding = encoding or (f"mono{8 * pixels.itemsize}" if pixels.ndim == 2 else "bgr8")
    return Image(height=len(pixels), width=pixels.shape[1], step=pixels[0].nbytes, encoding=encoding, data=data)


def boxes_message(boxes):
    """As Gazebo's bridge writes them: a numeric class, no id, and empty inner headers."""
    message = Detection2DArray()
    for x0, y0, x1, y1 in boxes.tolist():
        detection = Detection2D(results=[ObjectHypothesisWithPose()])
        detection.results[0].hypothesis.class_id, detection.results[0].hypothesis.score = "1", 1.0
        detection.bbox.center.position.x, detection.bbox.center.position.y = (x0 + x1) / 2, (y0 + y1) / 2
        detection.bbox.size_x, detection.bbox.size_y = x1 - x0, y1 - y0
        message.detections.append(detection)
    return message


def info_message(width, height, focal, frame_id="camera_optical"):
    message = CameraInfo(width=width, height=height, distortion_model="plumb_bob", d=[0.0] * 5)
    message.k = [focal, 0.0, (width - 1) / 2, 0.0, focal, (height - 1) / 2, 0.0, 0.0, 1.0]
    message.header.frame_id = frame_id
    return message


def skips(status):
    return {entry.reason: entry.count for entry in status.skipped}


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]
