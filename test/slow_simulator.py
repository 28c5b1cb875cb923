"""A user's simulator: it answers each pose, late, with the folder's frame whose number is the pose's x.

Its first answer is lost. Between answers its camera runs on, under its own clock.
"""

import sys
import time
from pathlib import Path

import cv2
import rclpy
from frames import SIZE, yolo_boxes
from geometry_msgs.msg import PoseStamped
from graph import boxes_message, image_message
from sensor_msgs.msg import Image
from std_msgs.msg import Header
from vision_msgs.msg import Detection2DArray

folder = Path(sys.argv[1])
rclpy.init()
node = rclpy.create_node("slow_simulator")
images = node.create_publisher(Image, "/my_sim/image", 1)
boxes = {
    kind: node.create_publisher(Detection2DArray, f"/sim/{topic}", 1)
    for kind, topic in (("labels", "ground_truth"), ("predictions", "detections"))
}


asked = []


def answer(pose):
    asked.append(index := round(pose.pose.position.x))
    if asked == [0]:  # as if it had answered before it knew of the scorer
        return
    for _ in range(40 if index == 2 else 1):  # longer than the scorer waits for a topic that has moved on
        publish(11, Header(stamp=node.get_clock().now().to_msg()))
        time.sleep(0.1)
    publish(index, pose.header)


def publish(index, header):
    messages = {images: image_message(cv2.imread(str(folder / f"images/frame{index}.png"), 0))}
    for kind, outlet in boxes.items():
        messages[outlet] = boxes_message(yolo_boxes(folder / f"{kind}/frame{index}.txt", SIZE))
    for outlet, message in messages.items():
        message.header = header
        outlet.publish(message)


node.create_subscription(PoseStamped, "/real/pose", answer, 1)  # a second pose would push out the first
rclpy.spin(node)
